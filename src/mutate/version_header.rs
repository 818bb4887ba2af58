//! What a mutation has made of the version header.

use crate::protocol::Revision;

/// What became of `MCP-Protocol-Version`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum VersionHeader {
    Absent,
    One(Vec<u8>),
    Malformed(Vec<u8>),
    Repeated,
}

impl From<&[u8]> for VersionHeader {
    fn from(date: &[u8]) -> Self {
        Self::One(date.to_vec())
    }
}

impl VersionHeader {
    pub fn new(subject: &super::Subject) -> Self {
        let is_sent = subject.http && subject.revision >= Revision::V2025_06_18;
        if is_sent { subject.revision.as_str().as_bytes().into() } else { Self::Absent }
    }

    pub fn modern() -> Self {
        Revision::LATEST.as_str().as_bytes().into()
    }

    pub fn value(&self) -> Option<&[u8]> {
        if let Self::One(date) = self { Some(date) } else { None }
    }
}
