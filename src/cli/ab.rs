//! `mcpvolley ab`.

use std::time::Duration;

use anyhow::{Context, ensure};

use super::{inputs, output::OutputArgs, plan::PlanArgs, progress};
use crate::{
    experiment,
    input::Secrets,
    result::{Status, compare::Tolerance},
    scenario::Defaults,
    system::signals::interruption,
};

const DEFAULTS: Defaults = Defaults { duration: Some(Duration::from_secs(1)), repeat: Some(20) };

#[derive(clap::Args)]
#[command(mut_args = explain)]
#[command(after_help = "Examples:
  mcpvolley ab --base http://127.0.0.1:8080/mcp --new http://127.0.0.1:8081/mcp --tool echo
  mcpvolley ab --base 'node base/server.js' --new 'node new/server.js' --tool echo --rate 500")]
pub struct Args {
    /// The server to compare against: a URL, or a stdio command as one string
    #[arg(long, value_name = "TARGET", help_heading = "Target")]
    base: String,
    /// The server to judge
    #[arg(long, value_name = "TARGET", help_heading = "Target")]
    new: String,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    tolerance: Tolerance,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn execute(args: Args, secrets: &Secrets) -> anyhow::Result<Status> {
    ensure!(
        !args.plan.target.settings.names_address(),
        "name the servers with --base and --new alone"
    );
    // Parsed here, because clap would repeat a bad URL with its credentials.
    let plan = |flag: &'static str, target: &str| {
        args.plan.plan_with(Some(target.parse().context(flag)?), DEFAULTS, secrets)
    };
    let (base, new) = (plan("--base", &args.base)?, plan("--new", &args.new)?);
    let output = args.output.prepare("ab", &[&base, &new].map(inputs::of_plan).concat())?;
    let stop = interruption()?;
    let tell = &mut progress::teller(&output, secrets);
    let document = experiment::ab(&base, &new, args.tolerance, &stop, tell)?;
    output.finish(document, secrets)
}

fn explain(flag: clap::Arg) -> clap::Arg {
    match flag.get_id().as_str() {
        "duration" => flag.help("The length of one block [default: 1s]"),
        "calls" => flag.help("End a block after this many calls (or flows)"),
        "warmup" => {
            flag.help("Unmeasured load before each block [default: one block at the start]")
        }
        "repeat" => flag.help("How many pairs of blocks to run [default: 20]"),
        "url" | "command" | "config" | "server" | "shard" | "start_at" => flag.hide(true),
        _ => flag,
    }
}
