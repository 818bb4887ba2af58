//! The Model Context Protocol as pure functions and state machines: no sockets and no clocks.

pub mod call;
#[warn(missing_docs)]
pub mod classify;
pub mod code;
pub mod dialect;
#[warn(missing_docs)]
mod failure;
#[warn(missing_docs)]
mod json;
pub mod meta;
pub mod mirror;
pub mod negotiate;
pub mod rate_limit;
pub mod reply;
#[warn(missing_docs)]
mod revision;
pub mod route;
#[warn(missing_docs)]
pub mod rules;
pub mod text;
#[warn(missing_docs)]
mod tool;
pub mod tree;

pub use dialect::Dialect;
pub use failure::{ErrorClass, Failure, FailureReason};
pub use json::{Raw, unquote};
pub use revision::{Era, Revision, UnknownRevision};
pub use tool::Tool;
