//! Bytes to frames: HTTP/1.1 replies, HTTP/2, server-sent events and lines. Nothing here does I/O.

mod body;
mod head;
pub mod http2;
mod inflate;
mod lines;
mod reply;
mod sse;

pub use body::Body;
pub use head::{Encoding, Head, Media};
pub use lines::Lines;
pub use reply::{Part, ReplyParser};
pub use sse::Events;

/// The most that one message may hold, after decompression.
pub const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// The most that one read of a compressed stream may decompress to without completing a message.
const MAX_EXPANSION_BYTES: usize = 2 * MAX_MESSAGE_BYTES;
/// The most that a reply's head, its interim heads, its trailers, a chunk's size line or an event's id may hold.
pub const MAX_HEAD_BYTES: usize = 64 << 10;
pub const MAX_HEADERS: usize = 256;

/// Bytes from a peer that cannot be framed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the reply is not HTTP/1.1: {0}")]
    Head(httparse::Error),
    #[error("the reply's headers pass the limit of {MAX_HEADERS} fields or {} KiB", MAX_HEAD_BYTES >> 10)]
    HeadTooLarge,
    #[error("the server switched protocols")]
    Upgrade,
    #[error("the reply's Content-Length is not one number")]
    ContentLength,
    #[error("the reply's chunked encoding is broken")]
    Chunk,
    #[error("the reply is in an encoding other than one of gzip, deflate, br and zstd")]
    UnknownEncoding,
    #[error("the reply cannot be decompressed: {0}")]
    Compression(String),
    #[error("the stream decompresses to over {} MiB with no message", MAX_EXPANSION_BYTES >> 20)]
    Expansion,
    #[error("a message passes the limit of {} MiB", MAX_MESSAGE_BYTES >> 20)]
    MessageTooLarge,
    #[error("an event's id or type passes the limit of {} KiB", MAX_HEAD_BYTES >> 10)]
    FieldTooLarge,
}
