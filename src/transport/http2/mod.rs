//! HTTP/2: as few connections as the streams in flight need.

mod connection;
mod reply;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use connection::Connection;
pub use reply::Reply;
use tokio::sync::{Mutex, Notify};

use super::{Background, Endpoint, Error, Request};
use crate::wire::http2::Failure;

/// RFC 9113 asks a server to allow at least this many.
pub const STREAMS_PER_CONNECTION: usize = 100;

#[derive(Default)]
pub struct Connections {
    open: RefCell<Vec<Rc<Shared>>>,
    /// Held while a connection is opened, or a stream is awaited.
    line: Mutex<()>,
    stream_ended: Rc<Notify>,
    /// How many connections to spread streams over, if the user has said.
    pub wanted: Cell<Option<usize>>,
    /// Where the head of a request is put together.
    head: RefCell<Vec<u8>>,
    #[expect(clippy::vec_box, reason = "they move in and out on every request")]
    spare_states: RefCell<Vec<Box<reply::State>>>,
}

/// A connection, and how it is being used. It closes when it is retired and its last lease ends.
struct Shared {
    connection: Rc<Connection>,
    _driver: Background,
    leases: Cell<usize>,
    stream_ended: Rc<Notify>,
    is_retired: Cell<bool>,
    is_used: Cell<bool>,
}

/// One of the streams that a connection allows. Dropping it cancels a request that is under way.
pub struct Lease {
    shared: Rc<Shared>,
    /// The stream's id, which is 0 until the request is sent.
    id: u32,
    is_behind_others: bool,
}

impl Lease {
    fn on(shared: Rc<Shared>) -> Self {
        shared.leases.update(|leases| leases + 1);
        Self { shared, id: 0, is_behind_others: false }
    }

    fn connection(&self) -> &Connection {
        &self.shared.connection
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.connection().with(|client| client.close(self.id));
        self.shared.leases.update(|leases| leases - 1);
        self.shared.stream_ended.notify_one();
    }
}

impl Connections {
    /// Room for a stream, if that takes no waiting.
    #[inline]
    pub fn reserve_now(&self) -> Option<Lease> {
        // Where there may be a wait for streams, nobody goes ahead of the line.
        let may_go = self.wanted.get().is_none() || self.line.try_lock().is_ok();
        may_go.then(|| self.least_busy())?
    }

    /// Room for a stream, and whether its connection is new.
    pub async fn reserve(&self, endpoint: &Endpoint) -> Result<(Lease, bool), Error> {
        if !endpoint.reuses_connections {
            return Ok((Lease::on(Box::pin(self.connect(endpoint)).await?), true));
        }
        let _first = self.line.lock().await;
        loop {
            match self.least_busy() {
                Some(lease) => return Ok((lease, false)),
                None if self.is_held_back() => self.stream_ended.notified().await,
                None => break,
            }
        }
        let shared = Box::pin(self.connect(endpoint)).await?;
        self.open.borrow_mut().push(Rc::clone(&shared));
        Ok((Lease::on(shared), true))
    }

    pub fn recycle(&self, Reply { state, .. }: Reply) {
        if !state.claim.is_wanted_back() {
            self.spare_states.borrow_mut().push(state);
        }
    }

    fn least_busy(&self) -> Option<Lease> {
        let mut open = self.open.borrow_mut();
        open.retain(|shared| !shared.is_retired.get() && shared.connection.max_streams().is_some());
        let wants_more = self.wanted.get().is_some_and(|wanted| open.len() < wanted);
        let least = open.iter().min_by_key(|shared| shared.leases.get())?;
        let room = if wants_more { 1 } else { least.allowed_streams() };
        (least.leases.get() < room).then(|| Lease::on(Rc::clone(least)))
    }

    /// Whether the user allows no more connections, and the server fewer streams than the load counts on.
    fn is_held_back(&self) -> bool {
        let open = self.open.borrow();
        self.wanted.get().is_some_and(|wanted| open.len() >= wanted)
            && open.iter().any(|shared| shared.allowed_streams() < STREAMS_PER_CONNECTION)
    }

    async fn connect(&self, endpoint: &Endpoint) -> Result<Rc<Shared>, Error> {
        let connection = Connection::open(endpoint).await?;
        let _driver = Background::spawn(Rc::clone(&connection).drive());
        let (stream_ended, (leases, is_retired, is_used)) =
            (Rc::clone(&self.stream_ended), Default::default());
        Ok(Rc::new(Shared { connection, _driver, leases, stream_ended, is_retired, is_used }))
    }

    /// Sends the head of a request, and what can go at once of its body.
    #[inline]
    pub fn send(
        &self,
        mut lease: Lease,
        endpoint: &Endpoint,
        request: &Request<'_>,
    ) -> Result<Reply, Error> {
        let head = &mut *self.head.borrow_mut();
        head.clear();
        endpoint.write_head(request, head);
        lease.is_behind_others = lease.shared.is_used.replace(true);
        let id = lease.connection().with(|client| client.open(head, !request.body.is_empty()));
        lease.id = id.ok_or_else(|| lease.error(&Failure::Refused))?;
        let mut state = self.spare_states.borrow_mut().pop().unwrap_or_default();
        state.body_sent = lease.connection().send_body(lease.id, request.body);
        Ok(Reply { state, lease })
    }
}

impl Shared {
    fn allowed_streams(&self) -> usize {
        (self.connection.max_streams().unwrap_or(0) as usize).clamp(1, STREAMS_PER_CONNECTION)
    }
}
