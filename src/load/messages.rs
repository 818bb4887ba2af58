//! What the generator and its worker threads tell each other.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Error, Witness, window::Window};
use crate::{
    client::{Negotiated, Survey},
    result::{Tally, Warning},
    scenario::Load,
    workload::Script,
};

pub enum Order {
    /// Negotiate, declaring these capabilities. Only thread 0 is told to.
    Survey(Value),
    Join(Vec<Negotiated>),
    Prepare(Load, Arc<Script>),
    /// Cancelling the token ends this run alone.
    Go(Window, CancellationToken, Option<Arc<dyn Witness>>),
    EndSessions,
}

pub enum Report {
    Surveyed(Box<Survey>),
    /// With the ids of the thread's processes.
    Ready(Vec<u32>),
    Interval(u64, Box<Tally>),
    Done(Done),
    /// With all the thread's warnings so far.
    SessionsEnded(Vec<Warning>),
    Failed(Error),
}

pub struct Done {
    pub cpu: Duration,
    pub wall: Duration,
    pub paused: Duration,
    pub last_ended: Instant,
    /// How many intervals the thread reported.
    pub intervals: u64,
    pub warnings: Vec<Warning>,
}
