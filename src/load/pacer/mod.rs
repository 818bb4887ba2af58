//! When flows start: on a schedule in an open loop, or as soon as a caller is free in a closed one.

mod closed;
mod open;
mod saturation;

use std::time::{Duration, Instant};

pub use closed::closed_loop;
pub use open::{MAX_BACKLOG, open_loop};

use super::worker::Worker;

impl Worker {
    /// The moment that is this many seconds after the window opens.
    fn instant(&self, offset: f64) -> Instant {
        let distance = Duration::from_secs_f64(offset.abs());
        if offset < 0.0 { self.window.opens - distance } else { self.window.opens + distance }
    }

    fn offset(&self, at: Instant) -> f64 {
        (at - self.window.opens).as_secs_f64() - (self.window.opens - at).as_secs_f64()
    }
}
