//! From a draft to its bytes, and to the faults that a server can see in them.

use super::{
    DECOY, Field, Garble, Kind, MutatedRequest, Mutation,
    draft::{CAPABILITIES, Draft, VALID, VERSION},
    tree::Node,
};
use crate::protocol::{
    Revision,
    classify::{MAX_BATCH, MAX_BODY, Transport},
    rules::{Faults, Level, Rule},
};

/// Faults that leave the rest of the body unread, so that no other fault in it counts.
const UNREADABLE: [Rule; 4] =
    [Rule::JsonEncoding, Rule::JsonSyntax, Rule::JsonDepth, Rule::JsonValue];

impl<'a> Draft<'a> {
    pub(super) fn finish(mut self, mutations: &'a [Mutation]) -> Option<MutatedRequest> {
        if !self.keeps_its_era() {
            return None;
        }
        let mut faults = self.message_faults()?;
        self.out.id = match self.root.get(&["id"]) {
            Some(Node::Raw(id)) if !self.root.faults().contains(Rule::IdType) => {
                str::from_utf8(id).ok()
            }
            _ => None,
        }
        .filter(|_| self.out.kind != Kind::Response)
        .map(str::to_owned);
        if self.repeat(mutations)? {
            faults = Rule::DuplicateKey.into();
        }
        faults = self.write_body(faults)?;

        let garbled = mutations.iter().filter_map(|mutation| match mutation {
            Mutation::Garble(garble) => Some(self.garble(garble)),
            _ => None,
        });
        let mut unreadable: Vec<_> = garbled.collect();
        unreadable.extend(self.root.faults().iter().filter(|rule| UNREADABLE.contains(rule)));
        unreadable.extend((self.out.body.len() > MAX_BODY).then_some(Rule::BodySize));
        let mut payloads = mutations.iter().filter(|one| matches!(one, Mutation::Payload(_)));
        match (&unreadable[..], self.out.kind) {
            _ if payloads.nth(1).is_some() => return None,
            ([], _) => {}
            ([rule], Kind::Request) => (faults, self.out.id) = ((*rule).into(), None),
            _ => return None,
        }
        if self.subject.http {
            self.out.context.transport = Transport::Http(self.out.verb.into());
        }
        Some(MutatedRequest { faults: faults | self.gate, ..self.out })
    }

    /// A dual-era server tells the eras apart by the very things that mutations take away.
    fn keeps_its_era(&self) -> bool {
        let (policy, http) = (&self.subject.policy, self.subject.http);
        let marked = self.root.get(VERSION).or(self.root.get(CAPABILITIES)).is_some();
        let named = self.version_header.value().and_then(|date| policy.find(date));
        let pings = !http && self.root.text_at(&["method"]) == Some("ping");
        let is_tasks = self.root.text_at(&["method"]).is_some_and(|one| one.starts_with("tasks/"));
        if is_tasks && !self.is_modern() && self.out.context.negotiated.is_none() {
            // Outside a session, it is open whether the revision is one that has tasks.
            false
        } else if policy.modern().is_none() || policy.legacy().is_none() {
            true
        } else if self.is_modern() {
            marked
                || self.out.kind == Kind::Handshake
                || named.is_some_and(Revision::is_modern)
                || !(http || pings)
        } else {
            let settled = self.out.context.negotiated.is_some() || pings;
            !marked && named.map_or(settled, |named| !named.is_modern())
        }
    }

    /// The faults of the message, supposing that its JSON can be read.
    fn message_faults(&mut self) -> Option<Faults> {
        let body = self.root.faults();
        let session = if self.subject.http { self.session_faults() } else { VALID };
        if self.out.kind == Kind::Request && self.root.get(&["id"]).is_none() {
            self.out.kind = Kind::Notification;
        }
        if body.contains(Rule::CapabilityRequired) && self.out.undeclared.is_empty() {
            return None;
        }
        Some(match self.out.kind {
            _ if body.contains(Rule::Envelope) => Rule::Envelope.into(),
            Kind::Notification => {
                let envelope =
                    |rule: &Rule| matches!(rule, Rule::JsonrpcVersion | Rule::ParamsType);
                body.iter().filter(envelope).collect::<Faults>() | session
            }
            Kind::Response | Kind::Listen | Kind::EndSession if self.is_modern() => body,
            _ if self.is_modern() && self.out.kind != Kind::Handshake => {
                body | self.header_faults | self.version_faults()
            }
            Kind::Handshake => body | self.header_faults,
            _ => body | self.session_faults(),
        })
    }

    /// Writes each repeated member a second time, and tells whether there was one.
    fn repeat(&mut self, mutations: &[Mutation]) -> Option<bool> {
        let mut repeated = false;
        for mutation in mutations {
            let Mutation::Repeat(field) = mutation else { continue };
            let path =
                self.path(field).filter(|_| !matches!(field, Field::Member | Field::Capability))?;
            self.root.get(&path)?;
            let (key, parent) = path.split_last()?;
            let entries = self.root.entries(parent)?;
            let mut twin = entries.iter().find(|entry| entry.key == *key)?.clone();
            if *field == Field::Name {
                twin.node = Node::text(DECOY);
            }
            twin.faults = VALID;
            entries.insert(entries.iter().position(|entry| entry.key == *key)?, twin);
            repeated = true;
        }
        Some(repeated)
    }

    fn write_body(&mut self, faults: Faults) -> Option<Faults> {
        let count = match self.out.kind {
            Kind::Batch(count) => count,
            _ if self.out.verb != "POST" => return Some(faults),
            _ => {
                self.root.write(&self.styles, &mut self.out.body);
                return Some(faults);
            }
        };
        for index in 0..count {
            self.out.body.push(if index == 0 { b'[' } else { b',' });
            self.root.put(&["id"], Node::text(format!("{}.{index}", self.number)), VALID)?;
            self.root.write(&self.styles, &mut self.out.body);
        }
        self.out.body.push(b']');
        self.out.id = None;
        // That revision defers to JSON-RPC, which has batches, and says no more.
        if self.subject.revision == Revision::V2024_11_05 {
            self.cap(Level::Note);
        }
        Some(match self.subject.revision {
            Revision::V2025_03_26 if count > MAX_BATCH => Rule::BatchSize.into(),
            Revision::V2025_03_26 => faults,
            _ => Rule::Batch.into(),
        })
    }

    fn garble(&mut self, garble: &Garble) -> Rule {
        let body = &mut self.out.body;
        let (whole, rule): (&[u8], _) = match garble {
            Garble::Empty if self.subject.http => (b"", Rule::JsonSyntax),
            Garble::Empty => (b"", Rule::BlankLine),
            Garble::EmptyBatch => (b"[]", Rule::Envelope),
            Garble::Scalar => (b"42", Rule::Envelope),
            Garble::Truncated => {
                body.truncate(body.trim_ascii_end().len().saturating_sub(1));
                return Rule::JsonSyntax;
            }
            Garble::Trailing => {
                body.push(b'x');
                return Rule::JsonSyntax;
            }
            Garble::ByteOrderMark => {
                body.splice(..0, "\u{feff}".bytes());
                return Rule::JsonEncoding;
            }
        };
        *body = whole.to_vec();
        rule
    }
}
