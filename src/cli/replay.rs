//! `mcpvolley replay`.

use std::path::PathBuf;

use anyhow::Context;

use super::{output::load, validation::ValidationArgs};
use crate::{result::Status, system::signals::interruption, validate};

#[derive(clap::Args)]
#[command(after_help = "It may call the tools that were named when FILE was made.

Examples:
  mcpvolley replay findings.json --url http://127.0.0.1:8080/mcp")]
pub struct Args {
    /// A result of check, fuzz or replay
    file: PathBuf,
    /// The scenario that check was given, for findings about its denials
    #[arg(long, value_name = "FILE")]
    scenario: Option<PathBuf>,
    #[command(flatten)]
    common: ValidationArgs,
}

pub fn execute(args: Args) -> anyhow::Result<Status> {
    let saved = load(&args.file)?;
    let saved = saved.body.validation().with_context(|| {
        format!("{} has no findings to replay: check and fuzz save those", args.file.display())
    })?;
    let (target, options) = args.common.plan(args.scenario.as_ref())?;
    args.common.output.spare([&args.file])?;
    let output = args.common.output.prepare("replay")?;
    let document = validate::replay(&target, &options, saved, &interruption()?)?;
    drop(options);
    output.finish(document, &target.secrets)
}
