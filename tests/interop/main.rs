//! Tests against programs that are not ours: servers on the official SDKs, and nginx.
//!
//! All are ignored by a plain `cargo test`. `.ci/interop` installs what they need and runs them.

#[path = "../support/mod.rs"]
mod support;

mod balancers;
mod features;
mod findings;
mod messages;
mod outcome;
mod programs;
mod proxied;
mod sdks;
