//! A hand in a run while it lasts.

use std::{ops::ControlFlow, sync::Arc, time::Instant};

use super::{Collector, Measured, witness::Witness};

/// Acts on a run from the thread that started it, where an [`super::Observer`] only looks.
pub trait Supervisor {
    /// The load is about to begin. `pids` are those of the target's processes.
    fn starting(&mut self, _opens: Instant, _pids: &[u32]) -> Option<Arc<dyn Witness>> {
        None
    }

    /// Another interval has ended. `Break` ends the run, and cancels the calls that are left.
    fn review(&mut self, _so_far: &Collector) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Adds what the generator cannot know.
    fn amend(&mut self, _measured: &mut Measured) {}
}

impl Supervisor for () {}
