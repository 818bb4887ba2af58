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

#[doc(hidden)]
mod data;
mod environment;
mod error;
#[doc(hidden)]
pub(crate) mod json_schema;
mod listing;
mod load;
mod mix;
mod number;
mod plan;
mod pointer;
#[doc(hidden)]
mod script;
#[doc(hidden)]
mod secrets;
mod source;
#[doc(hidden)]
mod starter;
mod syntax;
mod target;
#[doc(hidden)]
mod template;
mod toml_values;
mod workload;

pub use error::Error;
pub use load::Shard;
pub(crate) use number::{is_number_placeholder, number_placeholder, parse_template};
pub use plan::{Flags, Plan};
pub(crate) use secrets::{NUMBER_MARK, looks_secret};
pub(crate) use source::read_text;
pub use syntax::{
    Arrivals, FaultAction, Host, LoadSettings, Routing, Span, StageSettings, TargetSettings, Time,
    schema,
};
pub use target::Target;
pub(crate) use template::as_template;
pub use workload::Workload;

// A workload is bound to a server's tools as a `Script`, which gives each call's bytes.
#[doc(hidden)]
pub use self::{
    json_schema::{Generator, generate},
    load::{Load, Pace, Stage},
    plan::Defaults,
    script::{Answers, Listen, Script, Step},
    secrets::{Context, Secrets},
    starter::{Suggestion, starter},
    syntax::Fault,
    target::{Address, Http2, OAuth, Program, SessionPolicy, Tls, is_loopback},
    template::Vars,
};
