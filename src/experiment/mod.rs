//! Series of runs: the search for a capacity, the scaling curve and A/B; and runs on replicas that we start.
//!
//! Each entry point blocks until it is done, and tells `progress` a line for each step. Cancelling
//! `stop` ends it early, with what has been measured.

mod ab;
mod capacity;
mod faults;
mod sampler;
mod scale;
mod testbed;

pub use ab::ab;
pub use capacity::capacity;
pub use scale::{ReplicaSource, Resize, scale};
pub use testbed::{Hosting, Testbed};

use crate::{client, load, result::Document, scenario::Plan, stats::Metric, system::fleet};

/// Is told a line for each step, and can ask for the result so far, which counts as interrupted.
pub type Progress<'a> = &'a mut dyn FnMut(&str, &dyn Fn() -> Document);

/// Why an experiment could not run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Load(#[from] load::Error),
    #[error("{0}")]
    Unusable(String),
}

impl Error {
    fn unusable(why: impl ToString) -> Self {
        Self::Unusable(why.to_string())
    }

    fn interrupted() -> Self {
        Self::Load(client::Error::Interrupted.into())
    }

    /// A replica's last words may hold the secrets that it was given.
    fn of_fleet(error: fleet::Error, plan: &Plan) -> Self {
        match error {
            fleet::Error::Interrupted => Self::interrupted(),
            error => Self::unusable(plan.target.secrets.redact(&error.to_string())),
        }
    }
}

/// Refuses what has a meaning only in one long run.
fn check_series(plan: &Plan) -> Result<(), Error> {
    if plan.load.shard.count > 1 || plan.load.start_at.is_some() {
        return Err(Error::unusable("--shard and --start-at work only with `run`"));
    }
    if plan.thresholds.iter().any(|threshold| threshold.metric() == Metric::MemoryGrowth) {
        return Err(Error::unusable("memory_growth needs one long `run`, not short steps"));
    }
    Ok(())
}
