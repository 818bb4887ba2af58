//! A reply over HTTP/2.

use std::{
    task::{Context, Poll, ready},
    time::Instant,
};

use super::Lease;
use crate::{
    transport::{Error, budget::Claim},
    wire::{self, Body, Head, http2::Failure},
};

pub struct Reply {
    pub state: Box<State>,
    pub(super) lease: Lease,
}

/// Passed from one reply to the next, as growing its buffers anew costs more than filling them.
#[derive(Default)]
pub struct State {
    pub head: Head,
    pub body: Body,
    /// When the first and the latest bytes of the reply were read.
    pub read_between: Option<(Instant, Instant)>,
    pub(super) claim: Claim,
    /// How much has been sent of the request's body, or after the reply's head of `late_body`.
    pub(super) body_sent: usize,
    /// A copy of what was left of the request's body when the reply began.
    late_body: Vec<u8>,
}

impl Reply {
    /// Waits for the head of the reply, and sends the rest of the request's `body` meanwhile.
    #[inline]
    pub fn poll_head(&mut self, context: &mut Context<'_>, body: &[u8]) -> Poll<Result<(), Error>> {
        let (state, id, connection) = (&mut *self.state, self.lease.id, self.lease.connection());
        state.body_sent += connection.send_body(id, &body[state.body_sent..]);
        ready!(connection.with(|client| {
            let stream = client.stream(id);
            if stream.has_head {
                std::mem::swap(&mut state.head, &mut stream.head);
                state.read_between = stream.read_between;
                return Poll::Ready(Ok(()));
            }
            if let Some(Err(failure)) = &stream.end {
                return Poll::Ready(Err(self.lease.error(failure)));
            }
            stream.waker.clone_from(context.waker());
            Poll::Pending
        }))?;
        state.late_body = body[std::mem::take(&mut state.body_sent)..].to_vec();
        Poll::Ready(Ok(state.body.restart(&state.head)?))
    }

    /// Moves the body to its next message. `false` is the end of the reply.
    #[inline]
    pub fn poll_advance(&mut self, context: &mut Context<'_>) -> Poll<Result<bool, Error>> {
        while !self.state.body.advance()? {
            if self.state.body.has_ended() {
                return Poll::Ready(Ok(false));
            }
            ready!(self.state.claim.poll_turn(context));
            if !self.state.body.is_inflating() {
                ready!(self.poll_read(context))?;
            }
            self.state.body.inflate()?;
            self.state.claim.cover(self.state.body.buffered())?;
        }
        Poll::Ready(Ok(true))
    }

    #[inline]
    fn poll_read(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let (state, id, connection) = (&mut *self.state, self.lease.id, self.lease.connection());
        state.body_sent += connection.send_body(id, &state.late_body[state.body_sent..]);
        connection.with(|client| {
            let (pushed, stream) = client.read(id, |data| state.body.push(data));
            state.read_between = stream.read_between;
            match (pushed.transpose()?, &stream.end) {
                (_, Some(Ok(()))) => state.body.end(),
                // The messages that came before a failure are read first.
                (Some(()), _) => {}
                (None, Some(Err(failure))) => return Poll::Ready(Err(self.lease.error(failure))),
                (None, None) => {
                    stream.waker.clone_from(context.waker());
                    return Poll::Pending;
                }
            }
            Poll::Ready(Ok(()))
        })
    }
}

impl Lease {
    #[cold]
    pub(super) fn error(&self, failure: &Failure) -> Error {
        match failure {
            Failure::Refused => {
                self.shared.is_retired.set(true);
                if self.is_behind_others { Error::Displaced } else { Error::Unsent }
            }
            Failure::HeadTooLarge => wire::Error::HeadTooLarge.into(),
            Failure::Lost(why) => Error::Lost(format!("the HTTP/2 stream failed: {why}")),
        }
    }
}
