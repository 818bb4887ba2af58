//! Turns the head of an HTTP/1.1 request into a header block.

use super::{hpack::Encoder, is_hop_by_hop};

/// Remembers the last head and its block, as the next one is mostly the same.
pub struct RequestEncoder {
    pub hpack: Encoder,
    scheme: &'static str,
    head: Vec<u8>,
    block: Vec<u8>,
    lowercase: Vec<u8>,
}

impl RequestEncoder {
    pub fn new(scheme: &'static str) -> Self {
        let (head, block, lowercase) = Default::default();
        Self { hpack: Encoder::new(), scheme, head, block, lowercase }
    }

    #[inline]
    pub fn encode(&mut self, head: &[u8]) -> &[u8] {
        if self.head != head || !self.hpack.can_repeat() {
            head.clone_into(&mut self.head);
            self.translate(head);
        }
        &self.block
    }

    /// Nothing is refused, so that a fuzzer can send names and values that are not valid.
    fn translate(&mut self, head: &[u8]) {
        let Self { hpack, block, lowercase, .. } = self;
        let mut lines = lines(head);
        let start = lines.next().unwrap_or_default();
        let (method, path) = split(start.strip_suffix(b" HTTP/1.1").unwrap_or(start), b' ');
        let fields = lines.map(|line| split(line, b':'));
        let host = fields.clone().enumerate().find(|(_, (n, _))| n.eq_ignore_ascii_case(b"host"));
        hpack.begin(block);
        hpack.field(block, b":method", method);
        hpack.field(block, b":scheme", self.scheme.as_bytes());
        if let Some((_, (_, host))) = host {
            hpack.field(block, b":authority", host);
        }
        hpack.field(block, b":path", path);
        for (at, (name, value)) in fields.enumerate() {
            name.clone_into(lowercase);
            lowercase.make_ascii_lowercase();
            if !is_hop_by_hop(lowercase) && host.is_none_or(|(host_at, _)| at != host_at) {
                hpack.field(block, lowercase, value);
            }
        }
    }
}

/// The lines that are not empty. Only CRLF ends one.
fn lines(head: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let mut start = 0;
    memchr::memchr_iter(b'\n', head).filter_map(move |end| {
        let line = head[start..end].strip_suffix(b"\r")?;
        start = end + 1;
        (!line.is_empty()).then_some(line)
    })
}

/// What comes before and after the separator. In HTTP/1.1, blanks around a value are no part of it.
fn split(line: &[u8], separator: u8) -> (&[u8], &[u8]) {
    // The search starts at the second byte, as the name of a pseudo-header starts with a colon.
    let Some(at) = line.iter().skip(1).position(|&byte| byte == separator) else {
        return (line, b"");
    };
    let mut value = &line[at + 2..];
    while let [b' ' | b'\t', rest @ ..] | [rest @ .., b' ' | b'\t'] = value {
        value = rest;
    }
    (&line[..=at], value)
}
