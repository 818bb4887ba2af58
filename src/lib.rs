//! Load tests and fuzzing for MCP servers, over stdio and HTTP.

pub mod protocol;

pub mod stats;

pub mod result;

pub mod system;

#[doc(hidden)]
pub mod cli;
