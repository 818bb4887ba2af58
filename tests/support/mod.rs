//! What the test binaries share. Each declares it with `#[path = "../support/mod.rs"] mod support;`.
#![allow(dead_code, unused_imports, reason = "no test binary uses all of it")]

pub mod command;
pub mod mock;

use mcpvolley::{
    protocol::Era,
    server::{self, Config, Handle},
};

/// The reference server, on a free port.
pub fn serve(era: Era) -> Handle {
    server::spawn_http(Config { era, ..Config::default() }).unwrap()
}
