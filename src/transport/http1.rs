//! One HTTP/1.1 connection. It sends whatever bytes it is given, so the fuzzer uses it too.

use std::{
    future::poll_fn,
    io,
    task::{Context, Poll, ready},
    time::Instant,
};

use super::{Endpoint, Error, Socket, budget::Claim, tls};
use crate::wire::{self, Body, Head, Part, ReplyParser};

/// Copying a larger body behind its head costs more than a second write.
const MAX_JOINED_BYTES: usize = 64 << 10;

pub struct Connection {
    socket: Socket,
    reply: Reply,
    claim: Claim,
    is_closed: bool,
    /// How much of the request's body the socket has been given.
    body_sent: usize,
}

/// The reply that is being read. Its buffers serve the next one too.
#[derive(Default)]
struct Reply {
    parser: ReplyParser,
    body: Body,
    has_head: bool,
    /// When its first and its latest bytes were read.
    read_between: Option<(Instant, Instant)>,
}

impl Connection {
    pub async fn open(endpoint: &Endpoint) -> Result<Box<Self>, Error> {
        let (reply, claim) = Default::default();
        Ok(Box::new(Self {
            socket: endpoint.connect().await?,
            reply,
            claim,
            is_closed: false,
            body_sent: 0,
        }))
    }

    /// Sends the head that `write_head` appends, and `body`. A large body is left to [`Self::poll_head`].
    #[inline]
    pub(super) fn send(&mut self, write_head: impl FnOnce(&mut Vec<u8>), body: &[u8]) {
        (self.reply.has_head, self.reply.read_between) = (false, None);
        self.body_sent = if body.len() > MAX_JOINED_BYTES { 0 } else { body.len() };
        self.socket.begin_message();
        self.socket.write(|output| {
            write_head(output);
            output.extend_from_slice(&body[..self.body_sent]);
        });
    }

    /// Sends whatever `write` appends, and waits for the head of the reply.
    pub async fn exchange(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Result<(), Error> {
        self.send(write, &[]);
        poll_fn(|context| self.poll_head(context, &[])).await
    }

    /// Waits for the head of the reply. It sends the rest of `body` meanwhile and not before, as a
    /// server may answer early and stop reading.
    #[inline]
    pub(super) fn poll_head(
        &mut self,
        context: &mut Context<'_>,
        body: &[u8],
    ) -> Poll<Result<(), Error>> {
        while self.body_sent < body.len()
            && let Poll::Ready(written) =
                self.socket.poll_write_unbuffered(context, &body[self.body_sent..])
        {
            self.body_sent = written.map_or(body.len(), |written| self.body_sent + written);
        }
        while !self.reply.has_head {
            ready!(self.poll_read(context))?;
        }
        if self.body_sent < body.len() {
            self.socket.write(|output| output.extend_from_slice(&body[self.body_sent..]));
        }
        Poll::Ready(Ok(()))
    }

    pub fn head(&self) -> &Head {
        self.reply.parser.head()
    }

    pub fn body(&self) -> &Body {
        &self.reply.body
    }

    /// Moves the body to its next message. `false` is the end of the reply.
    pub async fn advance(&mut self) -> Result<bool, Error> {
        poll_fn(|context| self.poll_advance(context)).await
    }

    #[inline]
    pub(super) fn poll_advance(&mut self, context: &mut Context<'_>) -> Poll<Result<bool, Error>> {
        while !self.reply.body.advance()? {
            if self.reply.body.has_ended() {
                return Poll::Ready(Ok(false));
            }
            ready!(self.claim.poll_turn(context));
            if !self.reply.body.is_inflating() {
                ready!(self.poll_read(context))?;
            }
            self.reply.body.inflate()?;
            self.claim.cover(self.reply.body.buffered())?;
        }
        Poll::Ready(Ok(true))
    }

    /// When the first and the latest bytes of the reply were read.
    #[inline]
    pub fn read_between(&self) -> Option<(Instant, Instant)> {
        self.reply.read_between
    }

    /// Whether the last exchange left the connection fit for another.
    #[inline]
    pub fn is_reusable(&mut self) -> bool {
        let Reply { parser, body, has_head, .. } = &mut self.reply;
        let has_ended = *has_head && body.has_ended();
        if self.claim.is_wanted_back() {
            (*body, self.claim) = Default::default();
        }
        has_ended && parser.keeps_alive() && !self.is_closed && self.socket.is_settled()
    }

    /// Whether the server has neither closed this idle connection nor written to it.
    #[inline]
    pub fn is_quiet(&self) -> bool {
        self.socket.is_quiet()
    }

    #[inline]
    fn poll_read(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let read = self.socket.poll_read(context, |input, read_at| {
            self.reply.read_between.get_or_insert((read_at, read_at)).1 = read_at;
            let mut rest = input;
            let parsed = self.reply.parse(&mut rest);
            (input.len() - rest.len(), parsed)
        });
        Poll::Ready(match ready!(read) {
            Ok(Some(parsed)) => parsed.map_err(Error::from),
            Ok(None) => self.closed(None),
            // Many servers close without TLS's farewell.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => self.closed(None),
            Err(error) => self.closed(Some(error)),
        })
    }

    #[cold]
    fn closed(&mut self, error: Option<io::Error>) -> Result<(), Error> {
        self.is_closed = true;
        let has_read = self.reply.read_between.is_some();
        let when = if has_read { "in the middle of its reply" } else { "without a reply" };
        match error {
            _ if !has_read && self.socket.has_refused_message() => Err(Error::Unsent),
            None if self.reply.parser.ends_at_close() => {
                self.reply.read_between.iter_mut().for_each(|(_, latest)| *latest = Instant::now());
                self.reply.body.end();
                Ok(())
            }
            None => Err(Error::Lost(format!("the server closed the connection {when}"))),
            // In TLS 1.3 a server judges our certificate only after we think the handshake done.
            Some(error) if let Some(remedy) = tls::remedy(&error) => {
                Err(Error::Unreachable(format!("the TLS handshake failed: {error}{remedy}")))
            }
            Some(error) => Err(Error::Lost(format!("the connection failed {when}: {error}"))),
        }
    }
}

impl Reply {
    /// Takes from `input` all that belongs to this reply, and can be read yet.
    #[inline]
    fn parse(&mut self, input: &mut &[u8]) -> Result<(), wire::Error> {
        while let Some((taken, part)) = self.parser.advance(input)? {
            *input = &input[taken..];
            match part {
                Part::Framing => {}
                Part::Head => {
                    self.body.restart(self.parser.head())?;
                    self.has_head = true;
                }
                Part::Data(data) => self.body.push(data)?,
                Part::End => {
                    self.body.end();
                    break;
                }
            }
        }
        Ok(())
    }
}
