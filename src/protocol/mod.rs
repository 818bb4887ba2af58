//! The Model Context Protocol as pure functions and state machines: no sockets and no clocks.

pub mod classify;
pub mod code;
mod failure;
pub mod meta;
pub mod mirror;
pub mod reply;
mod revision;
pub mod rules;
mod tool;

pub use failure::{ErrorClass, Failure};
pub use revision::{Era, Revision, UnknownRevision};
pub use tool::Tool;
