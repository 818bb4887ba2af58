//! `mcpvolley merge`.

use std::path::PathBuf;

use anyhow::Context;

use super::output::{OutputArgs, without_secrets};
use crate::{
    analysis::merge,
    input::Secrets,
    result::{Document, Status},
    stats::Threshold,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvolley merge shard-*.json --out all.json
  mcpvolley merge job.log --threshold 'p99<50ms' --html report.html")]
pub struct Args {
    /// Results of `run --shard`, or logs that hold their --json output; `-` is stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Judge by this instead of the shards' own thresholds, like 'p99<50ms' (repeatable)
    #[arg(long = "threshold", value_name = "RULE")]
    thresholds: Vec<Threshold>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn execute(args: Args) -> anyhow::Result<Status> {
    let output = args.output.prepare("merge", &args.files)?;
    let mut results = Vec::new();
    for path in &args.files {
        let name = path.display();
        let documents = Document::load_all(path).with_context(|| format!("cannot use {name}"))?;
        let documents: Vec<_> =
            documents.into_iter().map(without_secrets).collect::<Result<_, _>>()?;
        let several = documents.len() > 1;
        let source =
            |number| if several { format!("result {number} of {name}") } else { name.to_string() };
        results.extend((1..).map(source).zip(documents));
    }
    output.finish(merge(&results, args.thresholds)?, &Secrets::default())
}
