//! `mcpvolley probe`.

use super::{inputs, output::OutputArgs, plan::TargetArgs};
use crate::{
    client,
    input::Secrets,
    result::{Body, Document, Status},
    system::signals::interruption,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvolley probe --url http://127.0.0.1:8080/mcp
  mcpvolley probe --json -- python server.py")]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn execute(args: Args, secrets: &Secrets) -> anyhow::Result<Status> {
    let target = args.target.target(secrets)?;
    let output = args.output.prepare("probe", &inputs::of_target(&target))?;
    let probed = client::probe(&target, &interruption()?)?;
    let document =
        Document::new(Body::Probe(Box::new(probed.probe)), Status::Passed, probed.warnings);
    output.finish(document, secrets)
}
