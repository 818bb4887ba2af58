//! Histograms, thresholds and the statistics that compare runs.

mod histogram;
mod threshold;

pub use histogram::{Histogram, Packed, Summary, UnreadableHistogram};
pub use threshold::{InvalidThreshold, Metric, Threshold};
