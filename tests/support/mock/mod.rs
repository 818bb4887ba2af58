//! A server that does whatever a test's script says, byte by byte, over HTTP/1.1 or stdio.

mod http;
mod peer;
mod request;
mod sse;
mod stdio;

use std::{
    io,
    net::SocketAddr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

pub use peer::{JSON, Peer, STREAM, chunk, event};
pub use request::{LEGACY, MODERN, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Http,
    Stdio,
}

impl Transport {
    /// The TARGET words, which must end a command line.
    pub fn target(self, address: &str) -> String {
        match self {
            Self::Http => format!("--url {address}"),
            Self::Stdio => format!("-- {address}"),
        }
    }
}

pub const TRANSPORTS: [Transport; 2] = [Transport::Http, Transport::Stdio];

/// Answers one request, on a thread that it may block. An error closes the connection.
pub trait Script: Fn(&Request, &Peer) -> io::Result<()> + Send + Sync + 'static {}
impl<F: Fn(&Request, &Peer) -> io::Result<()> + Send + Sync + 'static> Script for F {}

pub struct Mock {
    /// The URL, or the command as one string.
    pub address: String,
    pub transport: Transport,
    shared: Arc<Shared>,
    /// Wakes the thread that waits for clients.
    knock: Box<dyn Fn() + Send + Sync>,
}

struct Shared {
    script: Box<dyn Script>,
    seen: Mutex<Vec<Request>>,
    has_stopped: AtomicBool,
}

impl Mock {
    /// `script` gets every message.
    pub fn new(transport: Transport, script: impl Script) -> Self {
        Self::listening(transport, ([127, 0, 0, 1], 0).into(), script)
    }

    /// An HTTP server at this address.
    pub fn at(address: SocketAddr, script: impl Script) -> Self {
        Self::listening(Transport::Http, address, script)
    }

    fn listening(transport: Transport, address: SocketAddr, script: impl Script) -> Self {
        let (seen, has_stopped) = Default::default();
        let shared = Arc::new(Shared { script: Box::new(script), seen, has_stopped });
        let (address, knock) = match transport {
            Transport::Http => http::listen(address, Arc::clone(&shared)),
            Transport::Stdio => stdio::listen(Arc::clone(&shared)),
        };
        Self { address, transport, shared, knock }
    }

    /// A modern server with the tool `echo`, whose calls go to `script`.
    pub fn modern(transport: Transport, script: impl Script) -> Self {
        Self::new(transport, move |request: &Request, peer: &Peer| match request.method() {
            "tools/call" => script(request, peer),
            _ => peer.be_modern(request),
        })
    }

    /// A legacy server with the tool `echo`, whose calls go to `script`.
    pub fn legacy(transport: Transport, script: impl Script) -> Self {
        Self::new(transport, move |request: &Request, peer: &Peer| match request.method() {
            "tools/call" => script(request, peer),
            _ => peer.be_legacy(request),
        })
    }

    pub fn socket_address(&self) -> SocketAddr {
        self.address.split('/').nth(2).unwrap().parse().unwrap()
    }

    pub fn target(&self) -> String {
        self.transport.target(&self.address)
    }

    /// The messages so far whose [`Request::method`] is this.
    pub fn seen(&self, method: &str) -> Vec<Request> {
        let seen = self.shared.seen.lock().unwrap();
        seen.iter().filter(|request| request.method() == method).cloned().collect()
    }

    /// Like [`Self::seen`], once there are at least `count`.
    #[track_caller]
    pub fn await_seen(&self, method: &str, count: usize) -> Vec<Request> {
        eventually(|| Some(self.seen(method)).filter(|seen| seen.len() >= count))
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.shared.has_stopped.store(true, SeqCst);
        (self.knock)();
    }
}

impl Shared {
    fn has_stopped(&self) -> bool {
        self.has_stopped.load(SeqCst)
    }

    fn record(&self, request: &Request) {
        self.seen.lock().unwrap().push(request.clone());
    }
}

/// The first value that `check` gives, which it must within a minute.
#[track_caller]
pub fn eventually<T>(check: impl FnMut() -> Option<T>) -> T {
    within_minutes(1, check)
}

#[track_caller]
pub fn within_minutes<T>(minutes: u64, mut check: impl FnMut() -> Option<T>) -> T {
    let give_up = Instant::now() + Duration::from_mins(minutes);
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(Instant::now() < give_up, "it never happened");
        pause(5);
    }
}

pub fn pause(milliseconds: u64) {
    thread::sleep(Duration::from_millis(milliseconds));
}
