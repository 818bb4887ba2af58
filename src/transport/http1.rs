//! One HTTP/1.1 connection. It sends whatever bytes it is given, so the fuzzer uses it too.

use std::{
    future::poll_fn,
    io,
    pin::Pin,
    task::{Context, Poll, Waker, ready},
    time::Instant,
};

use bytes::{Buf, BytesMut};
use tokio::io::AsyncWrite;
use tokio_util::{either::Either, io::poll_read_buf};

use super::{Endpoint, Error, Socket, budget::Claim, endpoint::Stream, tls};
use crate::wire::{Body, Head, Part, ReplyParser};

const FIRST_READ_BYTES: usize = 2 << 10;
const MAX_READ_BYTES: usize = 256 << 10;
/// Copying a larger body behind its head costs more than a second write.
const MAX_JOINED_BYTES: usize = 64 << 10;

pub struct Connection {
    stream: Stream,
    output: Vec<u8>,
    written: usize,
    flushed: bool,
    input: BytesMut,
    /// Doubles whenever a read fills it, so that ten thousand quiet connections stay small.
    read_size: usize,
    parser: ReplyParser,
    body: Body,
    claim: Claim,
    has_head: bool,
    has_read: bool,
    first_bytes_at: Option<Instant>,
    broken: bool,
}

impl Connection {
    pub async fn open(endpoint: &Endpoint) -> Result<Box<Self>, Error> {
        Ok(Box::new(Self {
            stream: endpoint.connect().await?,
            output: Vec::new(),
            written: 0,
            flushed: true,
            input: BytesMut::new(),
            read_size: FIRST_READ_BYTES,
            parser: ReplyParser::default(),
            body: Body::default(),
            claim: Claim::default(),
            has_head: false,
            has_read: false,
            first_bytes_at: None,
            broken: false,
        }))
    }

    /// The empty buffer to write the next request in.
    #[inline]
    pub fn request(&mut self) -> &mut Vec<u8> {
        self.socket().begin_message();
        self.output.clear();
        (self.written, self.flushed, self.has_head, self.has_read, self.first_bytes_at) =
            (0, false, false, false, None);
        &mut self.output
    }

    fn socket(&self) -> &Socket {
        match &self.stream {
            Either::Left(socket) => socket,
            Either::Right(tls) => tls.get_ref().0,
        }
    }

