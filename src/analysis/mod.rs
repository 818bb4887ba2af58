//! Computing on results: judging thresholds, pooling, merging and comparing.

pub mod compare;
mod judge;
mod merge;
mod pool;
mod run;
mod workload;

pub use judge::judge;
pub use merge::{MergeError, merge};
