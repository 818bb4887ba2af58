//! Histograms, thresholds and the statistics that compare runs.

mod difference;
mod histogram;
mod latency;
mod threshold;
mod unit;

pub use difference::Difference;
pub use histogram::{Histogram, Packed, Summary, UnreadableHistogram};
pub use latency::{Latency, PERCENTILES};
pub use threshold::{InvalidThreshold, Metric, Threshold};
pub use unit::{Reading, Unit};
