//! What to send and what to expect: calls and flows, their templates and data, and the answers to questions.
//!
//! A [`Workload`] is bound to a server's tools as a [`Script`], which gives each call's bytes.

mod capabilities;
mod data;
mod listing;
mod mix;
pub(crate) mod number;
mod pointer;
mod salt;
mod script;
pub mod syntax;
mod template;
mod unbound;

pub(crate) use number::{is_number_placeholder, number_placeholder, parse_template};
pub use script::{Answers, Listen, Script, Step};
pub use template::Vars;
pub(crate) use template::as_template;
pub use unbound::Workload;
