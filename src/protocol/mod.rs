//! The Model Context Protocol as pure functions and state machines: no sockets and no clocks.

pub mod code;
pub mod meta;
pub mod mirror;
mod revision;

pub use revision::{Era, Revision, UnknownRevision};
