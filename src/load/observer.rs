//! A view of a run while it lasts.

use std::time::Instant;

use super::{Collector, Measured};

/// Follows a run from the thread that started it.
pub trait Observer {
    /// The measured window opens at `opens`, after any warm-up. `pids` are those of the target's processes.
    fn started(&mut self, _opens: Instant, _pids: &[u32]) {}

    /// Another interval has ended on every worker.
    fn progressed(&mut self, _so_far: &Collector) {}

    /// The last call of a run has ended.
    fn finished(&mut self, _measured: &Measured) {}
}

impl Observer for () {}

impl<A: Observer, B: Observer> Observer for (A, B) {
    fn started(&mut self, opens: Instant, pids: &[u32]) {
        self.0.started(opens, pids);
        self.1.started(opens, pids);
    }

    fn progressed(&mut self, so_far: &Collector) {
        self.0.progressed(so_far);
        self.1.progressed(so_far);
    }

    fn finished(&mut self, measured: &Measured) {
        self.0.finished(measured);
        self.1.finished(measured);
    }
}

impl<O: Observer> Observer for Option<O> {
    fn started(&mut self, opens: Instant, pids: &[u32]) {
        self.iter_mut().for_each(|observer| observer.started(opens, pids));
    }

    fn progressed(&mut self, so_far: &Collector) {
        self.iter_mut().for_each(|observer| observer.progressed(so_far));
    }

    fn finished(&mut self, measured: &Measured) {
        self.iter_mut().for_each(|observer| observer.finished(measured));
    }
}
