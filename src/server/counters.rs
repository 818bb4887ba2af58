//! Exact counts of what the server answered, to hold a load generator's against.

use std::sync::{Arc, Mutex, MutexGuard};

/// Each count moves before the response that it describes is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Connections accepted.
    pub connections: u64,
    /// Legacy handshakes answered.
    pub sessions: u64,
    /// Messages that the classifier refused. They are in no count below.
    pub refused: u64,
    /// Requests of every method.
    pub requests: u64,
    /// `tools/call` requests: every round of a call is one.
    pub tool_requests: u64,
    /// `input_required` results.
    pub input_required: u64,
    /// Task handles. A task's outcome is counted below when a poll first reports it.
    pub tasks: u64,
    /// Tool calls that ended in a result without `isError`.
    pub ok: u64,
    /// Tool calls that ended in `isError`.
    pub tool_errors: u64,
    /// Tool calls that ended in a JSON-RPC error.
    pub rpc_errors: u64,
    /// Tool calls that the client cancelled or hung up on before they ended.
    pub cancelled: u64,
    /// `subscriptions/listen` streams acknowledged.
    pub subscriptions: u64,
}

/// The live counts. The lock is contended only while another thread takes a copy.
#[derive(Clone, Default)]
pub struct Counters(Arc<Mutex<Counts>>);

impl Counters {
    pub fn get(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().expect("no holder panics")
    }

    /// Counts a call as cancelled unless it gets to [`Unfinished::finish`].
    pub fn unfinished(&self) -> Unfinished {
        Unfinished(Some(self.clone()))
    }
}

pub struct Unfinished(Option<Counters>);

impl Unfinished {
    pub fn finish(mut self) {
        self.0 = None;
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        if let Some(counters) = &self.0 {
            counters.get().cancelled += 1;
        }
    }
}
