//! Header compression (RFC 7541).

use std::collections::VecDeque;

use super::huffman;

/// The size that a dynamic table starts with. We ask for no other, and use no larger one.
const MAX_TABLE_BYTES: usize = 4096;
/// What a field counts for, beside its name and value.
pub const FIELD_OVERHEAD: usize = 32;

/// How a field's first byte begins, and the largest number that the rest of that byte holds.
type Prefix = (u8, u8);
const INDEXED: Prefix = (0x80, 0x7f);
const ADDED: Prefix = (0x40, 0x3f);
const RESIZE: Prefix = (0x20, 0x1f);
const NEVER_ADDED: Prefix = (0x10, 0x0f);
const NOT_ADDED: Prefix = (0x00, 0x0f);
const PLAIN_STRING: Prefix = (0x00, 0x7f);

/// Appendix A. Its first entry has the index 1.
#[rustfmt::skip]
const STATIC: [(&str, &str); 61] = [
    (":authority", ""), (":method", "GET"), (":method", "POST"), (":path", "/"),
    (":path", "/index.html"), (":scheme", "http"), (":scheme", "https"), (":status", "200"),
    (":status", "204"), (":status", "206"), (":status", "304"), (":status", "400"),
    (":status", "404"), (":status", "500"), ("accept-charset", ""),
    ("accept-encoding", "gzip, deflate"), ("accept-language", ""), ("accept-ranges", ""),
    ("accept", ""), ("access-control-allow-origin", ""), ("age", ""), ("allow", ""),
    ("authorization", ""), ("cache-control", ""), ("content-disposition", ""),
    ("content-encoding", ""), ("content-language", ""), ("content-length", ""),
    ("content-location", ""), ("content-range", ""), ("content-type", ""), ("cookie", ""),
    ("date", ""), ("etag", ""), ("expect", ""), ("expires", ""), ("from", ""), ("host", ""),
    ("if-match", ""), ("if-modified-since", ""), ("if-none-match", ""), ("if-range", ""),
    ("if-unmodified-since", ""), ("last-modified", ""), ("link", ""), ("location", ""),
    ("max-forwards", ""), ("proxy-authenticate", ""), ("proxy-authorization", ""), ("range", ""),
    ("referer", ""), ("refresh", ""), ("retry-after", ""), ("server", ""), ("set-cookie", ""),
    ("strict-transport-security", ""), ("transfer-encoding", ""), ("user-agent", ""), ("vary", ""),
    ("via", ""), ("www-authenticate", ""),
];

#[derive(Default)]
struct Table {
    /// The dynamic entries, newest first.
    entries: VecDeque<(Vec<u8>, Vec<u8>)>,
    /// The last entry to be evicted, whose memory the next one reuses.
    spare: (Vec<u8>, Vec<u8>),
    bytes: usize,
    limit: usize,
    has_changed: bool,
}

impl Table {
    fn new() -> Self {
        Self { limit: MAX_TABLE_BYTES, ..Self::default() }
    }

    fn get(&self, index: usize) -> Option<(&[u8], &[u8])> {
        match STATIC.get(index.checked_sub(1)?) {
            Some((name, value)) => Some((name.as_bytes(), value.as_bytes())),
            None => self.entries.get(index - STATIC.len() - 1).map(|(n, v)| (&n[..], &v[..])),
        }
    }

    fn add(&mut self, name: &[u8], value: &[u8]) {
        let mut entry = std::mem::take(&mut self.spare);
        name.clone_into(&mut entry.0);
        value.clone_into(&mut entry.1);
        self.entries.push_front(entry);
        self.bytes += name.len() + value.len() + FIELD_OVERHEAD;
        self.resize(self.limit);
    }

    fn resize(&mut self, limit: usize) {
        (self.limit, self.has_changed) = (limit, true);
        while self.bytes > limit
            && let Some((name, value)) = self.entries.pop_back()
        {
            self.bytes -= name.len() + value.len() + FIELD_OVERHEAD;
            // Large buffers are not passed on, or small entries could come to hold one each.
            if name.capacity() + value.capacity() <= 256 {
                self.spare = (name, value);
            }
        }
    }
}

pub struct Encoder {
    table: Table,
    owes_resize: bool,
}

impl Encoder {
    pub fn new() -> Self {
        Self { table: Table::new(), owes_resize: false }
    }

