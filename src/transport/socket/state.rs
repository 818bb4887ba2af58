//! What a socket's owner and the event loop share: a stream and its two buffers.

use std::{
    io::{self, ErrorKind::WouldBlock},
    task::{Context, Poll, Waker, ready},
    time::Instant,
};

use super::stream::Stream;

const FIRST_READ_BYTES: usize = 2 << 10;
const MAX_READ_BYTES: usize = 256 << 10;
/// Larger reads are left to the owner, which then parses the bytes while they are still in the cache.
const MAX_LOOP_READ_BYTES: usize = 8 << 10;

pub struct State {
    pub stream: Stream,
    pub input: Buffer,
    /// Doubles whenever a read fills it, so that ten thousand quiet connections stay small.
    read_size: usize,
    /// The outcome of a read by the event loop, until the owner takes it.
    loop_read: Option<io::Result<usize>>,
    pub read_at: Instant,
    pub output: Buffer,
    pub is_queued: bool,
    pub write_error: Option<io::ErrorKind>,
    owner: Waker,
    awaits_input: bool,
    /// The owner waits for room to write, or for the connection to open.
    awaits_event: bool,
}

/// Bytes that are added at the back and taken from the front.
#[derive(Default)]
pub struct Buffer {
    pub bytes: Vec<u8>,
    taken: usize,
}

impl Buffer {
    #[inline]
    pub fn rest(&self) -> &[u8] {
        &self.bytes[self.taken..]
    }

    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.taken += count;
        if self.taken == self.bytes.len() {
            self.bytes.clear();
            self.taken = 0;
        }
    }

    /// Frees the room of what has been taken.
    #[inline]
    pub fn compact(&mut self) {
        if self.taken > 0 {
            self.bytes.drain(..std::mem::take(&mut self.taken));
        }
    }
}

impl State {
    pub fn new(stream: Stream) -> Self {
        Self {
            stream,
            input: Buffer::default(),
            read_size: FIRST_READ_BYTES,
            loop_read: None,
            read_at: Instant::now(),
            output: Buffer::default(),
            is_queued: false,
            write_error: None,
            owner: Waker::noop().clone(),
            awaits_input: false,
            awaits_event: false,
        }
    }

    /// The event loop's part: goes on with a write that was blocked, and reads for an owner that waits.
    #[inline]
    pub fn handle_news(&mut self) {
        self.stream.take_news();
        if !self.is_queued && !self.is_flushed() {
            let _ = self.flush();
        }
        if self.awaits_input && self.read_size <= MAX_LOOP_READ_BYTES && self.loop_read.is_none() {
            self.loop_read = self.read();
        }
    }

    #[inline]
    pub fn wake_owner(&mut self, now: Instant) {
        if self.loop_read.is_some() {
            self.read_at = now;
        }
        let has_input = self.has_loop_read() || self.stream.is_readable();
        if self.awaits_event || (self.awaits_input && has_input) {
            (self.awaits_input, self.awaits_event) = (false, false);
            self.owner.wake_by_ref();
        }
    }

    #[inline]
    pub fn has_loop_read(&self) -> bool {
        self.loop_read.is_some()
    }

    /// Adds to `input`, and returns how many bytes. Zero is the end of the stream.
    #[inline]
    pub fn poll_read(&mut self, context: &mut Context<'_>) -> Poll<io::Result<usize>> {
        if let Some(read) = self.loop_read.take() {
            return Poll::Ready(read);
        }
        if self.stream.is_readable() {
            // A peer that never pauses must not keep the other tasks from running.
            let budget = ready!(tokio::task::coop::poll_proceed(context));
            if let Some(read) = self.read() {
                budget.made_progress();
                self.read_at = Instant::now();
                return Poll::Ready(read);
            }
        }
        self.owner.clone_from(context.waker());
        self.awaits_input = true;
        Poll::Pending
    }

    /// `None` if there is nothing to read yet.
    #[inline]
    fn read(&mut self) -> Option<io::Result<usize>> {
        self.input.compact();
        match self.stream.read(&mut self.input.bytes, self.read_size) {
            Err(error) if error.kind() == WouldBlock => None,
            Ok(read) if read >= self.read_size => {
                self.read_size = MAX_READ_BYTES.min(self.read_size * 2);
                Some(Ok(read))
            }
            read => Some(read),
        }
    }

    /// Whether nothing has arrived, as far as the event loop has heard.
    #[inline]
    pub fn is_quiet(&mut self) -> bool {
        self.loop_read.is_none() && (!self.stream.is_readable() || self.read().is_none())
    }

    #[inline]
    pub fn write_queued(&mut self) {
        self.is_queued = false;
        let _ = self.flush();
    }

    #[inline]
    pub fn is_flushed(&self) -> bool {
        self.output.bytes.is_empty() && self.stream.is_flushed()
    }

    #[inline]
    pub fn flush(&mut self) -> io::Result<()> {
        while !self.output.bytes.is_empty() {
            let written = self.stream.write(self.output.rest());
            let written = self.note_failure(written)?;
            self.output.consume(written);
        }
        let flushed = self.stream.flush();
        self.note_failure(flushed)
    }

    /// Writes `bytes` from where they are, after all that is buffered.
    pub fn write_unbuffered(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.flush()?;
        let written = self.stream.write(bytes);
        self.note_failure(written)
    }

    #[inline]
    fn note_failure<T>(&mut self, outcome: io::Result<T>) -> io::Result<T> {
        if let Err(error) = &outcome
            && error.kind() != WouldBlock
        {
            self.write_error = Some(error.kind());
            self.output = Buffer::default();
            self.stream.note_failure();
            self.owner.wake_by_ref();
        }
        outcome
    }

    /// Turns `WouldBlock` into a wait for the socket's next event.
    pub fn wait_if_blocked<T>(
        &mut self,
        context: &mut Context<'_>,
        outcome: io::Result<T>,
    ) -> Poll<io::Result<T>> {
        if outcome.as_ref().is_err_and(|error| error.kind() == WouldBlock) {
            self.owner.clone_from(context.waker());
            self.awaits_event = true;
            return Poll::Pending;
        }
        Poll::Ready(outcome)
    }
}
