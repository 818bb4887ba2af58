//! Turns a header block into the head of a reply, and checks it (RFC 9113, sections 8.2 and 8.3).

use super::{
    frame::{COMPRESSION_ERROR, PROTOCOL_ERROR, Violation},
    hpack::{Decoder, FIELD_OVERHEAD},
    is_hop_by_hop,
};
use crate::wire::{Head, MAX_HEAD_BYTES, MAX_HEADERS, head::list, reply::same_length};

/// Remembers the last block and its fields, as the next one is mostly the same.
pub struct ReplyDecoder {
    hpack: Decoder,
    block: Vec<u8>,
    fields: Fields,
}

/// A head or trailers. Without a `:status`, the head's status is 0.
#[derive(Default)]
pub struct Fields {
    pub head: Head,
    pub content_length: Option<u64>,
    pub violation: Option<Violation>,
    count: usize,
    bytes: usize,
}

impl ReplyDecoder {
    pub fn new() -> Self {
        Self { hpack: Decoder::new(), block: Vec::new(), fields: Fields::default() }
    }

    /// An error here is one of the whole connection, whose table can no longer be trusted.
    #[inline]
    pub fn decode(&mut self, block: &[u8]) -> Result<&Fields, Violation> {
        if self.block != block || !self.hpack.can_repeat() {
            block.clone_into(&mut self.block);
            let mut head = std::mem::take(&mut self.fields.head);
            head.restart(0);
            self.fields = Fields { head, ..Fields::default() };
            self.hpack
                .decode(block, |name, value| self.fields.add(name, value))
                .ok_or(Violation(COMPRESSION_ERROR, "headers that cannot be decompressed"))?;
        }
        Ok(&self.fields)
    }
}

impl Fields {
    pub fn is_too_large(&self) -> bool {
        // The status is not one of the fields that the limit counts.
        self.count > MAX_HEADERS + 1 || self.bytes > MAX_HEAD_BYTES
    }

    fn add(&mut self, name: &[u8], value: &[u8]) {
        self.count += 1;
        self.bytes += name.len() + value.len() + FIELD_OVERHEAD;
        if self.violation.is_none() && !self.is_too_large() {
            self.violation = self.push(name, value).err().map(|why| Violation(PROTOCOL_ERROR, why));
        }
    }

    fn push(&mut self, name: &[u8], value: &[u8]) -> Result<(), &'static str> {
        if name == b":status" && self.count == 1 {
            let [b'1'..=b'9', b'0'..=b'9', b'0'..=b'9'] = value else {
                return Err("a status that is not a number of three digits");
            };
            self.head.status =
                value.iter().fold(0, |sum, digit| sum * 10 + u16::from(digit - b'0'));
            return Ok(());
        }
        let is_allowed = |byte: &u8| byte.is_ascii_graphic() && !matches!(byte, b'A'..=b'Z' | b':');
        let name = str::from_utf8(name)
            .ok()
            .filter(|text| !text.is_empty() && name.iter().all(is_allowed))
            .ok_or("a header name that HTTP/2 forbids, such as one in upper case")?;
        if value.iter().any(|byte| matches!(byte, 0 | b'\r' | b'\n')) {
            return Err("a header value with a line break or a zero byte");
        }
        // Some servers repeat the request's `te: trailers`, and clients let that pass.
        if is_hop_by_hop(name.as_bytes()) && (name, value) != ("te", b"trailers") {
            return Err("a header that is only for HTTP/1.1, such as Connection");
        }
        if name == "content-length" {
            self.content_length = list(value)
                .try_fold(self.content_length, same_length)
                .map_err(|_| "a Content-Length that is not one number")?;
        }
        self.head.push(name, value.trim_ascii());
        Ok(())
    }
}
