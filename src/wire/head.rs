//! The status and headers of a reply, over either version of HTTP.

use std::borrow::Cow;

#[derive(Clone, Debug, Default)]
pub struct Head {
    pub status: u16,
    pub media: Media,
    pub encoding: Encoding,
    /// `name:value` lines, in one buffer that the next reply reuses.
    fields: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Media {
    Json,
    EventStream,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Identity,
    Gzip,
    Deflate,
    Brotli,
    Zstd,
    Unknown,
}

impl Head {
    /// Begins the head of another reply.
    pub fn restart(&mut self, status: u16) {
        (self.status, self.media, self.encoding) = (status, Media::Other, Encoding::Identity);
        self.fields.clear();
    }

    /// Becomes a copy of `other`, in the buffer that it already has.
    #[inline]
    pub(super) fn copy_from(&mut self, other: &Self) {
        (self.status, self.media, self.encoding) = (other.status, other.media, other.encoding);
        self.fields.clone_from(&other.fields);
    }

    pub fn push(&mut self, name: &str, value: &[u8]) {
        self.fields.extend_from_slice(name.as_bytes());
        self.fields.push(b':');
        // A folded value is one line.
        self.fields.extend(
            value.iter().map(|&byte| if byte == b'\r' || byte == b'\n' { b' ' } else { byte }),
        );
        if name.eq_ignore_ascii_case("content-type") {
            self.media = Media::of(&self.fields[self.fields.len() - value.len()..]);
        } else if name.eq_ignore_ascii_case("content-encoding") {
            list(value).for_each(|coding| self.add_coding(coding));
        }
        self.fields.push(b'\n');
    }

    pub(super) fn add_coding(&mut self, coding: &[u8]) {
        self.encoding = match (self.encoding, &coding.to_ascii_lowercase()[..]) {
            (so_far, b"identity" | b"") => so_far,
            (Encoding::Identity, b"gzip" | b"x-gzip") => Encoding::Gzip,
            (Encoding::Identity, b"deflate") => Encoding::Deflate,
            (Encoding::Identity, b"br") => Encoding::Brotli,
            (Encoding::Identity, b"zstd") => Encoding::Zstd,
            _ => Encoding::Unknown,
        };
    }

    /// The first value of a header, if it is UTF-8.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values(name).find_map(|value| str::from_utf8(value).ok())
    }

    /// Every value of a header that may be repeated.
    pub fn all(&self, name: &str) -> impl Iterator<Item = Cow<'_, str>> {
        self.values(name).map(String::from_utf8_lossy)
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        self.fields.split(|&byte| byte == b'\n').filter_map(move |line| {
            let (ours, rest) = line.split_at_checked(name.len())?;
            let value = rest.strip_prefix(b":")?;
            ours.eq_ignore_ascii_case(name.as_bytes()).then(|| value.trim_ascii())
        })
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

impl Media {
    /// The `Accept` header of a Streamable HTTP request.
    pub const ACCEPTED: &str = "application/json, text/event-stream";

    /// Of a trimmed `Content-Type`, or of one range of `Accept`.
    pub fn of(content_type: &[u8]) -> Self {
        let is = |essence: &[u8]| {
            content_type.split_at_checked(essence.len()).is_some_and(|(start, rest)| {
                let next = rest.iter().find(|byte| !matches!(byte, b' ' | b'\t'));
                start.eq_ignore_ascii_case(essence) && matches!(next, None | Some(b';'))
            })
        };
        if is(b"application/json") {
            Self::Json
        } else if is(b"text/event-stream") {
            Self::EventStream
        } else {
            Self::Other
        }
    }
}

/// The members of a comma-separated header value.
pub(super) fn list(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.split(|&byte| byte == b',').map(<[u8]>::trim_ascii)
}
