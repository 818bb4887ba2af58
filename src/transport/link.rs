//! The three ways to reach a server, behind one pair of steps: reserve, then send.

use std::{
    rc::Rc,
    task::{Context, Poll},
    time::Instant,
};

use super::{
    Channel, Error, Http, Process, Request, Response, SseLink, channel::Waiter, http::Slot,
};
use crate::wire::Head;

pub enum Link {
    Http(Rc<Http>),
    Sse(SseLink),
    Stdio(Process),
}

/// Proof that a request can be written now: a connection, or room in a pipe.
pub struct Reservation(Option<Slot>);

/// The messages that answer one request.
pub enum Incoming {
    Http(Response),
    Channel(Waiter),
}

impl Link {
    /// How often a request that no server took is offered again.
    pub const MAX_ATTEMPTS: u32 = super::http::MAX_ATTEMPTS;

    pub fn http(&self) -> Option<&Rc<Http>> {
        match self {
            Self::Http(http) | Self::Sse(SseLink { http, .. }) => Some(http),
            Self::Stdio(_) => None,
        }
    }

    pub fn process(&self) -> Option<&Process> {
        if let Self::Stdio(process) = self { Some(process) } else { None }
    }

    pub fn channel(&self) -> Option<&Rc<Channel>> {
        match self {
            Self::Http(_) => None,
            Self::Sse(sse) => Some(&sse.channel),
            Self::Stdio(process) => Some(process.channel()),
        }
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        match self {
            Self::Http(_) => true,
            Self::Sse(sse) => sse.channel.is_open(),
            Self::Stdio(process) => process.is_open(),
        }
    }

    /// A reservation that takes no waiting, if there is one.
    #[inline]
    pub fn reserve_now(&self, now: Instant) -> Option<Reservation> {
        match self {
            Self::Http(http) | Self::Sse(SseLink { http, .. }) => {
                http.reserve_idle(now).map(|slot| Reservation(Some(slot)))
            }
            Self::Stdio(process) => process.has_room().then_some(Reservation(None)),
        }
    }

    pub async fn reserve(&self) -> Result<Reservation, Error> {
        match self {
            Self::Http(http) | Self::Sse(SseLink { http, .. }) => {
                http.reserve().await.map(|slot| Reservation(Some(slot)))
            }
            Self::Stdio(process) => {
                process.room().await;
                Ok(Reservation(None))
            }
        }
    }

    #[inline]
    pub async fn send(
        &self,
        reservation: Reservation,
        id: u64,
        request: &Request<'_>,
    ) -> Result<Incoming, Error> {
        match (self, reservation.0) {
            (Self::Http(http), Some(slot)) => http.send(slot, request).await.map(Incoming::Http),
            (Self::Sse(sse), Some(slot)) => Box::pin(post_and_expect(sse, slot, id, request)).await,
            (Self::Stdio(process), _) => {
                process.write_line(request.body);
                Ok(Incoming::Channel(process.channel().expect(id)))
            }
            (_, None) => unreachable!("an HTTP link reserves a connection"),
        }
    }

    /// Sends a message that gets no reply, and returns the status if HTTP refuses it.
    pub async fn tell(&self, request: &Request<'_>) -> Result<Option<u16>, Error> {
        let (http, path) = match self {
            Self::Http(http) => (http, None),
            Self::Sse(sse) => (&sse.http, Some(&*sse.path)),
            Self::Stdio(process) => {
                process.room().await;
                process.write_line(request.body);
                return Ok(None);
            }
        };
        let response = http.fetch(&Request { path, ..*request }).await?;
        let refusal = (!response.head().is_success()).then_some(response.head().status);
        http.drain(response).await;
        Ok(refusal)
    }
}

async fn post_and_expect(
    sse: &SseLink,
    slot: Slot,
    id: u64,
    request: &Request<'_>,
) -> Result<Incoming, Error> {
    // The reply may overtake the acceptance of the post.
    let waiter = sse.channel.expect(id);
    let response = sse.http.send(slot, &Request { path: Some(&sse.path), ..*request }).await?;
    if !response.head().is_success() {
        return Ok(Incoming::Http(response));
    }
    sse.http.drain(response).await;
    Ok(Incoming::Channel(waiter))
}

impl Incoming {
    /// Moves to the next message. `false` is the end.
    #[inline]
    pub fn poll_advance(&mut self, context: &mut Context<'_>) -> Poll<Result<bool, Error>> {
        match self {
            Self::Http(response) => response.poll_advance(context),
            Self::Channel(waiter) => waiter.poll_advance(context),
        }
    }

    #[inline]
    pub fn message(&self) -> &[u8] {
        match self {
            Self::Http(response) => response.body().message(),
            Self::Channel(waiter) => waiter.message(),
        }
    }

    /// When the current message arrived. Ask at once: HTTP reads the clock here.
    #[inline]
    pub fn arrived(&self) -> Instant {
        match self {
            Self::Channel(waiter) if let Some(arrived) = waiter.arrived() => arrived,
            _ => Instant::now(),
        }
    }

    pub fn response(&self) -> Option<&Response> {
        match self {
            Self::Http(response) => Some(response),
            Self::Channel(_) => None,
        }
    }

    pub fn head(&self) -> Option<&Head> {
        self.response().map(Response::head)
    }
}
