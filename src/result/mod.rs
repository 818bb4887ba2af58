//! The saved document: what every measuring command writes and every report is built from.

mod document;
mod measurement;
mod probe;
mod run;
mod series;
mod tally;

pub use document::{Body, Document, FORMAT, Machine, Status, Warning};
pub use measurement::{GeneratorUse, Measurement};
pub use probe::{Probe, TargetInfo, TransportKind};
pub use run::{Run, Setup};
pub use series::{Interval, Series};
pub use tally::{CallStats, Event, ReplicaStats, Tally, Totals};
