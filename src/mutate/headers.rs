//! The headers of a request: those that follow from its body, the gate, and the session.

use super::{
    Argument, DECOY, Extra, Header, Kind, Media, Mutation, Session, draft::Draft, tree::Node,
};
use crate::protocol::{
    classify::Allowed,
    mirror,
    rules::{Level, Rule},
};

pub(super) const VERSION_HEADER: &str = "MCP-Protocol-Version";
const SESSION_HEADER: &str = "Mcp-Session-Id";

/// Whether a header carries this text as it is.
pub(super) fn is_plain_header(text: &str) -> bool {
    !text.is_empty() && mirror::encode(text) == text
}

impl<'a> Draft<'a> {
    pub(super) fn write_headers(&mut self, mutations: &'a [Mutation]) -> Option<()> {
        if self.subject.http {
            self.standard_headers();
        }
        let mut touched = Vec::new();
        for mutation in mutations {
            // A second change to a header would undo what is known about the first.
            if let Some(name) = self.change_headers(mutation)? {
                if touched.contains(&name) {
                    return None;
                }
                touched.push(name);
            }
        }
        (self.subject.http || self.out.headers.is_empty()).then_some(())
    }

    fn standard_headers(&mut self) {
        let mut headers = Vec::with_capacity(8);
        let mut add = |name: &str, value: &[u8]| headers.push((name.to_owned(), value.to_vec()));
        if self.out.verb == "POST" {
            add("Content-Type", b"application/json");
        }
        add("Accept", crate::wire::Media::ACCEPTED.as_bytes());
        let opening = self.out.kind == Kind::Handshake;
        if let Some(session) = self.subject.session.as_ref().filter(|_| !opening) {
            add(SESSION_HEADER, session.as_bytes());
        }
        if let Some(date) = self.version_header.value() {
            add(VERSION_HEADER, date);
        }
        if if opening { self.version_header.value().is_some() } else { self.is_modern() } {
            let method = self.root.text_at(&["method"]).or(self.method);
            method.inspect(|method| add("Mcp-Method", method.as_bytes()));
            let source = self.method.and_then(mirror::name_source);
            if let Some(name) = source.and_then(|key| self.root.text_at(&["params", key])) {
                add("Mcp-Name", mirror::encode(name).as_bytes());
            }
            for index in 0..self.tool.map_or(0, |tool| tool.mirrors.len()) {
                let name = self.header_name(&Header::Param(index));
                if let Some((name, text)) = name.zip(self.mirrored_text(index)) {
                    add(&name, mirror::encode(text).as_bytes());
                }
            }
        }
        self.out.headers = headers;
    }

    fn mirrored_text(&self, index: usize) -> Option<&str> {
        match self.root.get(&self.mirrored(index)?)? {
            Node::Text(text) => Some(text),
            Node::Raw(json) if !matches!(json[0], b'n' | b'[') => str::from_utf8(json).ok(),
            _ => None,
        }
    }

    pub(super) fn header_name(&self, header: &Header) -> Option<String> {
        Some(match header {
            Header::Version => VERSION_HEADER.to_owned(),
            Header::Method => "Mcp-Method".to_owned(),
            Header::Name => "Mcp-Name".to_owned(),
            Header::Param(index) => {
                format!("{}{}", mirror::PARAM_PREFIX, self.tool?.mirrors.get(*index)?.name)
            }
        })
    }

    /// Removes a header, and returns its value.
    pub(super) fn take(&mut self, name: &str) -> Option<Vec<u8>> {
        let index = self.out.headers.iter().position(|(other, _)| other == name)?;
        Some(self.out.headers.remove(index).1)
    }

