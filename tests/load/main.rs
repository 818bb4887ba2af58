//! The load engine, through the command line, against the reference server and scripted ones.

#[path = "../support/mod.rs"]
mod support;

mod connections;
mod counts;
mod endings;
mod eras;
mod framing;
mod fronts;
mod harness;
mod hostile;
mod http2;
mod large;
#[cfg(target_os = "linux")]
mod ports;
mod rounds;
mod secrets;
mod sessions;
mod stdio;
mod tasks;
mod timing;
mod tls;
mod trouble;
mod verdicts;
mod workloads;
