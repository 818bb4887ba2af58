//! `mcpvolley capacity`.

use std::time::Duration;

use anyhow::ensure;

use super::{hosting::HostingArgs, inputs, output::OutputArgs, plan::PlanArgs, progress};
use crate::{
    experiment, input::Secrets, result::Status, scenario::Defaults, system::signals::interruption,
};

pub const DEFAULTS: Defaults = Defaults { duration: Some(Duration::from_secs(5)), repeat: None };

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvolley capacity --url http://127.0.0.1:8080/mcp --tool echo --threshold 'p99<50ms'
  mcpvolley capacity --tool echo --duration 2s -- python server.py
  mcpvolley capacity scenarios/mix.toml --spawn 'node server.js --port {port}' --replicas 3")]
pub struct Args {
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    hosting: HostingArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// The load flags, as a search reads them.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
#[command(mut_args = explain)]
pub struct SearchArgs {
    #[command(flatten)]
    pub plan: PlanArgs,
    /// Never offer more than this many calls (or flows) per second
    #[arg(long, value_name = "N", value_parser = max_rate, help_heading = "Load")]
    pub max_rate: Option<f64>,
}

pub fn execute(args: Args, secrets: &Secrets) -> anyhow::Result<Status> {
    let (plan, hosting) = args.hosting.plan(&args.search.plan, DEFAULTS, secrets)?;
    let output = args.output.prepare("capacity", &inputs::of_plan(&plan))?;
    let stop = interruption()?;
    let tell = &mut progress::teller(&output, secrets);
    let document = experiment::capacity(&plan, &hosting, args.search.max_rate, &stop, tell)?;
    output.finish(document, secrets)
}

fn explain(flag: clap::Arg) -> clap::Arg {
    match flag.get_id().as_str() {
        "rate" => flag.help("The first rate to try [default: from a short closed loop]"),
        "concurrency" => flag.help("The callers of that closed loop [default: 10]"),
        "duration" => flag.help("The length of one step [default: 5s]"),
        "warmup" => flag.help("Unmeasured load before a search [default: none]"),
        "repeat" => flag.help("How many more steps must confirm the answer [default: 1]"),
        "calls" | "shard" | "start_at" => flag.hide(true),
        _ => flag,
    }
}

fn max_rate(text: &str) -> anyhow::Result<f64> {
    let rate = text.parse()?;
    ensure!((0.0001..=1e8).contains(&rate), "a rate is from 0.0001 to 100000000");
    Ok(rate)
}
