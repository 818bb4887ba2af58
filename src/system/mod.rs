//! The operating system: child processes, limits and the precise timer.

pub mod child;
pub mod fleet;
pub mod platform;
pub mod poller;
pub mod resources;
pub mod signals;
pub mod timer;
pub mod usage;
