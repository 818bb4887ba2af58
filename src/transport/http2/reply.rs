//! A reply over HTTP/2.

use std::task::{Context, Poll, ready};

use h2::RecvStream;

use super::{Lease, lost};
use crate::{
    transport::{Error, budget::Claim},
    wire::{Body, Head},
};

pub struct Reply {
    pub head: Head,
    pub body: Body,
    frames: RecvStream,
    claim: Claim,
    _lease: Lease,
}

impl Reply {
    pub(super) fn new(reply: http::Response<RecvStream>, lease: Lease) -> Result<Box<Self>, Error> {
        let (parts, frames) = reply.into_parts();
        let (head, body, claim) = Default::default();
        let mut stream = Box::new(Self { head, body, frames, claim, _lease: lease });
        stream.head.restart(parts.status.as_u16());
        for (name, value) in &parts.headers {
            stream.head.push(name.as_str(), value.as_bytes());
        }
        stream.body.restart(&stream.head)?;
        Ok(stream)
    }

    /// Moves the body to its next message. `false` is the end of the reply.
    pub fn poll_advance(&mut self, context: &mut Context<'_>) -> Poll<Result<bool, Error>> {
        while !self.body.advance()? {
            if self.body.has_ended() {
                return Poll::Ready(Ok(false));
            }
            ready!(self.claim.poll_turn(context));
            match ready!(self.frames.poll_data(context)) {
                Some(Ok(data)) => {
                    self.frames.flow_control().release_capacity(data.len()).map_err(lost)?;
                    self.body.push(&data)?;
                }
                // A server that answers before it has read the request may stop it with NO_ERROR.
                Some(Err(error))
                    if !error.is_reset() || error.reason() != Some(h2::Reason::NO_ERROR) =>
                {
                    return Poll::Ready(Err(lost(error)));
                }
                _ => self.body.end(),
            }
            self.claim.cover(self.body.buffered())?;
        }
        Poll::Ready(Ok(true))
    }
}
