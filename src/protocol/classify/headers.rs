//! The headers of a request, and the rules that need nothing else.

use super::Policy;
use crate::{
    protocol::{
        mirror::PARAM_PREFIX,
        rules::{Faults, Rule},
    },
    wire::Media,
};

/// A request's header fields, borrowed from wherever they are kept.
pub trait Headers {
    /// Each name and value, with a repeated header as often as it occurs.
    fn fields(&self) -> impl Iterator<Item = (&str, &[u8])>;
}

impl Headers for http::HeaderMap {
    fn fields(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.iter().map(|(name, value)| (name.as_str(), value.as_bytes()))
    }
}

impl<N: AsRef<str>, V: AsRef<[u8]>> Headers for [(N, V)] {
    fn fields(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.iter().map(|(name, value)| (name.as_ref(), value.as_ref()))
    }
}

/// What a message on stdio has for headers.
pub const NO_HEADERS: &[(&str, &str)] = &[];

/// A header that takes one value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Header<'a> {
    #[default]
    Absent,
    One(&'a [u8]),
    Repeated,
}

impl<'a> Header<'a> {
    pub fn value(self) -> Option<&'a [u8]> {
        match self {
            Self::One(value) => Some(value),
            _ => None,
        }
    }

    fn add(&mut self, value: &'a [u8]) {
        *self = if *self == Self::Absent { Self::One(trim(value)) } else { Self::Repeated };
    }

    /// The `Mcp-Param-{mirror}` header.
    pub fn param(headers: &'a (impl Headers + ?Sized), mirror: &str) -> Self {
        let mut header = Self::Absent;
        for (name, value) in headers.fields() {
            if name.split_at_checked(PARAM_PREFIX.len()).is_some_and(|(prefix, rest)| {
                prefix.eq_ignore_ascii_case(PARAM_PREFIX) && rest.eq_ignore_ascii_case(mirror)
            }) {
                header.add(value);
            }
        }
        header
    }
}

/// The headers that the rules read on every request.
#[derive(Default)]
pub(super) struct Known<'a> {
    pub version: Header<'a>,
    pub method: Header<'a>,
    pub name: Header<'a>,
    pub session: Header<'a>,
}

impl<'a> Known<'a> {
    /// Collects the headers, and adds the faults of `Origin`, `Host` and the media types.
    pub fn read(
        policy: &Policy,
        has_body: bool,
        headers: &'a (impl Headers + ?Sized),
        faults: &mut Faults,
    ) -> Self {
        let mut known = Self::default();
        let mut content_type = Header::Absent;
        let (mut takes_json, mut takes_events) = (false, false);
        for (name, value) in headers.fields() {
            let is = |wanted: &str| name.eq_ignore_ascii_case(wanted);
            if is("mcp-protocol-version") {
                known.version.add(value);
            } else if is("mcp-method") {
                known.method.add(value);
            } else if is("mcp-name") {
                known.name.add(value);
            } else if is("mcp-session-id") {
                known.session.add(value);
            } else if is("content-type") {
                content_type.add(value);
            } else if is("accept") {
                for range in value.split(|&byte| byte == b',') {
                    let media = Media::of(trim(range));
                    takes_json |= media == Media::Json;
                    takes_events |= media == Media::EventStream;
                }
            } else if is("origin") && !policy.origins.has_origin(trim(value)) {
                faults.insert(Rule::Origin);
            } else if is("host") && !policy.hosts.has_host(trim(value)) {
                faults.insert(Rule::Host);
            }
        }
        if has_body {
            if content_type.value().map(Media::of) != Some(Media::Json) {
                faults.insert(Rule::ContentType);
            }
            if !(takes_json && takes_events) {
                faults.insert(Rule::Accept);
            }
        }
        known
    }
}

/// Strips the optional white space of RFC 9110, which is narrower than ASCII's.
fn trim(mut value: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', rest @ ..] | [rest @ .., b' ' | b'\t'] = value {
        value = rest;
    }
    value
}
