//! `mcpvolley replay`.

use std::path::PathBuf;

use anyhow::{Context, anyhow};

use super::{output::load_as_saved, validation::ValidationArgs};
use crate::{input::Secrets, result::Status, shell, system::signals::interruption, validate};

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

pub fn execute(args: Args, secrets: &Secrets) -> anyhow::Result<Status> {
    let (document, file) = (load_as_saved(&args.file)?, args.file.display());
    let saved = document.body.validation().cloned();
    let mut saved = saved
        .with_context(|| format!("{file} has no findings to replay: check and fuzz save those"))?;
    document.restore(&mut saved, secrets).map_err(|unset| {
        let names = Vec::from_iter(unset.iter().map(shell::quote)).join(", ");
        anyhow!(
            "the findings in {file} were saved without their secrets; \
             export {names} with the same values, and replay them again"
        )
    })?;
    document.find_secrets(secrets);
    let (target, options) = args.common.plan(args.scenario.as_ref(), secrets)?;
    let mut files = args.common.inputs(&target, &options);
    files.push(args.file.clone());
    let output = args.common.output.prepare("replay", &files)?;
    let document = validate::replay(&target, &options, &saved, &interruption()?)?;
    drop(options);
    output.finish(document, secrets)
}
