//! `mcpvolley check`.

use std::path::PathBuf;

use super::validation::ValidationArgs;
use crate::{
    input::Secrets,
    result::Status,
    system::signals::interruption,
    validate::{self, Labels},
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvolley check --url http://127.0.0.1:8080/mcp --tool search
  mcpvolley check --sdk-version 'mcp 2.4.1' --out release.json -- python server.py
  mcpvolley check --url http://127.0.0.1:8081/mcp --url http://127.0.0.1:8082/mcp --tool book")]
pub struct Args {
    /// A scenario whose flows that expect an error are run in each revision
    scenario: Option<PathBuf>,
    #[command(flatten)]
    common: ValidationArgs,
    #[command(flatten)]
    labels: Labels,
}

pub fn execute(args: Args, secrets: &Secrets) -> anyhow::Result<Status> {
    let (target, options) = args.common.plan(args.scenario.as_ref(), secrets)?;
    let output = args.common.output.prepare("check", &args.common.inputs(&target, &options))?;
    let document = validate::check(&target, &options, &args.labels, &interruption()?)?;
    drop(options);
    output.finish(document, secrets)
}
