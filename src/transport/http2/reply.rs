//! A reply over HTTP/2.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use h2::{RecvStream, client::ResponseFuture};

use super::{Lease, lost, was_refused};
use crate::{
    transport::{Error, budget::Claim},
    wire::{Body, Head},
};

pub struct Reply {
    pub buffers: Box<Buffers>,
    pub(super) head: ResponseFuture,
    pub(super) frames: Option<RecvStream>,
    pub(super) lease: Lease,
    pub(super) is_behind_others: bool,
}

/// Passed from one reply to the next, as growing them anew costs more than filling them.
#[derive(Default)]
pub struct Buffers {
    pub head: Head,
    pub body: Body,
    pub(super) claim: Claim,
}

impl Reply {
    pub fn poll_head(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let reply = ready!(Pin::new(&mut self.head).poll(context)).map_err(|error| {
            if was_refused(&error) {
                self.lease.untaken(self.is_behind_others)
            } else {
                lost(error)
            }
        })?;
        let ((parts, frames), Buffers { head, body, .. }) =
            (reply.into_parts(), &mut *self.buffers);
        head.restart(parts.status.as_u16());
        for (name, value) in &parts.headers {
            head.push(name.as_str(), value.as_bytes());
        }
        self.frames = Some(frames);
        Poll::Ready(Ok(body.restart(head)?))
    }

    /// Moves the body to its next message. `false` is the end of the reply.
    pub fn poll_advance(&mut self, context: &mut Context<'_>) -> Poll<Result<bool, Error>> {
        let Buffers { body, claim, .. } = &mut *self.buffers;
        let frames = self.frames.as_mut().expect("the head has come");
        while !body.advance()? {
            if body.has_ended() {
                return Poll::Ready(Ok(false));
            }
            ready!(claim.poll_turn(context));
            if !body.is_inflating() {
                match ready!(frames.poll_data(context)) {
                    Some(Ok(data)) => {
                        frames.flow_control().release_capacity(data.len()).map_err(lost)?;
                        body.push(&data)?;
                    }
                    // A server that answers before it has read the request may stop it with NO_ERROR.
                    Some(Err(error))
                        if !error.is_reset() || error.reason() != Some(h2::Reason::NO_ERROR) =>
                    {
                        return Poll::Ready(Err(lost(error)));
                    }
                    _ => body.end(),
                }
            }
            body.inflate()?;
            claim.cover(body.buffered())?;
        }
        Poll::Ready(Ok(true))
    }
}