    /// Keeps the table within what the peer allows. It never grows again.
    pub fn limit_table(&mut self, bytes: usize) {
        if bytes < self.table.limit {
            self.table.resize(bytes);
            self.owes_resize = true;
        }
    }

    /// Whether the last block left the table as it was, and so would mean the same if sent again.
    pub fn can_repeat(&self) -> bool {
        !self.table.has_changed
    }

    pub fn begin(&mut self, block: &mut Vec<u8>) {
        block.clear();
        self.table.has_changed = std::mem::take(&mut self.owes_resize);
        if self.table.has_changed {
            write_integer(block, RESIZE, self.table.limit);
        }
    }

    pub fn field(&mut self, block: &mut Vec<u8>, name: &[u8], value: &[u8]) {
        if let Some(at) = self.table.entries.iter().position(|(n, v)| v == value && n == name) {
            return write_integer(block, INDEXED, STATIC.len() + 1 + at);
        }
        let fits = name.len() + value.len() + FIELD_OVERHEAD <= self.table.limit / 2;
        // Credentials are indexed too, as sending a long token each time slows every call.
        let prefix = if fits && name != b"content-length" { ADDED } else { NOT_ADDED };
        let named = STATIC.iter().position(|(known, _)| known.as_bytes() == name);
        write_integer(block, prefix, named.map_or(0, |at| at + 1));
        for string in named.is_none().then_some(name).into_iter().chain([value]) {
            write_integer(block, PLAIN_STRING, string.len());
            block.extend_from_slice(string);
        }
        if prefix == ADDED {
            self.table.add(name, value);
        }
    }
}

pub struct Decoder {
    table: Table,
    name: Vec<u8>,
    value: Vec<u8>,
}

impl Decoder {
    pub fn new() -> Self {
        Self { table: Table::new(), name: Vec::new(), value: Vec::new() }
    }

    /// Whether the last block left the table as it was, and so would mean the same if it came again.
    pub fn can_repeat(&self) -> bool {
        !self.table.has_changed
    }

    /// Gives each name and value to `visit`. `None` is a block that cannot be decoded.
    pub fn decode(&mut self, mut block: &[u8], mut visit: impl FnMut(&[u8], &[u8])) -> Option<()> {
        let (Self { table, name, value }, block) = (self, &mut block);
        let starts = |block: &[u8], (start, rest): Prefix| {
            block.first().is_some_and(|first| first & !rest == start)
        };
        table.has_changed = false;
        while starts(block, RESIZE) {
            table.resize(read_integer(block, RESIZE).filter(|&size| size <= MAX_TABLE_BYTES)?);
        }
        while !block.is_empty() {
            let kinds = [INDEXED, ADDED, NOT_ADDED, NEVER_ADDED];
            let prefix = kinds.into_iter().find(|&prefix| starts(block, prefix))?;
            match read_integer(block, prefix)? {
                index if prefix == INDEXED => {
                    table.get(index).map(|(name, value)| visit(name, value))?;
                    continue;
                }
                0 => read_string(block, name)?,
                index => table.get(index)?.0.clone_into(name),
            }
            read_string(block, value)?;
            visit(name, value);
            if prefix == ADDED {
                table.add(name, value);
            }
        }
        Some(())
    }
}

fn write_integer(out: &mut Vec<u8>, (start, max): Prefix, number: usize) {
    let Some(mut rest) = number.checked_sub(max.into()) else {
        return out.push(start | number as u8);
    };
    out.push(start | max);
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

fn read_integer(input: &mut &[u8], (_, max): Prefix) -> Option<usize> {
    let mut number = usize::from(input.split_off_first()? & max);
    if number < max.into() {
        return Some(number);
    }
    // Four more bytes hold any number that a block within our limits can need.
    for shift in [0, 7, 14, 21] {
        let byte = input.split_off_first()?;
        number += usize::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(number);
        }
    }
    None
}

fn read_string(input: &mut &[u8], out: &mut Vec<u8>) -> Option<()> {
    let is_huffman = input.first()? & 0x80 != 0;
    let length = read_integer(input, PLAIN_STRING)?;
    let string = input.split_off(..length)?;
    out.clear();
    if is_huffman {
        return huffman::decode(string, out);
    }
    out.extend_from_slice(string);
    Some(())
}
