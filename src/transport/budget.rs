//! A limit on the memory that the buffers of all replies take together.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Error;

pub const MAX_BUFFERED_BYTES: usize = 1 << 30;
/// Past this, a connection gives up its large buffers between replies.
const MAX_KEPT_BYTES: usize = MAX_BUFFERED_BYTES / 4;
/// Smaller messages are not counted, which keeps the shared counter off the hot path.
const COUNTED_FROM: usize = 64 << 10;

static BUFFERED: AtomicUsize = AtomicUsize::new(0);

/// The share of one body's buffers. They keep their memory when emptied, so it only grows.
#[derive(Debug, Default)]
pub struct Claim(usize);

impl Claim {
    /// Returns whether the reply is large, so that its reader should let others have a turn.
    #[inline]
    pub fn cover(&mut self, bytes: usize) -> Result<bool, Error> {
        if bytes < COUNTED_FROM {
            return Ok(false);
        }
        let growth = bytes.saturating_sub(self.0);
        self.0 += growth;
        if growth > 0 && BUFFERED.fetch_add(growth, Relaxed) + growth > MAX_BUFFERED_BYTES {
            let limit = MAX_BUFFERED_BYTES >> 20;
            return Err(Error::Invalid(format!(
                "the replies in flight together pass the limit of {limit} MiB"
            )));
        }
        Ok(true)
    }

    /// Whether other replies may need the room that these buffers hold.
    #[inline]
    pub fn is_wanted_back(&self) -> bool {
        self.0 > 0 && BUFFERED.load(Relaxed) > MAX_KEPT_BYTES
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.0 > 0 {
            BUFFERED.fetch_sub(self.0, Relaxed);
        }
    }
}
