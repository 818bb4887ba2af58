//! `mcpvolley init`.

use std::{fs::File, io::Write, path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use tokio_util::sync::CancellationToken;

use super::{
    output::{cannot_write, print},
    plan::TargetArgs,
};
use crate::{
    client,
    input::Secrets,
    load::Generator,
    result::{Status, check_writable},
    scenario::{self, Flags, Load, Plan, Suggestion},
    shell,
    system::signals::interruption,
    targets::Address,
};

/// A tool that takes longer makes a poor first load test.
const TRIAL_TIMEOUT: Duration = Duration::from_secs(5);
const TRIAL_CALLERS: usize = 10;
/// With an equal mix, this many calls for each tool leave none untried.
const TRIALS_PER_TOOL: u64 = 3;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvolley init --url http://127.0.0.1:8080/mcp --out load.toml
  mcpvolley init --config .mcp.json --server files > load.toml")]
pub struct Args {
    /// A new file to write [default: stdout]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Do not try the read-only tools of a local server, which finds those that fail
    #[arg(long)]
    no_trial: bool,
    #[command(flatten)]
    target: TargetArgs,
}

pub fn execute(mut args: Args, secrets: &Secrets) -> anyhow::Result<Status> {
    let target = args.target.target(secrets)?;
    if let Address::Http(_) = target.address {
        // These have no effect, so the secrets among them are unknown and would be written as typed.
        args.target.settings.env.clear();
    }
    if let Some(path) = &args.out {
        ensure!(
            path.symlink_metadata().is_err(),
            "{} exists already; name a new file",
            path.display()
        );
        check_writable(path).with_context(|| cannot_write(path))?;
    }
    let stop = interruption()?;
    let tools = client::probe(&target, &stop)?.probe.tools;
    let mut calls = Suggestion::for_tools(&tools);
    if target.is_local() && !args.no_trial {
        try_out(&mut calls, &args.target, &stop)?;
    }
    if stop.is_cancelled() {
        return Ok(Status::Interrupted);
    }
    let text = scenario::starter(&args.target.settings, secrets, &calls);
    let Some(path) = args.out else { return print(&text).map(|()| Status::Passed) };
    File::create_new(&path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| cannot_write(&path))?;
    let on = calls.iter().filter(|call| call.objection.is_none()).count();
    let path = shell::path(&path);
    anstream::eprintln!(
        "Wrote {path}, with {on} of {} tools turned on. Next: mcpvolley run {path}",
        calls.len()
    );
    Ok(Status::Passed)
}

/// Objects to each call that fails with the arguments that were made up for it.
fn try_out(
    calls: &mut [Suggestion],
    target: &TargetArgs,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let calls: Vec<_> = calls.iter_mut().filter(|call| call.objection.is_none()).collect();
    if calls.is_empty() {
        return Ok(());
    }
    let tools = calls.iter().map(|call| (call.tool.name.clone(), Some(call.arguments.clone())));
    let flags =
        Flags { target: target.settings.clone(), tools: tools.collect(), ..Flags::default() };
    let mut plan = Plan::new(None, flags)?;
    if target.settings.timeout.is_none() {
        plan.target.timeout = TRIAL_TIMEOUT;
    }
    let count = Some(TRIALS_PER_TOOL * calls.len() as u64);
    plan.load = Load { calls: count, ..Load::closed(TRIAL_CALLERS, Duration::ZERO) };
    let measured = Generator::connect(&plan, stop)?.run(&plan.load, &mut ())?;
    for (call, tried) in calls.into_iter().zip(&measured.measurement.tally.calls) {
        call.objection =
            tried.errors.keys().next().map(|class| {
                format!("It failed when it was tried with these arguments ({class}).")
            });
    }
    Ok(())
}
