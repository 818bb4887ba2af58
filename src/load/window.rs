//! The stretch of time that a run measures.

use std::time::{Duration, Instant};

/// The measured window, and the intervals that it is cut into.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub opens: Instant,
    /// `None` when a number of calls ends the test.
    pub closes: Option<Instant>,
    pub interval: Duration,
}

impl Window {
    /// How much of the time between two moments lies inside the window.
    #[inline]
    pub fn overlap(&self, from: Instant, to: Instant) -> Duration {
        self.closes.map_or(to, |closes| closes.min(to)) - from.max(self.opens)
    }
}