    /// Returns what is left for [`Self::poll_send`]: all of a large body, or nothing.
    #[inline]
    pub(super) fn add_body<'b>(&mut self, body: &'b [u8]) -> &'b [u8] {
        if body.len() > MAX_JOINED_BYTES {
            return body;
        }
        self.output.extend_from_slice(body);
        &[]
    }

    /// Sends the request, and waits for the head of its reply.
    pub async fn send(&mut self) -> Result<(), Error> {
        poll_fn(|context| self.poll_send(context, &mut &[][..])).await
    }

    /// The same, with `rest` after the request.
    #[inline]
    pub(super) fn poll_send(
        &mut self,
        context: &mut Context<'_>,
        rest: &mut &[u8],
    ) -> Poll<Result<(), Error>> {
        while !self.has_head {
            ready!(self.poll_read(context, rest))?;
        }
        if !rest.is_empty() {
            self.output.extend_from_slice(rest);
        }
        Poll::Ready(Ok(()))
    }

    pub fn head(&self) -> &Head {
        self.parser.head()
    }

    pub fn body(&self) -> &Body {
        &self.body
    }

    /// Moves the body to its next message. `false` is the end of the reply.
    pub async fn advance(&mut self) -> Result<bool, Error> {
        poll_fn(|context| self.poll_advance(context)).await
    }

    #[inline]
    pub(super) fn poll_advance(&mut self, context: &mut Context<'_>) -> Poll<Result<bool, Error>> {
        while !self.body.advance()? {
            if self.body.has_ended() {
                return Poll::Ready(Ok(false));
            }
            ready!(self.claim.poll_turn(context));
            if !self.body.is_inflating() {
                ready!(self.poll_read(context, &mut &[][..]))?;
            }
            self.body.inflate()?;
            self.claim.cover(self.body.buffered())?;
        }
        Poll::Ready(Ok(true))
    }

    /// When the reply began to arrive, if it took more than one read.
    pub fn first_bytes_at(&self) -> Option<Instant> {
        self.first_bytes_at
    }

    /// Whether the last exchange left the connection fit for another.
    #[inline]
    pub fn is_reusable(&mut self) -> bool {
        let has_ended = self.body.has_ended();
        if self.claim.is_wanted_back() {
            (self.body, self.claim) = Default::default();
        }
        self.has_head
            && has_ended
            && self.parser.keeps_alive()
            && self.flushed
            && !self.broken
            && self.input.is_empty()
    }

    /// Whether the server has neither closed this idle connection nor written to it, as far as the runtime has heard.
    #[inline]
    pub fn is_quiet(&mut self) -> bool {
        let has_heard_nothing = !self.socket().is_readable()
            && !matches!(&self.stream, Either::Right(tls) if !tls.get_ref().1.wants_read());
        has_heard_nothing || {
            self.input.reserve(self.read_size);
            poll_read_buf(
                Pin::new(&mut self.stream),
                &mut Context::from_waker(Waker::noop()),
                &mut self.input,
            )
            .is_pending()
        }
    }

    /// Writes what is left of the request while it reads, as a server may answer early and stop reading.
    fn poll_read(
        &mut self,
        context: &mut Context<'_>,
        rest: &mut &[u8],
    ) -> Poll<Result<(), Error>> {
        if !self.flushed && !self.broken {
            self.broken = matches!(self.poll_write(context, rest), Poll::Ready(Err(_)));
        }
        if self.has_read && self.first_bytes_at.is_none() {
            self.first_bytes_at = Some(Instant::now());
        }
        self.input.reserve(self.read_size);
        let read = ready!(poll_read_buf(Pin::new(&mut self.stream), context, &mut self.input));
        Poll::Ready(match read {
            Ok(0) => self.closed(None),
            Ok(read) => {
                self.has_read = true;
                if read >= self.read_size {
                    self.read_size = MAX_READ_BYTES.min(self.read_size * 2);
                }
                self.parse()
            }
            // Many servers close without TLS's farewell.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => self.closed(None),
            Err(error) => self.closed(Some(error)),
        })
    }

    fn poll_write(&mut self, context: &mut Context<'_>, rest: &mut &[u8]) -> Poll<io::Result<()>> {
        let mut write = |bytes| {
            Pin::new(&mut self.stream).poll_write(context, bytes).map(|written| match written? {
                0 => Err(io::Error::from(io::ErrorKind::WriteZero)),
                written => Ok(written),
            })
        };
        while self.written < self.output.len() {
            self.written += ready!(write(&self.output[self.written..]))?;
        }
        while !rest.is_empty() {
            *rest = &rest[ready!(write(rest))?..];
        }
        ready!(Pin::new(&mut self.stream).poll_flush(context))?;
        self.flushed = true;
        Poll::Ready(Ok(()))
    }

    fn parse(&mut self) -> Result<(), Error> {
        let mut rest = &self.input[..];
        while let Some((taken, part)) = self.parser.advance(rest)? {
            rest = &rest[taken..];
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
        match rest.len() {
            0 => self.input.clear(),
            left => self.input.advance(self.input.len() - left),
        }
        Ok(())
    }

    #[cold]
    fn closed(&mut self, error: Option<io::Error>) -> Result<(), Error> {
        self.broken = true;
        let when = if self.has_read { "in the middle of its reply" } else { "without a reply" };
        match error {
            _ if !self.has_read && self.socket().has_refused_message() => Err(Error::Unsent),
            None if self.parser.ends_at_close() => {
                self.body.end();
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
