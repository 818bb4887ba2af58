//! The Model Context Protocol as pure functions and state machines: no sockets and no clocks.

pub mod call;
pub mod classify;
pub mod code;
pub mod dialect;
mod failure;
mod json;
pub mod meta;
pub mod mirror;
pub mod negotiate;
pub mod reply;
mod revision;
pub mod route;
pub mod rules;
pub mod text;
mod tool;

pub use dialect::Dialect;
pub use failure::{ErrorClass, Failure};
pub use json::Raw;
pub use revision::{Era, Revision, UnknownRevision};
pub use tool::Tool;
