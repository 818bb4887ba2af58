//! Load tests and fuzzing for MCP servers, over stdio and HTTP.

pub mod wire;

pub mod protocol;

pub mod mutate;

pub mod stats;

pub mod scenario;

pub mod result;

pub mod system;

pub mod transport;

pub mod client;

pub mod load;

pub mod experiment;

pub mod validate;

pub mod server;

pub mod report;

#[doc(hidden)]
pub mod cli;
