//! Hosts' files, OAuth client credentials and the Prometheus endpoint, through the command line.

#[path = "../load/fronts.rs"]
#[allow(dead_code, reason = "only the TLS front is used here")]
mod fronts;
mod guarded;
mod hosts;
mod metrics;
mod oauth;
mod providers;
#[path = "../support/mod.rs"]
mod support;
