//! Lines, from bytes that arrive in any split.

use std::ops::Range;

use bytes::{Buf, BytesMut};

use super::{Error, MAX_MESSAGE_BYTES};

#[derive(Debug, Default)]
pub struct Lines {
    buffer: BytesMut,
    /// Where the current line starts and ends, and where the next one starts.
    start: usize,
    end: usize,
    next: usize,
    /// No line ends between `next` and here.
    searched: usize,
    /// In an event stream, a carriage return ends a line too.
    ends_at_return: bool,
    after_return: bool,
}

impl Lines {
    pub(super) fn of_event_stream() -> Self {
        Self { ends_at_return: true, ..Self::default() }
    }

    /// The buffer to append input to. This forgets the current line.
    pub fn input(&mut self) -> &mut BytesMut {
        self.buffer.advance(self.next);
        self.searched -= self.next;
        (self.start, self.end, self.next) = (0, 0, 0);
        &mut self.buffer
    }

    /// Moves to the next line, if a whole one has arrived.
    pub fn advance(&mut self) -> Result<bool, Error> {
        if self.after_return && self.next < self.buffer.len() {
            self.after_return = false;
            self.next += usize::from(self.buffer[self.next] == b'\n');
            self.searched = self.next;
        }
        let unsearched = &self.buffer[self.searched..];
        let found = match unsearched {
            [] => None,
            [b'\n', ..] => Some(0),
            _ if self.ends_at_return => memchr::memchr2(b'\n', b'\r', unsearched),
            _ => memchr::memchr(b'\n', unsearched),
        };
        self.searched += found.unwrap_or(unsearched.len());
        if self.searched - self.next > MAX_MESSAGE_BYTES {
            return Err(Error::MessageTooLarge);
        }
        if found.is_some() {
            (self.start, self.end) = (self.next, self.searched);
            self.after_return = self.buffer[self.end] == b'\r';
            self.searched += 1;
            self.next = self.searched;
        }
        Ok(found.is_some())
    }

    /// The current line, without the byte that ended it.
    pub fn line(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Where the last `length` bytes of the current line are, for [`Self::at`].
    pub(super) fn place_of_tail(&self, length: usize) -> Range<usize> {
        self.end - length..self.end
    }

    /// Part of an earlier line. Every line stays in place until the next [`Self::input`].
    pub(super) fn at(&self, place: Range<usize>) -> &[u8] {
        &self.buffer[place]
    }

    pub(super) fn buffered(&self) -> usize {
        self.buffer.len()
    }

    pub(super) fn clear(&mut self) {
        self.input().clear();
        (self.searched, self.after_return) = (0, false);
    }
}
