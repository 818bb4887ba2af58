//! `mcpvolley compare`.

use std::path::PathBuf;

use anyhow::Context;

use super::output::{OutputArgs, load};
use crate::{
    input::Secrets,
    result::{
        Body, Document, Status,
        compare::{Compared, Comparison, ReleaseComparison, Tolerance},
    },
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvolley compare base.json new.json
  mcpvolley compare base.json new.json --tolerance 10% --markdown -")]
pub struct Args {
    /// The result to compare against
    base: PathBuf,
    /// The result to judge
    new: PathBuf,
    #[command(flatten)]
    tolerance: Tolerance,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn execute(args: Args) -> anyhow::Result<Status> {
    let output = args.output.prepare("compare", &[args.base.clone(), args.new.clone()])?;
    let (base, new) = (load(&args.base)?, load(&args.new)?);
    if let Some(releases) = ReleaseComparison::new(&base, &new) {
        let status = releases.verdict.status();
        let body = Body::Compare(Compared::Releases(Box::new(releases)));
        return output.finish(Document::new(body, status, Vec::new()), &Secrets::default());
    }
    let (comparison, warnings) =
        Comparison::of_results(&base, &new, args.tolerance).with_context(|| {
            format!("cannot compare {} with {}", args.base.display(), args.new.display())
        })?;
    let status = comparison.verdict.status();
    let document =
        Document::new(Body::Compare(Compared::Runs(Box::new(comparison))), status, warnings);
    output.finish(Document { machine: new.machine, ..document }, &Secrets::default())
}
