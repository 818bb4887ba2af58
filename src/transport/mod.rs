//! One exchange with a server, over HTTP/1.1, HTTP/2, HTTP+SSE or stdio.
//!
//! Everything but an [`Endpoint`] belongs to one thread, and needs a tokio runtime that can `spawn_local`.

mod bearer;
mod budget;
mod channel;
mod endpoint;
mod http;
pub mod http1;
mod http2;
mod link;
mod pool;
mod request;
mod resolver;
mod setup_error;
mod socket;
mod sse;
mod stdio;
mod tls;

use std::io;

pub use bearer::{Bearer, Issuer};
pub use budget::MAX_BUFFERED_BYTES;
pub use channel::{Channel, Question, Questions, StrayMessages};
pub use endpoint::Endpoint;
pub use http::{Http, Response};
pub use http2::STREAMS_PER_CONNECTION;
pub use link::{Incoming, Link};
pub use request::{Request, Verb};
pub use resolver::Resolver;
use rustix::io::Errno;
pub use socket::Socket;
pub use sse::{SseLink, pump};
pub use stdio::Process;

pub use self::setup_error::SetupError;
use crate::wire;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The server could not be reached. Nothing was sent.
    #[error("{0}")]
    Unreachable(String),
    /// This machine ran out of something, and the server is not to blame.
    #[error("{0}")]
    Exhausted(String),
    /// The server cannot have acted on the request, which is safe to send again.
    #[error("the server took the request on none of several connections")]
    Unsent,
    /// The server retired an HTTP/2 connection on which this request was behind others. It is as safe
    /// to send again, and says nothing of whether the server takes requests.
    #[error("the server retired the connection before it took the request")]
    Displaced,
    /// The request may have reached the server.
    #[error("{0}")]
    Lost(String),
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// The failure to `action`, blamed on whichever side caused it.
    pub fn opening(action: impl std::fmt::Display, error: &io::Error) -> Self {
        let remedy = match Errno::from_io_error(error) {
            Some(Errno::MFILE | Errno::NFILE) => "raise `ulimit -n`, or use fewer connections",
            Some(Errno::ADDRNOTAVAIL | Errno::ADDRINUSE) => {
                "this machine has no free port; reuse connections, or use fewer"
            }
            Some(Errno::NOBUFS | Errno::NOMEM | Errno::AGAIN) => {
                "this machine is short of memory or processes"
            }
            _ => return Self::Unreachable(format!("cannot {action}: {error}")),
        };
        Self::Exhausted(format!("cannot {action}: {error}; {remedy}"))
    }
}

impl From<wire::Error> for Error {
    fn from(error: wire::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

/// A runtime for one thread, on which transports live.
pub fn runtime() -> io::Result<tokio::runtime::LocalRuntime> {
    // Polling for I/O in the middle of a batch of writes would split it.
    const TASKS_BETWEEN_POLLS: u32 = 255;
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_all().event_interval(TASKS_BETWEEN_POLLS).build_local(Default::default())
}

/// A local task that ends when this is dropped.
pub struct Background(tokio::task::AbortHandle);

impl Background {
    pub fn spawn(task: impl Future<Output = ()> + 'static) -> Self {
        Self(tokio::task::spawn_local(task).abort_handle())
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.0.abort();
    }
}
