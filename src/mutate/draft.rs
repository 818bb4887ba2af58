//! A request while it is being mutated, and the step that turns it into bytes.

use super::{
    Base, Field, Form, Garble, Kind, Mutation, Planted, Style, Subject, headers::VersionHeader,
    tree::Node,
};
use crate::protocol::{
    Revision,
    classify::{Capability, Context, MAX_BATCH, MAX_BODY, ToolPolicy, Transport},
    meta,
    rules::{Faults, Level, Rule},
};

pub(super) const VERSION: &[&str] = &["params", "_meta", meta::PROTOCOL_VERSION];
pub(super) const CAPABILITIES: &[&str] = &["params", "_meta", meta::CLIENT_CAPABILITIES];
pub(super) const VALID: Faults = Faults::NONE;
/// Stands where a name is needed that nothing has.
pub(super) const DECOY: &str = "mcpvolley-decoy";

/// Faults that leave the rest of the body unread, so that no other fault in it counts.
const UNREADABLE: [Rule; 4] =
    [Rule::JsonEncoding, Rule::JsonSyntax, Rule::JsonDepth, Rule::JsonValue];

pub(super) struct Draft<'a> {
    pub subject: &'a Subject,
    pub number: u32,
    pub root: Node<'a>,
    /// The method and the tool whose rules the request is subject to, while it still names them.
    pub method: Option<&'a str>,
    pub tool: Option<&'a ToolPolicy>,
    pub styles: Vec<&'a Style>,
    pub version_header: VersionHeader,
    /// Faults that are found before the body is read.
    pub gate: Faults,
    pub header_faults: Faults,
    pub session_fault: Faults,
    pub out: Planted,
}

pub(super) fn build(
    subject: &Subject,
    base: &Base,
    mutations: &[Mutation],
    number: u32,
) -> Option<Planted> {
    let clashes = |one: &Mutation| match one {
        Mutation::Form(form) => !mutations.iter().all(|other| suits(form, other)),
        _ => false,
    };
    if mutations.iter().any(clashes) {
        return None;
    }
    let mut draft = Draft::new(subject, base, number);
    // What the request is comes first, as it decides which members and headers there are to change.
    mutations.iter().try_for_each(|mutation| draft.reshape(mutation))?;
    mutations.iter().try_for_each(|mutation| draft.change_body(mutation))?;
    draft.write_headers(mutations)?;
    draft.finish(mutations)
}

impl<'a> Draft<'a> {
    fn new(subject: &'a Subject, base: &'a Base, number: u32) -> Self {
        let revision = subject.revision;
        let named = |tool: &&ToolPolicy| base.params["name"] == tool.name.as_str();
        let mut draft = Self {
            subject,
            number,
            root: Node::object([
                ("jsonrpc", Node::text("2.0")),
                ("id", Node::json(number)),
                ("method", Node::text(base.method.as_str())),
                ("params", Node::from(&base.params)),
            ]),
            method: Some(&base.method),
            tool: subject.policy.tools.iter().find(named).filter(|_| base.method == "tools/call"),
            styles: Vec::new(),
            version_header: VersionHeader::new(subject),
            gate: VALID,
            header_faults: VALID,
            session_fault: VALID,
            out: Planted {
                context: Context {
                    transport: Transport::Stdio,
                    negotiated: Some(revision).filter(|revision| !revision.is_modern()),
                },
                verb: "POST",
                headers: Vec::new(),
                body: Vec::with_capacity(512),
                kind: Kind::Request,
                faults: VALID,
                id: None,
                requested: None,
                undeclared: Vec::new(),
                ceiling: Level::Must,
                may_fail: false,
                tampered: false,
                breaks_http: false,
            },
        };
        if revision.is_modern() {
            draft.add_meta();
        }
        draft
    }

    pub fn is_modern(&self) -> bool {
        self.subject.revision.is_modern()
    }

    pub fn cap(&mut self, level: Level) {
        self.out.ceiling = self.out.ceiling.min(level);
    }

    /// The client capabilities that the request depends on.
    pub fn needs(&self) -> Vec<Capability> {
        if self.method.is_some_and(|method| method.starts_with("tasks/")) {
            return vec![Capability::Extension(meta::TASKS_EXTENSION.to_owned())];
        }
        self.tool.map(|tool| tool.requires.clone()).unwrap_or_default()
    }

    pub fn add_meta(&mut self) -> Option<()> {
        let meta = Node::object([
            (meta::PROTOCOL_VERSION, Node::text(Revision::LATEST.as_str())),
            (meta::CLIENT_INFO, Node::raw(r#"{"name":"mcpvolley","version":"1"}"#)),
            (meta::CLIENT_CAPABILITIES, Node::object([])),
        ]);
        self.root.put(&["params", "_meta"], meta, VALID)?;
        let method = self.method;
        if method.is_some_and(|method| method.starts_with("tasks/")) {
            self.declare("extensions", Some(meta::TASKS_EXTENSION), VALID)?;
        }
        self.tool.into_iter().flat_map(|tool| &tool.requires).try_for_each(|capability| {
            let (outer, inner) = capability.path();
            self.declare(outer, inner, VALID)
        })
    }

    /// Declares a capability, or a member of one.
    pub fn declare(
        &mut self,
        outer: &'a str,
        inner: Option<&'a str>,
        faults: Faults,
    ) -> Option<()> {
        let path = ["params", "_meta", meta::CLIENT_CAPABILITIES, outer, inner.unwrap_or_default()];
        if self.root.get(&path[..4]).is_none() {
            self.root.put(&path[..4], Node::object([]), VALID)?;
        }
        inner.map_or(Some(()), |_| self.root.put(&path, Node::object([]), faults))
    }

    fn finish(mut self, mutations: &'a [Mutation]) -> Option<Planted> {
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
        Some(Planted { faults: faults | self.gate, ..self.out })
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

/// Whether a mutation can go with this form. Most have no meaning outside an ordinary request.
fn suits(form: &Form, mutation: &Mutation) -> bool {
    match mutation {
        Mutation::Form(other) => std::ptr::eq(form, other),
        Mutation::Style(_) | Mutation::Origin(_) | Mutation::Host(_) => true,
        Mutation::ContentType(_) | Mutation::Accept(_) => {
            !matches!(form, Form::Get | Form::Delete | Form::Put)
        }
        Mutation::Session(_) => matches!(form, Form::Get | Form::Delete | Form::Cancellation),
        _ => false,
    }
}
