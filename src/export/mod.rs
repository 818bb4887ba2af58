//! Live figures of a run, for other systems.

mod prometheus;

pub use prometheus::Metrics;
