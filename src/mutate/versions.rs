//! The version in the header, and the faults that it makes with the one in the body.

use super::{
    draft::{Draft, VALID, VERSION},
    version_header::VersionHeader,
};
use crate::protocol::rules::{Faults, Rule};

impl Draft<'_> {
    /// The faults of a legacy message's session and version header.
    pub(super) fn session_faults(&mut self) -> Faults {
        let is_legacy = |date| self.subject.policy.find(date).is_some_and(|one| !one.is_modern());
        let header = match &self.version_header {
            _ if self.is_modern() => VALID,
            VersionHeader::Repeated => Rule::HeaderRepeated.into(),
            VersionHeader::One(date) | VersionHeader::Malformed(date) if !is_legacy(date) => {
                self.out.requested = Some(String::from_utf8_lossy(date).into_owned());
                Rule::LegacyVersionHeader.into()
            }
            _ => VALID,
        };
        header | self.session_fault
    }

    /// The faults of a modern request's two versions, which mutations set independently.
    pub(super) fn version_faults(&mut self) -> Faults {
        let policy = &self.subject.policy;
        let mut faults = match self.version_header {
            VersionHeader::Absent if !self.subject.http => VALID,
            VersionHeader::Absent if policy.headerless().is_some() => {
                Rule::VersionHeaderOmitted.into()
            }
            VersionHeader::Absent => Rule::VersionHeaderMissing.into(),
            VersionHeader::Malformed(_) => Rule::VersionHeaderMalformed.into(),
            VersionHeader::Repeated => Rule::HeaderRepeated.into(),
            VersionHeader::One(_) => VALID,
        };
        let header = self.version_header.value().and_then(|date| str::from_utf8(date).ok());
        let dates: Vec<_> = self.root.text_at(VERSION).into_iter().chain(header).collect();
        let agree = dates.iter().all(|date| *date == dates[0]);
        if !agree {
            faults.insert(Rule::VersionMismatch);
        }
        for date in dates.into_iter().rev() {
            match policy.find(date.as_bytes()) {
                None => faults.insert(Rule::VersionUnsupported),
                Some(known) if agree && !known.is_modern() => faults.insert(Rule::VersionLegacy),
                Some(_) => continue,
            }
            self.out.requested = Some(date.to_owned());
        }
        faults
    }
}
