//! Load tests and fuzzing for MCP servers, over stdio and HTTP.

pub mod protocol;

pub mod stats;

pub mod system;
