//! A limit on the memory that the buffers of all replies take together.

use std::{
    pin::pin,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    task::{Context, Poll},
};

use super::Error;

pub const MAX_BUFFERED_BYTES: usize = 1 << 30;
/// Past this, a connection gives up its large buffers between replies.
const MAX_KEPT_BYTES: usize = MAX_BUFFERED_BYTES / 4;
/// Smaller messages are not counted, which keeps the shared counter off the hot path.
const COUNTED_FROM: usize = 64 << 10;

static BUFFERED: AtomicUsize = AtomicUsize::new(0);

/// The share of one body's buffers. They keep their memory when emptied, so it only grows.
#[derive(Debug, Default)]
pub struct Claim {
    bytes: usize,
    owes_turn: bool,
}

impl Claim {
    /// To be called after each read, with the bytes that the body now holds.
    #[inline]
    pub fn cover(&mut self, bytes: usize) -> Result<(), Error> {
        self.owes_turn = bytes >= COUNTED_FROM;
        if !self.owes_turn || bytes <= self.bytes {
            return Ok(());
        }
        let growth = bytes - std::mem::replace(&mut self.bytes, bytes);
        if BUFFERED.fetch_add(growth, Relaxed) + growth > MAX_BUFFERED_BYTES {
            let limit = MAX_BUFFERED_BYTES >> 20;
            return Err(Error::Exhausted(format!(
                "the replies in flight together pass mcpvolley's limit of {limit} MiB; make fewer calls at once"
            )));
        }
        Ok(())
    }

    /// Between two reads of a large reply, lets the other tasks have a turn.
    #[inline]
    pub fn poll_turn(&mut self, context: &mut Context<'_>) -> Poll<()> {
        if std::mem::take(&mut self.owes_turn) {
            return pin!(tokio::task::yield_now()).poll(context);
        }
        Poll::Ready(())
    }

    /// Whether other replies may need the room that these buffers hold.
    #[inline]
    pub fn is_wanted_back(&self) -> bool {
        self.bytes > 0 && BUFFERED.load(Relaxed) > MAX_KEPT_BYTES
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.bytes > 0 {
            BUFFERED.fetch_sub(self.bytes, Relaxed);
        }
    }
}
