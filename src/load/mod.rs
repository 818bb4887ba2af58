//! The load generator: a schedule, one worker loop, and the record of what happened.

mod call;
mod collector;
mod diagnosis;
mod generator;
mod in_flight;
mod measured;
mod messages;
mod observer;
mod pacer;
mod pauses;
mod recorder;
mod run;
mod schedule;
mod supervisor;
mod thread;
mod window;
mod witness;
mod worker;

pub use collector::Collector;
pub use diagnosis::first_of_each;
pub use generator::Generator;
pub use observer::Observer;
pub use run::{document, run, setup};
pub use supervisor::Supervisor;

pub use self::{measured::Measured, witness::Witness};
use crate::{client, scenario};

/// Why a load test could not run.
#[derive(Debug, thiserror::Error)]
#[warn(missing_docs)]
pub enum Error {
    /// The target could not be reached, or negotiated with.
    #[error(transparent)]
    Client(#[from] client::Error),
    /// The scenario does not fit the target's tools.
    #[error(transparent)]
    Scenario(#[from] scenario::Error),
    /// The generator is short of threads or file descriptors.
    #[error("cannot start a worker (use fewer --threads, or raise `ulimit -n`)")]
    Worker(#[from] std::io::Error),
    /// The time at which shards start passed this long ago.
    #[error("--start-at passed {0} ago; give every shard time to start")]
    StartPassed(humantime::Duration),
    /// The scenario has `[listen]`, and the target speaks this legacy revision.
    #[error("subscriptions/listen needs a modern server, and this one speaks {0}")]
    LegacySubscriptions(crate::protocol::Revision),
}
