//! What is sent, over any transport.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Post,
    Get,
    Delete,
}

impl Verb {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Post => "POST",
            Self::Get => "GET",
            Self::Delete => "DELETE",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub verb: Verb,
    /// A path and query in place of the endpoint's.
    pub path: Option<&'a str>,
    /// Runs of `Name: value\r\n` lines.
    pub headers: &'a [&'a [u8]],
    pub body: &'a [u8],
}

impl<'a> Request<'a> {
    pub fn post(headers: &'a [&'a [u8]], body: &'a [u8]) -> Self {
        Self { verb: Verb::Post, path: None, headers, body }
    }

    pub fn bare(verb: Verb, headers: &'a [&'a [u8]]) -> Self {
        Self { verb, path: None, headers, body: &[] }
    }
}
