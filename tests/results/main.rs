//! Everything after a measurement: thresholds, saved files, comparisons, merges and reports.

mod compare;
mod evidence;
mod files;
mod jobs;
mod live;
mod merge;
mod overwrite;
mod reports;
mod simulation;
mod synthetic;
mod thresholds;
mod workspace;
