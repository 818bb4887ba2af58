//! One request's stream: what has arrived of its reply, and its two windows.

use std::{task::Waker, time::Instant};

use super::{Failure, STREAM_WINDOW_BYTES, frame::*, reply::Fields};
use crate::wire::Head;

/// Empty DATA frames take nothing from a window, so they need a limit of their own.
const MAX_EMPTY_FRAMES: u8 = 100;

pub struct Stream {
    pub has_head: bool,
    /// Its reader may swap this for the head of an earlier reply.
    pub head: Head,
    /// How the reply ended. Data that came before the end may still wait to be read.
    pub end: Option<Result<(), Failure>>,
    /// When the reply's head and its latest frame were read.
    pub read_between: Option<(Instant, Instant)>,
    /// Woken when more of the reply has come, or more of the request may be sent.
    pub waker: Waker,
    pub(super) data: Vec<u8>,
    /// Whether the server waits for more of the request.
    pub(super) is_sending: bool,
    pub(super) send_window: i64,
    pub(super) receive_window: ReceiveWindow,
    /// What is left of the reply's `Content-Length`.
    expected_bytes: Option<u64>,
    empty_frames: u8,
}

impl Stream {
    #[inline]
    pub(super) fn new(head: Head, data: Vec<u8>, waker: Waker) -> Self {
        Self {
            has_head: false,
            head,
            end: None,
            read_between: None,
            waker,
            data,
            is_sending: false,
            send_window: 0,
            receive_window: ReceiveWindow::new(STREAM_WINDOW_BYTES),
            expected_bytes: None,
            empty_frames: 0,
        }
    }

    #[inline]
    pub(super) fn on_fields(&mut self, fields: &Fields, is_last: bool) -> Result<(), Violation> {
        let malformed = |what| Err(Violation(PROTOCOL_ERROR, what));
        fields.violation.map_or(Ok(()), Err)?;
        match (self.has_head, fields.head.status) {
            (true, 0) if is_last => Ok(()),
            (true, _) => malformed("a second head, or trailers that do not end the reply"),
            (false, 0) => malformed("a head with no status"),
            (false, 101) => malformed("the status 101, which HTTP/2 does not have"),
            (false, 100..200) if is_last => malformed("an interim head as the whole reply"),
            (false, 100..200) => Ok(()),
            (false, status) => {
                self.has_head = true;
                self.head.copy_from(&fields.head);
                self.expected_bytes =
                    fields.content_length.filter(|_| !matches!(status, 204 | 304));
                Ok(())
            }
        }
    }

    /// `cost` is the length of the frame, padding included.
    #[inline]
    pub(super) fn on_data(&mut self, data: &[u8], cost: usize) -> Result<(), Violation> {
        self.receive_window.spend(cost)?;
        if !self.has_head {
            return Err(Violation(PROTOCOL_ERROR, "data before the head of its reply"));
        }
        self.empty_frames = if data.is_empty() { self.empty_frames + 1 } else { 0 };
        if self.empty_frames > MAX_EMPTY_FRAMES {
            return Err(Violation(ENHANCE_YOUR_CALM, "over 100 empty DATA frames in a row"));
        }
        if let Some(expected) = &mut self.expected_bytes {
            *expected = (expected.checked_sub(data.len() as u64))
                .ok_or(Violation(PROTOCOL_ERROR, "a body longer than its Content-Length"))?;
        }
        self.data.extend_from_slice(data);
        Ok(())
    }

    /// Follows each frame of the reply.
    #[inline]
    pub(super) fn on_progress(&mut self, is_last: bool, now: Instant) -> Result<(), Violation> {
        if is_last {
            if self.expected_bytes.is_some_and(|expected| expected > 0) {
                return Err(Violation(PROTOCOL_ERROR, "a body shorter than its Content-Length"));
            }
            self.end = Some(Ok(()));
        }
        if self.has_head {
            self.read_between.get_or_insert((now, now)).1 = now;
            self.waker.wake_by_ref();
        }
        Ok(())
    }

    /// Closes the stream in both directions. A reply that is already whole stays so.
    pub(super) fn fail(&mut self, failure: Failure) {
        self.end.get_or_insert(Err(failure));
        self.is_sending = false;
        self.waker.wake_by_ref();
    }

    /// Fails the stream from our side.
    #[cold]
    pub(super) fn reset(&mut self, id: u32, code: u32, failure: Failure, out: &mut Vec<u8>) {
        if self.is_open() {
            write(out, RST_STREAM, 0, id, &code.to_be_bytes());
        }
        self.fail(failure);
    }

    pub(super) fn is_open(&self) -> bool {
        self.end.is_none() || self.is_sending
    }
}

/// How much the server may send on a stream, or on the whole connection.
pub struct ReceiveWindow {
    left: usize,
    /// Bytes that we no longer hold, and have yet to give back.
    freed: usize,
}

impl ReceiveWindow {
    pub fn new(bytes: u32) -> Self {
        Self { left: bytes as usize, freed: 0 }
    }

    #[inline]
    pub fn spend(&mut self, bytes: usize) -> Result<(), Violation> {
        self.left = (self.left.checked_sub(bytes))
            .ok_or(Violation(FLOW_CONTROL_ERROR, "more data than flow control allows"))?;
        Ok(())
    }

    /// Gives bytes back in large steps, so that a small reply costs no frame.
    #[inline]
    pub fn free(&mut self, bytes: usize, id: u32, out: &mut Vec<u8>) {
        self.freed += bytes;
        if self.freed >= STREAM_WINDOW_BYTES as usize / 4 {
            write(out, WINDOW_UPDATE, 0, id, &(self.freed as u32).to_be_bytes());
            self.left += std::mem::take(&mut self.freed);
        }
    }
}
