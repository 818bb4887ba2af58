//! The layout of a frame, and the numbers that RFC 9113 assigns.

pub const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
pub const HEADER_BYTES: usize = 9;
/// Every peer takes frames of this size, so we neither send nor allow larger ones.
pub const MAX_PAYLOAD_BYTES: usize = 16 << 10;
pub const DEFAULT_WINDOW: i64 = 65_535;
/// The largest stream id, and the largest window.
pub const MAX_31_BITS: u32 = u32::MAX >> 1;

pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const PRIORITY: u8 = 2;
pub const RST_STREAM: u8 = 3;
pub const SETTINGS: u8 = 4;
pub const PUSH_PROMISE: u8 = 5;
pub const PING: u8 = 6;
pub const GOAWAY: u8 = 7;
pub const WINDOW_UPDATE: u8 = 8;
pub const CONTINUATION: u8 = 9;

pub const END_STREAM: u8 = 0x1;
pub const ACK: u8 = 0x1;
pub const END_HEADERS: u8 = 0x4;
const PADDED: u8 = 0x8;
const HAS_PRIORITY: u8 = 0x20;

pub const HEADER_TABLE_SIZE: u16 = 1;
pub const ENABLE_PUSH: u16 = 2;
pub const MAX_CONCURRENT_STREAMS: u16 = 3;
pub const INITIAL_WINDOW_SIZE: u16 = 4;
pub const MAX_FRAME_SIZE: u16 = 5;
pub const MAX_HEADER_LIST_SIZE: u16 = 6;

pub const NO_ERROR: u32 = 0;
pub const PROTOCOL_ERROR: u32 = 1;
pub const FLOW_CONTROL_ERROR: u32 = 3;
pub const FRAME_SIZE_ERROR: u32 = 6;
pub const REFUSED_STREAM: u32 = 7;
pub const CANCEL: u32 = 8;
pub const COMPRESSION_ERROR: u32 = 9;
pub const ENHANCE_YOUR_CALM: u32 = 11;

pub fn error_name(code: u32) -> String {
    let names = "NO_ERROR PROTOCOL_ERROR INTERNAL_ERROR FLOW_CONTROL_ERROR SETTINGS_TIMEOUT \
        STREAM_CLOSED FRAME_SIZE_ERROR REFUSED_STREAM CANCEL COMPRESSION_ERROR CONNECT_ERROR \
        ENHANCE_YOUR_CALM INADEQUATE_SECURITY HTTP_1_1_REQUIRED";
    names.split(' ').nth(code as usize).map_or_else(|| format!("error code {code}"), str::to_owned)
}

/// A rule or limit that the server has broken: the error code to send it, and what it did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Violation(pub u32, pub &'static str);

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub kind: u8,
    pub flags: u8,
    pub id: u32,
    pub payload: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Takes a frame from the start of `input`, if all of it is there.
    #[inline]
    pub fn take(input: &mut &'a [u8]) -> Result<Option<Self>, Violation> {
        let Some((header, rest)) = input.split_first_chunk::<HEADER_BYTES>() else {
            return Ok(None);
        };
        let length = (number(header) >> 8) as usize;
        if length > MAX_PAYLOAD_BYTES {
            return Err(Violation(FRAME_SIZE_ERROR, "a frame of over 16 KiB"));
        }
        let Some((payload, rest)) = rest.split_at_checked(length) else { return Ok(None) };
        *input = rest;
        let id = number(&header[5..]) & MAX_31_BITS;
        Ok(Some(Self { kind: header[3], flags: header[4], id, payload }))
    }

    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// Checks the length, and whether a frame of this kind belongs to a stream or to the connection.
    #[inline]
    pub fn check(&self) -> Result<(), Violation> {
        let length = self.payload.len();
        let (has_its_length, is_in_place) = match self.kind {
            DATA | HEADERS | PRIORITY | CONTINUATION => (true, self.id != 0),
            RST_STREAM => (length == 4, self.id != 0),
            SETTINGS if self.has(ACK) => (length == 0, self.id == 0),
            SETTINGS => (length.is_multiple_of(6), self.id == 0),
            PING => (length == 8, self.id == 0),
            GOAWAY => (length >= 8, self.id == 0),
            WINDOW_UPDATE => (length == 4, true),
            _ => (true, true),
        };
        match (has_its_length, is_in_place) {
            (false, _) => Err(Violation(FRAME_SIZE_ERROR, "a frame of the wrong length")),
            (_, false) => Err(Violation(PROTOCOL_ERROR, "a frame on the wrong stream")),
            _ => Ok(()),
        }
    }

    /// The payload of DATA or HEADERS, without its padding and priority.
    #[inline]
    pub fn content(&self) -> Result<&'a [u8], Violation> {
        let padding = self.payload.first().filter(|_| self.has(PADDED)).copied().unwrap_or(0);
        let priority = if self.kind == HEADERS && self.has(HAS_PRIORITY) { 5 } else { 0 };
        let start = usize::from(self.has(PADDED)) + priority;
        (self.payload.len().checked_sub(padding.into()))
            .and_then(|end| self.payload.get(start..end))
            .ok_or(Violation(PROTOCOL_ERROR, "a frame with more padding than payload"))
    }
}

/// The big-endian number in the first four of `bytes`.
#[inline]
pub fn number(bytes: &[u8]) -> u32 {
    u32::from_be_bytes(*bytes.first_chunk().expect("the frame's length was checked"))
}

#[inline]
pub fn write(out: &mut Vec<u8>, kind: u8, flags: u8, id: u32, payload: &[u8]) {
    let ([_, l0, l1, l2], [i0, i1, i2, i3]) =
        ((payload.len() as u32).to_be_bytes(), id.to_be_bytes());
    out.extend_from_slice(&[l0, l1, l2, kind, flags, i0, i1, i2, i3]);
    out.extend_from_slice(payload);
}
