//! HTTP/2: as few connections as the streams in flight need.

mod stream;
mod translate;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use bytes::Bytes;
use h2::client::{Builder, SendRequest};
pub use stream::Stream;
use tokio::{sync::Mutex, task::JoinHandle};
use translate::Translator;

use super::{Endpoint, Error, Request};
use crate::wire::MAX_HEAD_BYTES;

/// RFC 9113 asks a server to allow at least this many.
pub const STREAMS_PER_CONNECTION: usize = 100;
const STREAM_WINDOW_BYTES: u32 = 2 << 20;
const CONNECTION_WINDOW_BYTES: u32 = 16 << 20;

#[derive(Default)]
pub struct Connections {
    /// The count of each `Rc`, less one, is the number of its streams.
    open: RefCell<Vec<Rc<Connection>>>,
    opening: Mutex<()>,
    /// How many connections to spread streams over, even when fewer would do.
    pub wanted: Cell<usize>,
    translator: RefCell<Translator>,
}

pub struct Connection {
    sender: SendRequest<Bytes>,
    driver: JoinHandle<Result<(), h2::Error>>,
    retired: Cell<bool>,
    is_used: Cell<bool>,
}

impl Connections {
    /// A connection with room for a stream, and whether it is new.
    pub async fn reserve(&self, endpoint: &Endpoint) -> Result<(Rc<Connection>, bool), Error> {
        if !endpoint.reuses_connections {
            return Ok((Box::pin(Connection::open(endpoint)).await?, true));
        }
        if let Some(connection) = self.least_busy() {
            return Ok((connection, false));
        }
        let _one_at_a_time = self.opening.lock().await;
        if let Some(connection) = self.least_busy() {
            return Ok((connection, false));
        }
        let connection = Box::pin(Connection::open(endpoint)).await?;
        self.open.borrow_mut().push(Rc::clone(&connection));
        Ok((connection, true))
    }

    fn least_busy(&self) -> Option<Rc<Connection>> {
        let mut open = self.open.borrow_mut();
        open.retain(|connection| !connection.retired.get() && !connection.driver.is_finished());
        let room = if open.len() < self.wanted.get() { 1 } else { STREAMS_PER_CONNECTION };
        open.iter()
            .min_by_key(|connection| Rc::strong_count(connection))
            .filter(|connection| Rc::strong_count(connection) <= room)
            .cloned()
    }

    pub async fn send(
        &self,
        connection: Rc<Connection>,
        endpoint: &Endpoint,
        request: &Request<'_>,
    ) -> Result<Box<Stream>, Error> {
        let head = self.translator.borrow_mut().head(endpoint, request).map_err(|error| {
            Error::Unreachable(format!("cannot write the request in HTTP/2: {error}"))
        })?;
        let is_behind_others = connection.is_used.replace(true);
        let untaken = || {
            connection.retired.set(true);
            if is_behind_others { Error::Displaced } else { Error::Unsent }
        };
        // Each clone may have one stream that waits for the server to allow it.
        let sent = connection.sender.clone().send_request(head, request.body.is_empty());
        let (reply, mut body) = sent.map_err(|_| untaken())?;
        if !request.body.is_empty() {
            body.send_data(Bytes::copy_from_slice(request.body), true).map_err(|_| untaken())?;
        }
        match reply.await {
            Ok(reply) => Stream::new(reply, connection),
            Err(error) if was_refused(&error) => Err(untaken()),
            Err(error) => Err(lost(error)),
        }
    }
}

impl Connection {
    async fn open(endpoint: &Endpoint) -> Result<Rc<Self>, Error> {
        let (sender, driver) = Builder::new()
            .initial_max_send_streams(STREAMS_PER_CONNECTION)
            .initial_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .max_header_list_size(MAX_HEAD_BYTES as u32)
            .enable_push(false)
            .handshake(endpoint.connect().await?)
            .await
            .map_err(|error| Error::Unreachable(format!("the HTTP/2 handshake failed: {error}")))?;
        let (driver, retired, is_used) =
            (tokio::task::spawn_local(driver), false.into(), false.into());
        Ok(Rc::new(Self { sender, driver, retired, is_used }))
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
