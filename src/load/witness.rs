//! A view of each call as it ends.

use std::time::Instant;

use crate::client::Trace;

/// Hears of every measured call that was not cancelled, on the worker's own thread.
pub trait Witness: Send + Sync {
    fn call_ended(&self, is_ok: bool, trace: &Trace, ended: Instant);
}
