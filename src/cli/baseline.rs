//! `run --baseline`: a run and its comparison with a saved one, in one command.

use std::path::PathBuf;

use anyhow::{Context, bail};

use super::output::load;
use crate::{
    analysis::compare::{self},
    input::Secrets,
    result::{
        Body, Document, Status,
        compare::{Comparison, Tolerance},
        redacted,
    },
    scenario::Plan,
};

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Comparison")]
pub struct BaselineArgs {
    /// Fail if the run is a regression from this saved result
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    #[command(flatten)]
    tolerance: Tolerance,
}

/// A saved run of the same workload as the one that is about to start.
pub struct Baseline {
    document: Document,
    tolerance: Tolerance,
}

impl BaselineArgs {
    /// Call this before the run, so that a baseline that is of no use costs no time.
    pub fn load(&self, plan: &Plan) -> anyhow::Result<Option<Baseline>> {
        let Some(path) = &self.baseline else {
            if self.tolerance != Tolerance::default() {
                bail!("a tolerance needs a --baseline to compare with");
            }
            return Ok(None);
        };
        if plan.load.shard.count > 1 {
            bail!("a shard is only a part of the test; `merge` the shards, then `compare`");
        }
        let document = redacted(&load(path)?, &plan.target.secrets)?;
        compare::base_for(&document, &plan.describe())
            .with_context(|| format!("cannot use {} as the baseline", path.display()))?;
        Ok(Some(Baseline { document, tolerance: self.tolerance }))
    }
}

impl Baseline {
    /// Adds the comparison to a finished run, and its verdict to the status.
    pub fn judge(&self, document: Document, secrets: &Secrets) -> anyhow::Result<Document> {
        if document.status == Status::Interrupted {
            return Ok(document);
        }
        // The baseline was saved without secrets, so its names match only those of a run without them.
        let mut document = redacted(&document, secrets)?;
        // The run may have captured a secret that the baseline's workload holds too.
        let base = redacted(&self.document, secrets)?;
        let (comparison, doubts) = Comparison::of_results(&base, &document, self.tolerance)?;
        document.status = document.status.max(comparison.verdict.status());
        document.warnings.extend(doubts);
        if let Body::Run(run) = &mut document.body {
            run.baseline = Some(comparison);
        }
        Ok(document)
    }
}
