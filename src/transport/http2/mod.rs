//! HTTP/2: as few connections as the streams in flight need.

mod reply;
mod translate;

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    pin::Pin,
    rc::Rc,
    task::Poll,
};

use bytes::Bytes;
use h2::client::{Builder, SendRequest};
use reply::Buffers;
pub use reply::Reply;
use tokio::{
    sync::{Mutex, Notify},
    task::JoinHandle,
};
use translate::Translator;

use super::{Endpoint, Error, Request};
use crate::wire::MAX_HEAD_BYTES;

/// RFC 9113 asks a server to allow at least this many.
pub const STREAMS_PER_CONNECTION: usize = 100;
/// The limit on streams until the server's settings come, which cannot name this one.
const UNHEARD: usize = usize::MAX - 1;
const STREAM_WINDOW_BYTES: u32 = 2 << 20;
const CONNECTION_WINDOW_BYTES: u32 = 16 << 20;

#[derive(Default)]
pub struct Connections {
    open: RefCell<Vec<Rc<Connection>>>,
    /// Held while a connection is opened, or a stream is awaited.
    line: Mutex<()>,
    stream_ended: Rc<Notify>,
    /// How many connections to spread streams over, if the user has said.
    pub wanted: Cell<Option<usize>>,
    translator: RefCell<Translator>,
    #[expect(clippy::vec_box, reason = "they move in and out on every request")]
    spare_buffers: RefCell<Vec<Box<Buffers>>>,
}

struct Connection {
    sender: SendRequest<Bytes>,
    driver: JoinHandle<Result<(), h2::Error>>,
    streams: Cell<usize>,
    stream_ended: Rc<Notify>,
    retired: Cell<bool>,
    is_used: Cell<bool>,
}

/// One of the streams that a connection allows. Past those, h2 would queue requests that we count as sent.
pub struct Lease(Rc<Connection>);

impl Lease {
    fn on(connection: Rc<Connection>) -> Self {
        connection.streams.update(|streams| streams + 1);
        Self(connection)
    }

    /// The error for a request that the server has not taken. Its connection gets no more.
    fn untaken(&self, is_behind_others: bool) -> Error {
        self.0.retired.set(true);
        if is_behind_others { Error::Displaced } else { Error::Unsent }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.streams.update(|streams| streams - 1);
        self.0.stream_ended.notify_one();
    }
}

impl Connections {
    /// Room for a stream, and whether its connection is new.
    pub async fn reserve(&self, endpoint: &Endpoint) -> Result<(Lease, bool), Error> {
        if !endpoint.reuses_connections {
            return Ok((Lease::on(Box::pin(self.connect(endpoint)).await?), true));
        }
        // Where there may be a wait for streams, nobody goes ahead of the line.
        if let Some(lease) = self.wanted.get().is_none().then(|| self.least_busy()).flatten() {
            return Ok((lease, false));
        }
        let _first = self.line.lock().await;
        loop {
            match self.least_busy() {
                Some(lease) => return Ok((lease, false)),
                None if self.is_held_back() => self.stream_ended.notified().await,
                None => break,
            }
        }
        let connection = Box::pin(self.connect(endpoint)).await?;
        self.open.borrow_mut().push(Rc::clone(&connection));
        Ok((Lease::on(connection), true))
    }

    pub fn recycle(&self, Reply { buffers, .. }: Reply) {
        if !buffers.claim.is_wanted_back() {
            self.spare_buffers.borrow_mut().push(buffers);
        }
    }

    fn least_busy(&self) -> Option<Lease> {
        let mut open = self.open.borrow_mut();
        open.retain(|connection| !connection.retired.get() && !connection.driver.is_finished());
        let wants_more = self.wanted.get().is_some_and(|wanted| open.len() < wanted);
        let least = open.iter().min_by_key(|connection| connection.streams.get())?;
        let room = if wants_more { 1 } else { least.allowed_streams() };
        (least.streams.get() < room).then(|| Lease::on(Rc::clone(least)))
    }

    /// Whether the user allows no more connections, and the server fewer streams than the load counts on.
    fn is_held_back(&self) -> bool {
        let open = self.open.borrow();
        self.wanted.get().is_some_and(|wanted| open.len() >= wanted)
            && open.iter().any(|connection| connection.allowed_streams() < STREAMS_PER_CONNECTION)
    }

    async fn connect(&self, endpoint: &Endpoint) -> Result<Rc<Connection>, Error> {
        let failed = |error| Error::Unreachable(format!("the HTTP/2 handshake failed: {error}"));
        let (sender, mut driver) = Builder::new()
            .initial_max_send_streams(UNHEARD)
            .initial_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .max_header_list_size(MAX_HEAD_BYTES as u32)
            .enable_push(false)
            .handshake(endpoint.connect().await?)
            .await
            .map_err(failed)?;
        let hears_settings = poll_fn(|context| match Pin::new(&mut driver).poll(context) {
            Poll::Ready(ended) => Poll::Ready(ended),
            Poll::Pending if driver.max_concurrent_send_streams() == UNHEARD => Poll::Pending,
            Poll::Pending => Poll::Ready(Ok(())),
        });
        if endpoint.reuses_connections {
            hears_settings.await.map_err(failed)?;
        }
        let driver = tokio::task::spawn_local(driver);
        let (stream_ended, (streams, retired, is_used)) =
            (Rc::clone(&self.stream_ended), Default::default());
        Ok(Rc::new(Connection { sender, driver, streams, stream_ended, retired, is_used }))
    }

    pub fn send(
        &self,
        lease: Lease,
        endpoint: &Endpoint,
        request: &Request<'_>,
    ) -> Result<Box<Reply>, Error> {
        let head = self.translator.borrow_mut().head(endpoint, request).map_err(|error| {
            Error::Unreachable(format!("cannot write the request in HTTP/2: {error}"))
        })?;
        let is_behind_others = lease.0.is_used.replace(true);
        let untaken = |_| lease.untaken(is_behind_others);
        let sent = lease.0.sender.clone().send_request(head, request.body.is_empty());
        let (head, mut body) = sent.map_err(untaken)?;
        if !request.body.is_empty() {
            body.send_data(Bytes::copy_from_slice(request.body), true).map_err(untaken)?;
        }
        let buffers = self.spare_buffers.borrow_mut().pop().unwrap_or_default();
        Ok(Box::new(Reply { buffers, head, frames: None, lease, is_behind_others }))
    }
}

impl Connection {
    fn allowed_streams(&self) -> usize {
        self.sender.current_max_send_streams().clamp(1, STREAMS_PER_CONNECTION)
    }
}

/// RFC 9113 promises that a stream refused, or left out by a graceful GOAWAY, was not processed.
fn was_refused(error: &h2::Error) -> bool {
    let refusal =
        if error.is_go_away() { h2::Reason::NO_ERROR } else { h2::Reason::REFUSED_STREAM };
    error.is_remote() && error.reason() == Some(refusal)
}

fn lost(error: h2::Error) -> Error {
    Error::Lost(format!("the HTTP/2 stream failed: {error}"))
}
