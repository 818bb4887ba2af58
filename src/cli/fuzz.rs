//! `mcpvolley fuzz`.

use std::sync::Arc;

use super::validation::ValidationArgs;
use crate::{
    input::{Secrets, values::Time},
    result::Status,
    system::signals::interruption,
    validate::{self, Budget, Checkpoint},
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvolley fuzz --url http://127.0.0.1:8080/mcp --tool search
  mcpvolley fuzz --seed 7 --cases 100000 --accept known.txt -- python server.py")]
pub struct Args {
    /// The same seed gives the same cases [default: a random one, which the result shows]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop after this many cases
    #[arg(long, value_name = "N", conflicts_with = "duration", value_parser = clap::value_parser!(u64).range(1..))]
    cases: Option<u64>,
    /// Send cases for this long; confirming what they show takes a little longer
    #[arg(long, value_name = "TIME", default_value = "10s")]
    duration: Time,
    #[command(flatten)]
    common: ValidationArgs,
}

pub fn execute(args: Args, secrets: &Secrets) -> anyhow::Result<Status> {
    anyhow::ensure!(!args.duration.0.is_zero(), "--duration must be above zero");
    let (target, mut options) = args.common.plan(None, secrets)?;
    let files = args.common.inputs(&target, &options);
    let output = Arc::new(args.common.output.prepare("fuzz", &files)?);
    let (saver, shared) = (Arc::clone(&output), secrets.clone());
    let save = move |so_far| saver.checkpoint(&shared, || so_far);
    options.checkpoint = Some(Checkpoint(Arc::new(save)));
    let seed = args.seed.unwrap_or_else(|| fastrand::u32(..).into());
    let budget = args.cases.map_or(Budget::Time(args.duration.0), Budget::Cases);
    let document = validate::fuzz(&target, &options, seed, budget, &interruption()?)?;
    drop(options);
    output.finish(document, secrets)
}
