//! `mcpvolley report`.

use std::path::PathBuf;

use super::output::{ReportArgs, load, print_summary};
use crate::result::Status;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvolley report run.json
  mcpvolley report run.json --html report.html --junit junit.xml")]
pub struct Args {
    /// A saved result of any kind; `-` is stdin
    file: PathBuf,
    #[command(flatten)]
    reports: ReportArgs,
}

/// Rendering a failed run is no failure, so a pipeline can report before it stops.
pub fn execute(Args { file, reports }: Args) -> anyhow::Result<Status> {
    reports.check(None, std::slice::from_ref(&file))?;
    let document = load(&file)?;
    if !reports.takes_stdout() {
        print_summary(&document)?;
    }
    reports.write(&document).map(|()| Status::Passed)
}
