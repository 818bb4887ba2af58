//! From a scenario file and flags to a validated plan, and from the plan to each call's bytes.
//!
//! What the user wrote is checked into a [`Plan`], whose [`Workload`] is
//! bound to a server's tools as a [`Script`].

mod data;
mod environment;
mod error;
pub(crate) mod json_schema;
mod listing;
mod load;
mod mix;
mod plan;
mod pointer;
mod script;
mod secrets;
mod source;
mod starter;
mod syntax;
mod target;
mod template;
mod workload;

pub use error::Error;
pub use json_schema::{Generator, generate};
pub use load::{Load, Pace, Shard, Stage};
pub use plan::{Defaults, Flags, Plan};
pub use script::{Answers, Listen, Script, Step};
pub use secrets::Secrets;
pub(crate) use secrets::looks_secret;
pub(crate) use source::read_text;
pub use starter::{Suggestion, starter};
pub use syntax::{Fault, FaultAction, LoadSettings, Routing, TargetSettings, Time, schema};
pub use target::{Address, Http2, OAuth, Program, SessionPolicy, Target, Tls, is_loopback};
pub use template::Vars;
pub use workload::Workload;
