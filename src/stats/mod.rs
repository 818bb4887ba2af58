//! Histograms, thresholds and the statistics that compare runs.

mod difference;
#[warn(missing_docs)]
mod histogram;
mod latency;
#[warn(missing_docs)]
mod metric;
mod pooled;
mod regression;
#[warn(missing_docs)]
mod threshold;
#[warn(missing_docs)]
mod unit;
#[warn(missing_docs)]
mod usl;

pub use difference::{Difference, Mean};
pub use histogram::{Histogram, Packed, Summary, UnreadableHistogram};
pub use latency::{Latency, PERCENTILES};
pub use metric::Metric;
pub use pooled::Pooled;
pub use regression::slope;
pub use threshold::{InvalidThreshold, Threshold};
pub use unit::{Reading, Unit};
pub use usl::{Estimate, Usl};
