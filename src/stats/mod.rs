//! Histograms, thresholds and the statistics that compare runs.

mod difference;
mod histogram;
mod latency;
mod metric;
mod regression;
mod threshold;
mod unit;
mod usl;

pub use difference::Difference;
pub use histogram::{Histogram, Packed, Summary, UnreadableHistogram};
pub use latency::{Latency, PERCENTILES};
pub use metric::Metric;
pub use regression::slope;
pub use threshold::{InvalidThreshold, Threshold};
pub use unit::{Reading, Unit};
pub use usl::{Estimate, Usl};
