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
    /// An HTTP+SSE post that has yet to be accepted. Its reply may overtake the acceptance.
    Posted(Box<(Response, Waiter)>),
    /// The request could not be written.
    Failed(Error),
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

    /// Writes a request. [`Incoming::poll_head`] comes next, and tells of any failure.
    #[inline]
    pub fn send(&self, reservation: Reservation, id: u64, request: &Request<'_>) -> Incoming {
        match (self, reservation.0) {
            (Self::Http(http), Some(slot)) => {
                http.send(slot, request).map_or_else(Incoming::Failed, Incoming::Http)
            }
            (Self::Sse(sse), Some(slot)) => {
                let post = sse.http.send(slot, &Request { path: Some(&sse.path), ..*request });
                post.map_or_else(Incoming::Failed, |post| {
                    Incoming::Posted(Box::new((post, sse.channel.expect(id))))
                })
            }
            (Self::Stdio(process), _) => {
                process.write_line(request.body);
                Incoming::Channel(process.channel().expect(id))
            }
            (_, None) => unreachable!("an HTTP link reserves a connection"),
        }
    }

    /// What a head may call for: a newer token, or on HTTP+SSE the move to the shared stream.
    /// On a request's last attempt a 401 stands, so that it is the error that the user sees.
    pub async fn follow_up(
        &self,
        incoming: &mut Incoming,
        sent: Instant,
        is_last_attempt: bool,
    ) -> Result<(), Error> {
        let (http, response, waiter) =
            match (self.http(), std::mem::replace(incoming, Incoming::Failed(Error::Unsent))) {
                (Some(http), Incoming::Http(response)) => (http, response, None),
                (Some(http), Incoming::Posted(posted)) => (http, posted.0, Some(posted.1)),
                _ => unreachable!("only HTTP has a head"),
            };
        let response = match is_last_attempt {
            true => response,
            false => http.unless_token_renewed(response, sent).await?,
        };
        *incoming = match waiter.filter(|_| response.head().is_success()) {
            Some(waiter) => {
                http.drain(response).await;
                Incoming::Channel(waiter)
            }
            None => Incoming::Http(response),
        };
        Ok(())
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

impl Incoming {
    /// `body` is that of the request, which may still have to be sent.
    #[inline]
    pub fn poll_head(&mut self, context: &mut Context<'_>, body: &[u8]) -> Poll<Result<(), Error>> {
        match self {
            Self::Http(response) => response.poll_head(context, body),
            Self::Posted(posted) => posted.0.poll_head(context, body),
            Self::Channel(_) => Poll::Ready(Ok(())),
            Self::Failed(error) => Poll::Ready(Err(error.clone())),
        }
    }

    /// Whether [`Link::follow_up`] has to come before the messages are read.
    #[inline]
    pub fn needs_follow_up(&self) -> bool {
        matches!(self, Self::Posted(_)) || self.head().is_some_and(|head| head.status == 401)
    }

    /// Moves to the next message. `false` is the end.
    #[inline]
    pub fn poll_advance(&mut self, context: &mut Context<'_>) -> Poll<Result<bool, Error>> {
        match self {
            Self::Http(response) => response.poll_advance(context),
            Self::Channel(waiter) => waiter.poll_advance(context),
            Self::Posted(_) | Self::Failed(_) => Poll::Ready(Ok(false)),
        }
    }

    #[inline]
    pub fn message(&self) -> &[u8] {
        match self {
            Self::Http(response) => response.body().message(),
            Self::Channel(waiter) => waiter.message(),
            Self::Posted(_) | Self::Failed(_) => &[],
        }
    }

    /// When the current message was read.
    #[inline]
    pub fn arrived(&self) -> Instant {
        match self {
            Self::Channel(waiter) if let Some(arrived) = waiter.arrived() => arrived,
            Self::Http(response) if let Some((_, latest)) = response.read_between() => latest,
            _ => Instant::now(),
        }
    }

    pub fn response(&self) -> Option<&Response> {
        match self {
            Self::Http(response) => Some(response),
            _ => None,
        }
    }

    pub fn head(&self) -> Option<&Head> {
        self.response().map(Response::head)
    }
}
