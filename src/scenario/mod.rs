//! From a scenario file and flags to a checked [`Plan`].
//!
//! ```
//! use mcpvolley::scenario::{Flags, Plan};
//!
//! let mut flags = Flags { tools: vec![("search".into(), None)], ..Flags::default() };
//! flags.target.url = vec!["http://127.0.0.1:8080/mcp".into()];
//! flags.load.rate = Some(500.0);
//! flags.load.thresholds = vec!["p99{search}<50ms".parse()?];
//! // With the path of a scenario in place of `None`, the flags override that file.
//! let plan = Plan::new(None, flags.clone())?;
//! assert!(plan.workload.step_names().eq(["search"]));
//!
//! // A mistake is found before anything is sent.
//! flags.load.thresholds = vec!["p99{serach}<50ms".parse()?];
//! assert!(Plan::new(None, flags).unwrap_err().to_string().contains(r#"did you mean "search"?"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod load;
mod parse;
mod plan;
mod shard;
mod starter;
mod syntax;
mod toml_values;

pub use plan::{Flags, Plan};
pub use syntax::{Arrivals, FaultAction, LoadSettings, StageSettings, schema};

pub use self::shard::Shard;
#[doc(hidden)]
pub use self::{
    load::{Load, Pace, Stage},
    plan::Defaults,
    starter::{Suggestion, starter},
    syntax::Fault,
};
#[doc(inline)]
pub use crate::{
    input::{
        Error,
        values::{Span, Time},
    },
    targets::{Host, Routing, Target, TargetSettings},
    workload::Workload,
};
