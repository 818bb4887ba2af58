//! Requests to one endpoint, in either version of HTTP.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    rc::Rc,
    sync::Arc,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use super::{Endpoint, Error, Request, http1, http2, pool::Pool};
use crate::wire::{Body, Head};

/// How long the end of a stream is awaited after its last message, to keep the connection.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(100);
/// A server that leaves this many streams open in a row gets only a moment from then on.
const LINGERING_STREAK: u32 = 3;
const MOMENT: Duration = Duration::from_millis(1);
/// How often a request that no server took is offered on another connection.
pub(super) const MAX_ATTEMPTS: u32 = 4;

pub struct Http {
    endpoint: Arc<Endpoint>,
    idle: RefCell<Pool>,
    multiplexed: http2::Connections,
    opened: Cell<u64>,
    lingering: Cell<u32>,
}

/// A connection that is ready for a request.
pub enum Slot {
    One(Box<http1::Connection>),
    Two(http2::Lease),
}

/// The reply to a request. Dropping it before its end closes the stream, which cancels the request.
pub enum Response {
    One(Box<http1::Connection>),
    Two(http2::Reply),
}

impl Http {
    pub fn new(endpoint: Arc<Endpoint>) -> Rc<Self> {
        let (idle, multiplexed, opened, lingering) = Default::default();
        Rc::new(Self { endpoint, idle, multiplexed, opened, lingering })
    }

    pub fn endpoint(&self) -> &Arc<Endpoint> {
        &self.endpoint
    }

    /// The number of connections opened since the last time that this was asked.
    pub fn take_opened(&self) -> u64 {
        self.opened.take()
    }

    /// Forgets idle connections, and spreads HTTP/2 streams over this many from now on.
    pub fn restart(&self, http2_connections: Option<usize>) {
        self.idle.take();
        self.multiplexed.wanted.set(http2_connections);
    }

    /// An idle connection or a free stream: the common case, which needs no waiting.
    #[inline]
    pub fn reserve_idle(&self, now: Instant) -> Option<Slot> {
        if self.endpoint.http2 {
            return self.multiplexed.reserve_now().map(Slot::Two);
        }
        self.idle.borrow_mut().take(now).map(Slot::One)
    }

    pub async fn reserve(&self) -> Result<Slot, Error> {
        if let Some(slot) = self.reserve_idle(Instant::now()) {
            return Ok(slot);
        }
        let (slot, is_new) = if self.endpoint.http2 {
            self.multiplexed
                .reserve(&self.endpoint)
                .await
                .map(|(lease, is_new)| (Slot::Two(lease), is_new))?
        } else {
            (Slot::One(Box::pin(http1::Connection::open(&self.endpoint)).await?), true)
        };
        self.opened.update(|opened| opened + u64::from(is_new));
        Ok(slot)
    }

    /// Gives back a slot that was not used.
    pub fn release(&self, slot: Slot) {
        if let (Slot::One(connection), true) = (slot, self.endpoint.reuses_connections) {
            self.idle.borrow_mut().put(connection, Instant::now());
        }
    }

    /// Writes a request. [`Response::poll_head`] comes next.
    #[inline]
    pub(super) fn send(&self, slot: Slot, request: &Request<'_>) -> Result<Response, Error> {
        match slot {
            Slot::One(mut connection) => {
                connection.send(|output| self.endpoint.write_head(request, output), request.body);
                Ok(Response::One(connection))
            }
            Slot::Two(lease) => {
                self.multiplexed.send(lease, &self.endpoint, request).map(Response::Two)
            }
        }
    }

    /// A 401 promises that nothing was done, so with a newer token the request counts as unsent.
    pub(super) async fn unless_token_renewed(
        &self,
        response: Response,
        sent: Instant,
    ) -> Result<Response, Error> {
        if let (Some(bearer), 401) = (&self.endpoint.bearer, response.head().status)
            && Box::pin(bearer.renew(sent)).await
        {
            self.drain(response).await;
            return Err(Error::Unsent);
        }
        Ok(response)
    }

    /// Reserves and sends, for requests that are not measured.
    pub async fn fetch(&self, request: &Request<'_>) -> Result<Response, Error> {
        let mut refusals = 0;
        let attempt = async |is_last| {
            let slot = self.reserve().await?;
            let (sent, mut response) = (Instant::now(), self.send(slot, request)?);
            poll_fn(|context| response.poll_head(context, request.body)).await?;
            // The last 401 is the answer, since no further try could use a new token.
            if is_last { Ok(response) } else { self.unless_token_renewed(response, sent).await }
        };
        while refusals < MAX_ATTEMPTS {
            match attempt(refusals + 1 == MAX_ATTEMPTS).await {
                Err(Error::Unsent) => refusals += 1,
                Err(Error::Displaced) => {}
                outcome => return outcome,
            }
        }
        Err(Error::Unsent)
    }

    /// Keeps the connection of a reply that has ended, and hands back one that has not, for [`Self::drain`].
    #[inline]
    pub fn recycle(&self, response: Response, now: Instant) -> Option<Response> {
        if !response.body().has_ended() {
            return Some(response);
        }
        match response {
            Response::One(mut connection) => {
                if self.endpoint.reuses_connections && connection.is_reusable() {
                    self.idle.borrow_mut().put(connection, now);
                }
            }
            Response::Two(reply) => self.multiplexed.recycle(reply),
        }
        None
    }

    /// Waits a little for the end of a reply whose last message has been read, and keeps its connection.
    pub async fn drain(&self, mut response: Response) {
        let time_limit =
            if self.lingering.get() < LINGERING_STREAK { DRAIN_TIMEOUT } else { MOMENT };
        let to_the_end = async { while let Ok(true) = response.advance().await {} };
        let in_time = tokio::time::timeout(time_limit, to_the_end).await.is_ok();
        self.lingering.update(|streak| if in_time { 0 } else { streak.saturating_add(1) });
        self.recycle(response, Instant::now());
    }
}

impl Response {
    /// Waits for the head. `body` is that of the request, which may still have to be sent.
    #[inline]
    pub(super) fn poll_head(
        &mut self,
        context: &mut Context<'_>,
        body: &[u8],
    ) -> Poll<Result<(), Error>> {
        match self {
            Self::One(connection) => connection.poll_head(context, body),
            Self::Two(reply) => reply.poll_head(context, body),
        }
    }

    pub fn head(&self) -> &Head {
        match self {
            Self::One(connection) => connection.head(),
            Self::Two(reply) => &reply.state.head,
        }
    }

    pub fn body(&self) -> &Body {
        match self {
            Self::One(connection) => connection.body(),
            Self::Two(reply) => &reply.state.body,
        }
    }

    /// Moves the body to its next message. `false` is the end of the reply.
    pub async fn advance(&mut self) -> Result<bool, Error> {
        poll_fn(|context| self.poll_advance(context)).await
    }

    #[inline]
    pub(super) fn poll_advance(&mut self, context: &mut Context<'_>) -> Poll<Result<bool, Error>> {
        match self {
            Self::One(connection) => connection.poll_advance(context),
            Self::Two(reply) => reply.poll_advance(context),
        }
    }

    /// When the first and the latest bytes of the reply were read.
    #[inline]
    pub fn read_between(&self) -> Option<(Instant, Instant)> {
        match self {
            Self::One(connection) => connection.read_between(),
            Self::Two(reply) => reply.state.read_between,
        }
    }
}
