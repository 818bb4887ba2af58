//! A limit on the memory that all unfinished replies take together.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Error;

pub const MAX_BUFFERED_BYTES: usize = 1 << 30;
/// Smaller messages are not counted, which keeps the shared counter off the hot path.
const COUNTED_FROM: usize = 64 << 10;

static BUFFERED: AtomicUsize = AtomicUsize::new(0);

/// One reply's share.
#[derive(Debug, Default)]
pub struct Claim(usize);

impl Claim {
    /// Returns whether the reply is large, so that its reader should let others have a turn.
    #[inline]
    pub fn resize(&mut self, bytes: usize) -> Result<bool, Error> {
        let bytes = if bytes < COUNTED_FROM { 0 } else { bytes };
        if bytes == self.0 {
            return Ok(bytes > 0);
        }
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.0, bytes));
        if BUFFERED.fetch_add(change, Relaxed).wrapping_add(change) > MAX_BUFFERED_BYTES
            && bytes > 0
        {
            let limit = MAX_BUFFERED_BYTES >> 20;
            return Err(Error::Invalid(format!(
                "the replies in flight together pass the limit of {limit} MiB"
            )));
        }
        Ok(bytes > 0)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = self.resize(0);
    }
}
