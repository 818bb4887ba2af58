//! Which revision a message speaks, and the rules of versions and sessions.

use super::{Arrival, Fields, Findings, Headers, Raw, headers::Header};
use crate::protocol::{Revision, mirror, rules::Rule};

impl<H: Headers + ?Sized> Arrival<'_, H> {
    /// The revision of a message whose body does not choose one.
    pub(super) fn ambient_revision(&self) -> Revision {
        let (policy, negotiated) = (self.policy, self.context.negotiated);
        let named = self.known.version.value().and_then(|date| policy.find(date));
        let unnamed = self.is_http() && self.known.version == Header::Absent;
        named
            .filter(|revision| revision.is_modern())
            .or(negotiated.filter(|_| policy.legacy().is_some()))
            .or(named)
            .or_else(|| policy.headerless().filter(|_| unnamed))
            .or_else(|| policy.modern())
            .or_else(|| policy.legacy())
            .unwrap_or(Revision::LATEST)
    }

    pub(super) fn is_modern_by_meta(&self, fields: &Fields<'_>) -> bool {
        fields.has_modern_meta() && self.policy.modern().is_some()
    }

    pub(super) fn revision(&self, method: &str, fields: &Fields<'_>) -> Revision {
        if let Some(modern) = self.policy.modern().filter(|_| fields.has_modern_meta()) {
            return modern;
        }
        match (method, self.policy.legacy()) {
            ("initialize", Some(newest)) => {
                let asked =
                    fields.params.and_then(|params| params.get("protocolVersion")?.as_str());
                asked.and_then(|date| self.policy.find_legacy(date.as_bytes())).unwrap_or(newest)
            }
            // A legacy client may ping before it initializes.
            ("ping", Some(newest)) if !self.is_http() => self.context.negotiated.unwrap_or(newest),
            _ => self.ambient_revision(),
        }
    }

    /// The rules for anything that a legacy client sends.
    pub(super) fn check_session(&self, method: &str, found: &mut Findings) {
        let opening = method == "initialize";
        // Before 2025-06-18 the header had no meaning.
        if self.policy.legacy() >= Some(Revision::V2025_06_18) {
            match self.known.version {
                Header::Repeated => found.add_about(Rule::HeaderRepeated, "MCP-Protocol-Version"),
                Header::One(date) if self.policy.find_legacy(date).is_none() => {
                    found.add(if opening {
                        Rule::InitializeHeader
                    } else {
                        Rule::LegacyVersionHeader
                    });
                    found.requested = String::from_utf8_lossy(date).into_owned();
                }
                _ => {}
            }
        }
        if opening || self.context.negotiated.is_some() {
            return;
        }
        match (self.is_http(), self.known.session) {
            (false, _) if method != "ping" => found.add(Rule::Uninitialized),
            (true, Header::Absent) if self.policy.sessions => found.add(Rule::Uninitialized),
            (true, _) if self.policy.sessions => found.add(Rule::SessionUnknown),
            _ => {}
        }
    }

    /// The rules for the version of a modern request, in its header and in its `_meta`.
    pub(super) fn check_version(&self, fields: &Fields<'_>, found: &mut Findings) {
        let header = if self.is_http() { self.version_header(found) } else { None };
        let body = fields.version.and_then(Raw::as_str);
        let body = body.as_deref().map(str::as_bytes);
        let is_unsupported = |date: &&[u8]| self.policy.find(date).is_none();
        if let Some(date) = body.filter(is_unsupported).or(header.filter(is_unsupported)) {
            found.add(Rule::VersionUnsupported);
            found.requested = String::from_utf8_lossy(date).into_owned();
        }
        if header.zip(body).is_some_and(|(header, body)| header != body) {
            found.add(Rule::VersionMismatch);
        } else if let Some(legacy) = body.or(header).and_then(|date| self.policy.find_legacy(date))
        {
            found.add(Rule::VersionLegacy);
            found.requested = legacy.to_string();
        }
    }

    /// The version header, if there is exactly one and it is well formed.
    fn version_header(&self, found: &mut Findings) -> Option<&[u8]> {
        match self.known.version {
            Header::Absent if self.policy.headerless().is_some() => {
                found.add(Rule::VersionHeaderOmitted);
            }
            Header::Absent => found.add(Rule::VersionHeaderMissing),
            Header::Repeated => found.add_about(Rule::HeaderRepeated, "MCP-Protocol-Version"),
            Header::One(date @ [_, ..]) if mirror::is_header_text(date) => {
                return Some(date);
            }
            Header::One(_) => found.add(Rule::VersionHeaderMalformed),
        }
        None
    }
}
