//! OAuth client credentials and the Prometheus endpoint, through the command line.

mod guarded;
mod metrics;
mod oauth;
#[path = "../support/mod.rs"]
mod support;
