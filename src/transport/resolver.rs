//! The addresses of a host name, which all threads share and which stay fresh in a long run.

use std::{
    io,
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::{Duration, Instant},
};

use url::{Host, Url};

/// The system's resolver does not say how long an answer is good for.
const LOOKUP_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct Resolver {
    url: Url,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    addresses: Vec<SocketAddr>,
    /// The address that last accepted: `localhost` has two, and most servers listen on one.
    preferred: Option<SocketAddr>,
    /// `None` while a lookup is under way.
    looked_up: Option<Instant>,
}

impl Resolver {
    /// This blocks for the first lookup.
    pub fn new(url: &Url) -> io::Result<Arc<Self>> {
        let state =
            State { addresses: look_up(url)?, preferred: None, looked_up: Some(Instant::now()) };
        Ok(Arc::new(Self { url: url.clone(), state: Mutex::new(state) }))
    }

    /// Whether the host is a name, and so may have several addresses, now or later.
    pub fn is_name(&self) -> bool {
        matches!(self.url.host(), Some(Host::Domain(_)))
    }

    /// Every address, in the order in which to try them.
    pub fn candidates(&self) -> Vec<SocketAddr> {
        let state = self.state();
        let mut addresses = state.addresses.clone();
        addresses.sort_by_key(|&address| Some(address) != state.preferred);
        addresses
    }

    pub fn prefer(&self, address: SocketAddr) {
        self.state().preferred = Some(address);
    }

    /// The addresses to spread load over. They are of the one IP version that has accepted a
    /// connection, because a server that has both would otherwise count as two.
    ///
    /// This never waits. If the answer is old, a lookup starts, and a later call gets its result.
    pub fn servers(self: &Arc<Self>) -> Vec<SocketAddr> {
        let mut state = self.state();
        if state.looked_up.take_if(|at| at.elapsed() >= LOOKUP_INTERVAL).is_some() {
            let resolver = Arc::clone(self);
            if thread::Builder::new().spawn(move || resolver.refresh()).is_err() {
                state.looked_up = Some(Instant::now());
            }
        }
        let is_ipv4 = state.preferred.or(state.addresses.first().copied()).map(|one| one.is_ipv4());
        let mut servers = state.addresses.clone();
        servers.retain(|address| Some(address.is_ipv4()) == is_ipv4);
        servers.sort();
        servers.dedup();
        servers
    }

    /// A lookup that fails leaves the addresses as they were.
    fn refresh(&self) {
        let found = look_up(&self.url);
        let mut state = self.state();
        state.looked_up = Some(Instant::now());
        if let Ok(addresses) = found {
            state.addresses = addresses;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }
}

fn look_up(url: &Url) -> io::Result<Vec<SocketAddr>> {
    url.socket_addrs(|| None)
}
