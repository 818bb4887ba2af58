//! A reply over HTTP/2.

use std::task::{Context, Poll, ready};

use h2::RecvStream;

use super::{Lease, lost};
use crate::{
    transport::{Error, budget::Claim},
    wire::{Body, Head},
};

pub struct Reply {
    pub buffers: Box<Buffers>,
    frames: RecvStream,
    _lease: Lease,
}

/// Passed from one reply to the next, as growing them anew costs more than filling them.
#[derive(Default)]
pub struct Buffers {
    pub head: Head,
    pub body: Body,
    pub(super) claim: Claim,
}

impl Reply {
    pub(super) fn new(
        reply: http::Response<RecvStream>,
        mut buffers: Box<Buffers>,
        lease: Lease,
    ) -> Result<Box<Self>, Error> {
        let (parts, frames) = reply.into_parts();
        buffers.head.restart(parts.status.as_u16());
        for (name, value) in &parts.headers {
            buffers.head.push(name.as_str(), value.as_bytes());
        }
        buffers.body.restart(&buffers.head)?;
        Ok(Box::new(Self { buffers, frames, _lease: lease }))
    }

    /// Moves the body to its next message. `false` is the end of the reply.
    pub fn poll_advance(&mut self, context: &mut Context<'_>) -> Poll<Result<bool, Error>> {
        let Buffers { body, claim, .. } = &mut *self.buffers;
        while !body.advance()? {
            if body.has_ended() {
                return Poll::Ready(Ok(false));
            }
            ready!(claim.poll_turn(context));
            if !body.is_inflating() {
                match ready!(self.frames.poll_data(context)) {
                    Some(Ok(data)) => {
                        self.frames.flow_control().release_capacity(data.len()).map_err(lost)?;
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
