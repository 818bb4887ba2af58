//! One HTTP/2 connection: moves bytes between its socket and its state machine.

use std::{
    cell::RefCell,
    future::poll_fn,
    io,
    rc::Rc,
    task::{Context, Poll, Waker, ready},
};

use crate::{
    transport::{Endpoint, Error, Socket, tls},
    wire::http2::Client,
};

/// With this much unsent, the bodies of requests wait for the socket.
const MAX_QUEUED_BYTES: usize = 64 << 10;
/// How much of a body is queued at once.
const PIECE_BYTES: usize = 256 << 10;
/// With this much unsent, the server has stopped reading. We then take no more frames that might
/// need an answer, and send no more requests.
const MAX_UNSENT_BYTES: usize = 4 << 20;
/// After a read of this size, the streams take their data before the next read adds to it.
const LARGE_READ_BYTES: usize = 64 << 10;

pub struct Connection {
    socket: Socket,
    client: RefCell<Client>,
    /// The task that runs [`Self::drive`], which is the only one that may wait on the socket.
    driver: RefCell<Waker>,
}

impl Connection {
    pub async fn open(endpoint: &Endpoint) -> Result<Rc<Self>, Error> {
        let socket = endpoint.connect().await?;
        let client = Client::new(endpoint.url().scheme() == "https").into();
        let connection = Self { socket, client, driver: Waker::noop().clone().into() };
        connection.with(|_| ());
        // A connection for one request need not know how many the server allows.
        while endpoint.reuses_connections && connection.client.borrow().max_streams().is_none() {
            poll_fn(|context| connection.poll_read(context))
                .await
                .map_err(|why| Error::Unreachable(format!("the HTTP/2 handshake failed: {why}")))?;
        }
        Ok(Rc::new(connection))
    }

    /// Takes a step on the state machine, and queues what it has to send.
    #[inline]
    pub fn with<T>(&self, step: impl FnOnce(&mut Client) -> T) -> T {
        let client = &mut *self.client.borrow_mut();
        let outcome = step(client);
        if !client.output.is_empty() {
            self.socket.write(|queued| match queued.is_empty() {
                true => std::mem::swap(queued, &mut client.output),
                false => queued.append(&mut client.output),
            });
        }
        outcome
    }

    /// How many streams it may carry, or `None` if it takes no more requests.
    #[inline]
    pub fn max_streams(&self) -> Option<u32> {
        let client = self.client.borrow();
        client.max_streams().filter(|_| client.takes_requests() && !self.is_clogged())
    }

    fn is_clogged(&self) -> bool {
        self.socket.unsent() > MAX_UNSENT_BYTES
    }

    /// Sends what it can of `rest`, and returns how much. The stream is woken when more can go.
    #[inline]
    pub fn send_body(&self, id: u32, rest: &[u8]) -> usize {
        let mut sent = 0;
        while sent < rest.len() && self.has_room() {
            match self.with(|client| client.send_body(id, &rest[sent..], PIECE_BYTES)) {
                0 => break,
                count => sent += count,
            }
        }
        sent
    }

    #[inline]
    fn has_room(&self) -> bool {
        self.socket.unsent() < MAX_QUEUED_BYTES
            || self.socket.poll_drain(&mut Context::from_waker(&self.driver.borrow())).is_ready()
    }

    /// Reads until the connection ends.
    pub async fn drive(self: Rc<Self>) {
        while let Ok(bytes) = poll_fn(|context| self.poll_read(context)).await {
            if bytes >= LARGE_READ_BYTES {
                tokio::task::yield_now().await;
            }
        }
    }

    fn poll_read(&self, context: &mut Context<'_>) -> Poll<Result<usize, String>> {
        self.driver.borrow_mut().clone_from(context.waker());
        // Since the last time, the socket may have drained, or a window may have grown.
        if self.has_room() {
            self.client.borrow().wake_senders();
        } else if self.is_clogged() {
            return Poll::Pending;
        }
        self.with(|client| {
            let read = self.socket.poll_read(context, |input, read_at| {
                let mut rest = input;
                let received = client.receive(&mut rest, read_at);
                (input.len() - rest.len(), received.map(|()| input.len()))
            });
            let why = match ready!(read) {
                Ok(Some(received)) => return Poll::Ready(received),
                // Many servers close without TLS's farewell.
                Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
                    let remedy = tls::remedy(&error).unwrap_or_default();
                    format!("the connection failed: {error}{remedy}")
                }
                _ => "the server closed the connection".to_owned(),
            };
            client.end(&why);
            Poll::Ready(Err(why))
        })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.with(|client| client.end("the connection is no longer needed"));
    }
}
