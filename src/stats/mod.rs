//! Histograms, thresholds and the statistics that compare runs.

mod histogram;

pub use histogram::{Histogram, Packed, Summary, UnreadableHistogram};