    /// Returns the name of the header that the mutation changed, if it is about one.
    fn change_headers(&mut self, mutation: &'a Mutation) -> Option<Option<String>> {
        let policy = &self.subject.policy;
        let is_foreign = |allowed: &Allowed, value: &str| matches!(allowed, Allowed::LoopbackAnd(list) if !list.iter().any(|one| one == value));
        let (name, value) = match mutation {
            Mutation::Header(header, edit) => return self.edit(header, edit).map(Some),
            Mutation::Argument(index, argument) => return self.restate(*index, argument).map(Some),
            Mutation::Origin(origin) if is_foreign(&policy.origins, origin) => {
                self.gate.insert(Rule::Origin);
                // An opaque origin names no site, and the specification does not call it invalid.
                if origin == "null" {
                    self.cap(Level::Note);
                }
                ("Origin", Some(origin.as_str()))
            }
            Mutation::Host(host) if is_foreign(&policy.hosts, host) => {
                self.gate.insert(Rule::Host);
                ("Host", Some(host.as_str()))
            }
            Mutation::ContentType(media) => ("Content-Type", self.media(media, Rule::ContentType)?),
            Mutation::Accept(media) => ("Accept", self.media(media, Rule::Accept)?),
            Mutation::Session(session) => (SESSION_HEADER, self.session(session)?),
            Mutation::Extra(Extra::NameHeader)
                if self.method.and_then(mirror::name_source).is_none() =>
            {
                self.cap(Level::Note);
                ("Mcp-Name", Some(DECOY))
            }
            // Only intermediaries are told to ignore such a header.
            Mutation::Extra(Extra::ParamHeader) => {
                self.cap(Level::Should);
                ("Mcp-Param-Mcpvolley-Decoy", Some(DECOY))
            }
            Mutation::Extra(Extra::LastEventId) if self.is_modern() => {
                self.cap(Level::Should);
                ("Last-Event-ID", Some("1"))
            }
            Mutation::Origin(_) | Mutation::Host(_) => return None,
            Mutation::Extra(Extra::NameHeader | Extra::LastEventId) => return None,
            _ => return Some(None),
        };
        if value.is_some_and(|value| !is_plain_header(value)) {
            return None;
        }
        self.take(name);
        self.out.headers.extend(value.map(|value| (name.to_owned(), value.into())));
        Some(Some(name.to_owned()))
    }

    /// Makes the header of a mirrored argument say something other than the plain value.
    fn restate(&mut self, index: usize, argument: &Argument) -> Option<String> {
        let name = self.header_name(&Header::Param(index))?;
        let value = match argument {
            Argument::HeaderOnly if self.is_modern() => {
                self.header_faults.insert(Rule::ParamHeaderUnexpected);
                DECOY.to_owned()
            }
            Argument::Decimal if self.root.text_at(&self.mirrored(index)?).is_none() => {
                self.cap(Level::Should);
                format!("{}.0", str::from_utf8(&self.take(&name)?).ok()?.parse::<i32>().ok()?)
            }
            Argument::HeaderOnly | Argument::Decimal => return None,
            _ => return Some(name),
        };
        self.out.headers.push((name.clone(), value.into_bytes()));
        Some(name)
    }

    fn media(&mut self, media: &Media, rule: Rule) -> Option<Option<&'static str>> {
        let value = match (media, rule) {
            _ if !self.subject.http => return None,
            (Media::Missing, _) => None,
            (Media::Plain, _) => Some("text/plain"),
            (Media::Wildcard, _) => Some("*/*"),
            (Media::JsonOnly, Rule::Accept) => Some("application/json"),
            (Media::JsonOnly, _) => return None,
            (Media::Decorated, Rule::Accept) => {
                Some("text/event-stream;q=0.9,Application/JSON ;q=1")
            }
            (Media::Decorated, _) => Some("Application/JSON; charset=utf-8"),
        };
        if *media == Media::Decorated {
            self.cap(Level::Note);
        } else {
            self.gate.insert(rule);
        }
        Some(value)
    }

    fn session(&mut self, session: &Session) -> Option<Option<&'static str>> {
        let (policy, foreign) = (&self.subject.policy, *session == Session::Foreign);
        let pings = self.root.text_at(&["method"]) == Some("ping");
        match (self.is_modern(), self.subject.http) {
            (true, _) if !foreign => return None,
            (true, _) if policy.legacy().is_none() => self.cap(Level::Should),
            (false, false) if !pings => self.session_fault = Rule::Uninitialized.into(),
            (false, true) if policy.sessions => {
                let rule = if foreign { Rule::SessionUnknown } else { Rule::Uninitialized };
                self.session_fault = rule.into();
            }
            _ => self.cap(Level::Note),
        }
        self.out.context.negotiated = None;
        Some(foreign.then_some(DECOY))
    }
}
