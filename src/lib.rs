//! Load tests and fuzzing for MCP servers, over stdio and HTTP.
//!
//! | To | Use |
//! | --- | --- |
//! | Judge a request as a server should | [`classify`], [`rules`] |
//! | Describe a load test | [`scenario::Plan`] |
//! | Run it | [`run`] |
//! | Check or fuzz a live server | [`validate`] |
//! | Read, compare or merge what it measured | [`result`] |
//! | Have a server to test against | [`server`] |
//!
//! The hidden modules serve the command line, tests and fuzz targets, and may change in any release.
//!
//! A load test, from flags to figures:
//!
//! ```
//! use mcpvolley::{
//!     CancellationToken,
//!     result::{Body, Status},
//!     scenario::{Flags, Plan},
//!     server,
//! };
//!
//! let server = server::spawn_http(server::Config::default())?;
//! let mut flags = Flags { tools: vec![("book".into(), None)], ..Flags::default() };
//! flags.target.url = vec![server.url()];
//! flags.load.calls = Some(100);
//!
//! let document = mcpvolley::run(&Plan::new(None, flags)?, &CancellationToken::new())?;
//! assert_eq!(document.status, Status::Passed);
//! let Body::Run(run) = document.body else { unreachable!() };
//! assert_eq!((run.measurement.totals.ok, run.measurement.totals.requests), (100, 300));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

// Each module uses only those above it.

mod shell;

#[doc(hidden)]
pub mod wire;

#[doc(hidden)]
pub mod protocol;

#[doc(hidden)]
pub mod mutate;

#[doc(hidden)]
pub mod stats;

#[doc(hidden)]
pub mod input;

#[doc(hidden)]
pub mod json_schema;

#[doc(hidden)]
pub mod targets;

#[doc(hidden)]
pub mod workload;

pub mod scenario;

pub mod result;

mod analysis;

#[doc(hidden)]
pub mod system;

#[doc(hidden)]
pub mod transport;

#[doc(hidden)]
pub mod client;

#[doc(hidden)]
pub mod load;

mod export;

#[doc(hidden)]
pub mod experiment;

pub mod validate;

pub mod server;

#[doc(hidden)]
pub mod report;

#[doc(hidden)]
pub mod cli;

#[doc(inline)]
pub use load::{Error as RunError, run};
#[doc(inline)]
pub use protocol::{Era, ErrorClass, Revision, classify, mirror::Mirror, rules};
#[doc(inline)]
pub use stats::{Histogram, Metric, Threshold};
pub use tokio_util::sync::CancellationToken;

/// Runs the examples in Rust of the manual.
#[cfg(doctest)]
#[doc = include_str!("../docs/classifier.md")]
#[doc = include_str!("../docs/fuzzing.md")]
#[doc = include_str!("../docs/serve.md")]
struct Manual;
