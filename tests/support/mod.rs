//! What the test binaries share. Each declares it with `#[path = "../support/mod.rs"] mod support;`.
#![allow(dead_code, unused_imports, reason = "no test binary uses all of it")]

pub mod command;
pub mod mock;

use std::{fmt::Debug, thread};

use mcpvolley::{
    protocol::Era,
    server::{self, Config, Handle},
};

/// The reference server, on a free port.
pub fn serve(era: Era) -> Handle {
    server::spawn_http(Config { era, ..Config::default() }).unwrap()
}

/// Tests all rows at once, as most of them only wait. A failure names its row.
pub fn each<T: Debug + Send>(rows: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    thread::scope(|scope| {
        for row in rows {
            let name = format!("{row:?}").chars().take(200).collect();
            thread::Builder::new().name(name).spawn_scoped(scope, || test(row)).unwrap();
        }
    });
}
