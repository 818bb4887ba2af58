//! The operating system: child processes, limits and the precise timer.

pub mod child;
pub mod platform;
pub mod resources;
pub mod signals;
pub mod timer;
