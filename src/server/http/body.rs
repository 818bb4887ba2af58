//! Bodies: reading a request's within the limit, and writing nothing, JSON or a stream of events.

use std::{
    convert::Infallible,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use hyper::body::{Body as _, Frame, Incoming, SizeHint};
use tokio::{
    sync::mpsc,
    time::{Instant, Interval, MissedTickBehavior},
};

use crate::{
    protocol::classify::MAX_BODY,
    server::{message::Message, reply::Outbox},
};

const KEEP_ALIVE: Duration = Duration::from_secs(15);
const UNREAD_EVENTS: usize = 64;
const MAX_DISCARDED: usize = 16 * MAX_BODY;

pub enum Body {
    Whole(Option<Bytes>),
    Events(Box<Events>),
}

pub struct Events {
    /// Goes out before any message.
    opening: Option<Bytes>,
    messages: mpsc::Receiver<Message>,
    keep_alive: Interval,
}

/// A body past the limit comes back as filler of a size that the classifier refuses.
pub async fn read(mut body: Incoming) -> hyper::Result<Bytes> {
    let mut whole = Vec::new();
    while (whole.len() as u64).saturating_add(body.size_hint().lower()) <= MAX_BODY as u64 {
        let Some(frame) = body.frame().await else { return Ok(whole.into()) };
        let Ok(data) = frame?.into_data() else { continue };
        if whole.is_empty() && body.is_end_stream() {
            return Ok(data);
        }
        whole.extend_from_slice(&data);
    }
    // Closing on a client that is still writing would reset the connection, and lose the refusal.
    tokio::task::spawn_local(async {
        let mut rest = Limited::new(body, MAX_DISCARDED);
        while let Some(Ok(_)) = rest.frame().await {}
    });
    Ok(vec![0; MAX_BODY + 1].into())
}

pub fn empty(status: StatusCode) -> Response<Body> {
    let mut response = Response::new(Body::Whole(None));
    *response.status_mut() = status;
    response
}

pub fn json(message: Message) -> Response<Body> {
    let mut response = Response::new(Body::Whole(Some(message.json.into())));
    *response.status_mut() = message.status;
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

pub fn channel() -> (Outbox, mpsc::Receiver<Message>) {
    mpsc::channel(UNREAD_EVENTS)
}

/// A stream that ends when the last sender of `messages` is dropped.
pub fn events(opening: Option<Bytes>, messages: mpsc::Receiver<Message>) -> Response<Body> {
    let mut keep_alive = tokio::time::interval_at(Instant::now() + KEEP_ALIVE, KEEP_ALIVE);
    keep_alive.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut response =
        Response::new(Body::Events(Box::new(Events { opening, messages, keep_alive })));
    response.headers_mut().extend([
        (header::CONTENT_TYPE, HeaderValue::from_static("text/event-stream")),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-cache")),
        (HeaderName::from_static("x-accel-buffering"), HeaderValue::from_static("no")),
    ]);
    response
}

impl Events {
    fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<Bytes>> {
        if let Some(opening) = self.opening.take() {
            return Poll::Ready(Some(opening));
        }
        if let Poll::Ready(message) = self.messages.poll_recv(context) {
            let event = |message: Message| {
                [b"event: message\ndata: ", &*message.json, b"\n\n"].concat().into()
            };
            return Poll::Ready(message.map(event));
        }
        ready!(self.keep_alive.poll_tick(context));
        Poll::Ready(Some(Bytes::from_static(b": keep-alive\n\n")))
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let data = match self.get_mut() {
            Self::Whole(data) => data.take(),
            Self::Events(events) => ready!(events.poll_next(context)),
        };
        Poll::Ready(data.map(|data| Ok(Frame::data(data))))
    }

    fn is_end_stream(&self) -> bool {
        matches!(self, Self::Whole(None))
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(data) => SizeHint::with_exact(data.as_ref().map_or(0, Bytes::len) as u64),
            Self::Events(_) => SizeHint::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use http_body_util::BodyExt;

    use super::*;

    #[tokio::test]
    async fn a_quiet_stream_is_kept_alive_until_its_sender_goes() {
        let (outbox, messages) = channel();
        let mut body = events(None, messages).into_body();
        let Body::Events(events) = &mut body else { panic!("not a stream") };
        events.keep_alive.reset_immediately();
        assert_eq!(body.frame().await.unwrap().unwrap().into_data().unwrap(), ": keep-alive\n\n");
        drop(outbox);
        assert!(body.frame().await.is_none());
    }
}
