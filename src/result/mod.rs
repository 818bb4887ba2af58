//! The saved document: what every measuring command writes and every report is built from.
//!
//! ```
//! use mcpvolley::result::{Body, Document, Status, compare::*, judge};
//!
//! # let path = std::path::Path::new("tests/results/format-1/run.json");
//! let saved = Document::load(path)?;
//! let Body::Run(run) = &saved.body else { panic!("not a load test") };
//! assert!(run.measurement.latency_us.quantile(0.99).is_some());
//!
//! // Other thresholds, with no new run.
//! assert_eq!(judge(&run.measurement, &["p50<1us".parse()?])[0].status, Status::Failed);
//!
//! let (comparison, _warnings) = Comparison::of_results(&saved, &saved, Tolerance::default())?;
//! assert_ne!(comparison.verdict, Verdict::Regressed);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod ab;
mod capacity;
pub mod compare;
mod document;
mod findings;
mod judgement;
mod load;
mod measurement;
mod outage;
mod probe;
mod redact;
mod release;
mod resources;
mod run;
mod save;
mod scale;
mod series;
mod setup;
mod status;
mod tally;

pub use ab::{Ab, Block, Pair};
pub use capacity::{Capacity, Limit, Search, Step, StepOutcome};
pub use document::{Body, Document, FORMAT, Machine};
pub use findings::{Audit, Coverage, Finding, Validation};
pub use judgement::Judgement;
pub use load::LoadError;
pub use measurement::{GeneratorUse, Measurement};
pub use outage::Outage;
pub use probe::{Probe, TargetInfo, TransportKind};
pub use release::{CallOutcome, FeatureOutcome, FeatureResult, Release, Support};
pub use resources::{Resources, Sample};
pub use run::Run;
pub use scale::{Point, Scale};
pub use series::Interval;
pub use setup::Setup;
pub use status::{Status, Warning};
pub use tally::{CallStats, CallerTime, Event, ReplicaStats, Tally, Totals};

#[doc(hidden)]
pub use self::{
    redact::redacted,
    save::{check_writable, destination, is_stream, write_atomically, write_new},
    series::Series,
};
#[doc(inline)]
pub use crate::{
    analysis::{MergeError, judge, merge},
    protocol::Tool,
    stats::{Estimate, Packed, Reading, Summary, Unit, Usl},
};
