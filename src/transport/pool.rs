//! Idle HTTP/1.1 connections.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use super::http1::Connection;

/// Servers close idle connections, commonly after 5 s, and a request that crosses the close is lost.
const MAX_IDLE: Duration = Duration::from_secs(2);

/// The most recently used connection goes first, so that spare ones age out.
#[derive(Default)]
pub struct Pool(VecDeque<(Instant, Box<Connection>)>);

impl Pool {
    #[inline]
    pub fn take(&mut self, now: Instant) -> Option<Box<Connection>> {
        while self.0.pop_front_if(|(expiry, _)| *expiry <= now).is_some() {}
        std::iter::from_fn(|| self.0.pop_back())
            .find_map(|(_, connection)| connection.is_quiet().then_some(connection))
    }

    #[inline]
    pub fn put(&mut self, connection: Box<Connection>, now: Instant) {
        self.0.push_back((now + MAX_IDLE, connection));
    }
}
