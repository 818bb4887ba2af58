//! The saved document: what every measuring command writes and every report is built from.

mod ab;
mod capacity;
pub mod compare;
mod document;
mod judge;
mod load;
mod measurement;
mod merge;
mod outage;
mod pool;
mod probe;
mod redact;
mod resources;
mod run;
mod save;
mod scale;
mod series;
mod tally;
mod workload;

pub use ab::{Ab, Block, Pair};
pub use capacity::{Capacity, Limit, Outcome, Search, Step};
pub use document::{Body, Document, FORMAT, Machine, Status, Warning};
pub use judge::{Judgement, judge};
pub use load::LoadError;
pub use measurement::{GeneratorUse, Measurement};
pub use merge::{MergeError, merge};
pub use outage::Outage;
pub use probe::{Probe, TargetInfo, TransportKind};
pub use redact::redacted;
pub use resources::{Resources, Sample};
pub use run::{Run, Setup};
pub use save::{check_writable, is_stream, write_atomically, write_new};
pub use scale::{Point, Scale};
pub use series::{Interval, Series};
pub use tally::{CallStats, Event, ReplicaStats, Tally, Totals};
