//! The reference server: the classifier as its gate, and a little of every protocol feature behind it.
//!
//! A server is one thread, so one process stands for one replica on one core.
//!
//! ```
//! use mcpvolley::server;
//!
//! let server = server::spawn_http(server::Config::default())?;
//! assert!(server.url().ends_with("/mcp"));
//! assert_eq!(server.counts().requests, 0);
//! # Ok::<(), std::io::Error>(())
//! ```

mod abilities;
mod counters;
mod dispatch;
mod gate;
mod http;
mod message;
mod page;
mod peer;
mod prompts;
mod reply;
mod resources;
mod stdio;
mod store;
mod subscriptions;
mod tools;
mod workers;

use std::{
    cell::RefCell,
    net::{Ipv4Addr, SocketAddr},
    num::NonZeroUsize,
    rc::Rc,
    time::Duration,
};

pub use counters::Counts;
pub use http::{Handle, spawn_http};
pub use stdio::serve_stdio;
pub use tools::StateKey;

use self::{counters::Counters, peer::Peer, tools::Tasks, workers::Workers};
use crate::{
    protocol::{
        Era, Revision,
        classify::{self, Policy},
    },
    system::timer::Timer,
    transport::runtime,
};

/// How a reference server behaves.
#[derive(Clone, Debug)]
pub struct Config {
    /// Where [`spawn_http`] listens. By default, a free port on loopback.
    pub address: SocketAddr,
    /// The revisions that it speaks. By default, all.
    pub era: Era,
    /// How long each `tools/call` request holds a worker.
    pub service_time: Duration,
    /// With a service time, the capacity is `workers / service_time`. `None` is no limit.
    pub workers: Option<NonZeroUsize>,
    /// Replicas with the same key accept each other's `requestState`. By default it is random.
    pub state_key: StateKey,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            address: (Ipv4Addr::LOCALHOST, 0).into(),
            era: Era::Dual,
            service_time: Duration::ZERO,
            workers: None,
            state_key: StateKey::random(),
        }
    }
}

/// What all of a server's connections share.
struct Server {
    policy: Policy,
    counters: Counters,
    timer: Timer,
    state_key: StateKey,
    workers: Option<RefCell<Workers>>,
    tasks: RefCell<Tasks>,
}

struct Request<'a> {
    fields: classify::Request<'a>,
    revision: Revision,
    peer: Option<&'a Rc<Peer>>,
}
