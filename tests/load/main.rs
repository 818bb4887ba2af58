//! The load engine, through the command line, against the reference server and scripted ones.

#[path = "../support/mod.rs"]
mod support;

#[cfg(target_os = "linux")]
mod addresses;
mod connections;
mod counts;
mod endings;
mod eras;
mod evidence;
mod framing;
mod fronts;
mod harness;
mod hostile;
mod http2;
#[cfg(target_os = "linux")]
mod isolation;
mod large;
#[cfg(target_os = "linux")]
mod ports;
mod private_keys;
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
