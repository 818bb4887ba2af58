//! Mutations of the values inside a message.

use serde_json::Value;

use super::{
    Argument, DECOY, Declared, Extra, Field, Id, Mutation, Payload, Retry,
    draft::{CAPABILITIES, Draft, VALID, VERSION},
    headers::is_plain_header,
    tree::Node,
};
use crate::protocol::{
    classify::{Capability, MAX_DEPTH},
    meta,
    rules::{Faults, Level, Rule},
};

const TRACEPARENT: &str = "00-00000000000000000000000000000001-0000000000000001-01";

impl<'a> Draft<'a> {
    pub(super) fn change_body(&mut self, mutation: &'a Mutation) -> Option<()> {
        let unless = |valid: &bool, rule: Rule| if *valid { VALID } else { rule.into() };
        match mutation {
            Mutation::Version(date) if self.subject.http && !is_plain_header(date) => None,
            Mutation::Version(date) | Mutation::BodyVersion(date) if self.is_modern() => {
                if self.subject.http && matches!(mutation, Mutation::Version(_)) {
                    self.version_header = date.as_bytes().into();
                }
                self.root.put(VERSION, Node::text(date.as_str()), VALID)
            }
            Mutation::Version(_) | Mutation::BodyVersion(_) => None,
            Mutation::Drop(field) => self.drop(field),
            Mutation::Retype(field, junk) => self.retype(field, junk),
            Mutation::Id(id) => self.id(id),
            Mutation::MetaKey { key, valid } => {
                self.ensure_meta()?;
                let faults = unless(valid, Rule::MetaKey);
                self.root.put(&["params", "_meta", key], Node::text(DECOY), faults)
            }
            Mutation::Extension { id, valid } if self.is_modern() => {
                self.declare("extensions", Some(id), unless(valid, Rule::ExtensionId))
            }
            Mutation::Extension { .. } => None,
            Mutation::Capabilities(declared) => self.capabilities(declared),
            Mutation::Extra(extra) => self.extra(extra),
            Mutation::Argument(index, argument) => self.argument(*index, argument),
            Mutation::Retry(retry) => self.retry(retry),
            Mutation::Payload(payload) => self.payload(payload),
            Mutation::Style(style) => {
                self.styles.push(style);
                Some(())
            }
            _ => Some(()),
        }
    }

    fn id(&mut self, id: &Id) -> Option<()> {
        let number = u128::from(self.number);
        let node = match id {
            Id::Empty => Node::raw(r#""""#),
            Id::Zero => Node::raw("0"),
            Id::Negative => Node::json(format_args!("-{}", number + 1)),
            Id::Unsafe => Node::json((1 << 53) + 2 * number + 1),
            Id::Huge => Node::json(10u128.pow(30) + number),
            Id::Text(text) => Node::json(Value::from(format!("{text}{number}"))),
            Id::LoneSurrogate => {
                return self.root.put(&["id"], Node::raw(r#""\ud800""#), Rule::JsonValue);
            }
        };
        // The schema types ids as numbers, which JSON need not keep exact past 2^53.
        if matches!(id, Id::Unsafe | Id::Huge) {
            self.cap(Level::Should);
        }
        // A legacy client must not use an id twice in a session. The handshake has used 0, and an
        // earlier case may have used the empty id.
        if matches!(id, Id::Zero | Id::Empty) && !self.is_modern() {
            self.cap(if *id == Id::Zero { Level::Note } else { Level::Should });
        }
        self.root.put(&["id"], node, VALID)
    }

    fn capabilities(&mut self, declared: &'a Declared) -> Option<()> {
        let needs = self.needs();
        let elicitation = match declared {
            Declared::Exactly(json) if self.is_modern() => {
                return self.root.put(CAPABILITIES, Node::raw(json), VALID);
            }
            Declared::Exactly(_) => return None,
            _ if needs.is_empty() || !self.is_modern() => return None,
            Declared::Nothing => Node::Absent,
            _ if needs != [Capability::FormElicitation] => return None,
            Declared::BareElicitation => Node::raw("{}"),
            Declared::UrlElicitation => Node::raw(r#"{"url":{}}"#),
        };
        let mut faults = VALID;
        if *declared != Declared::BareElicitation {
            faults.insert(Rule::CapabilityRequired);
            self.out.undeclared = needs;
        }
        self.root.put(CAPABILITIES, Node::object([("elicitation", elicitation)]), faults)
    }

    fn extra(&mut self, extra: &Extra) -> Option<()> {
        let (key, node) = match extra {
            Extra::EnvelopeMember | Extra::ParamsMember => {
                self.cap(Level::Note);
                let path = ["params", DECOY];
                let path = &path[usize::from(*extra == Extra::EnvelopeMember)..];
                return self.root.put(path, Node::raw("[1,-2.5e3,true,false,null]"), VALID);
            }
            Extra::Capability if self.is_modern() => return self.declare(DECOY, None, VALID),
            // To a legacy server these are reserved keys, which nothing obliges it to accept.
            Extra::ModernMeta if self.subject.policy.modern().is_none() => {
                self.cap(Level::Should);
                return self.add_meta();
            }
            Extra::LogLevel if self.is_modern() => (meta::LOG_LEVEL, Node::text("emergency")),
            Extra::ProgressToken => ("progressToken", Node::json(self.number)),
            Extra::TraceContext => ("traceparent", Node::text(TRACEPARENT)),
            Extra::Capability | Extra::ModernMeta | Extra::LogLevel => return None,
            Extra::NameHeader | Extra::ParamHeader | Extra::LastEventId => return Some(()),
        };
        self.ensure_meta()?;
        self.root.put(&["params", "_meta", key], node, VALID)
    }

    /// The path of the tool's mirrored argument with this index.
    pub(super) fn mirrored(&self, index: usize) -> Option<Vec<&'a str>> {
        let keys = self.tool?.mirrors.get(index)?.path.iter().map(String::as_str);
        Some(["params", "arguments"].into_iter().chain(keys).collect())
    }

    fn argument(&mut self, index: usize, argument: &'a Argument) -> Option<()> {
        let path = self.mirrored(index)?;
        let node = match argument {
            Argument::Null => Node::raw("null"),
            Argument::Absent | Argument::HeaderOnly => Node::Absent,
            Argument::Decimal => return Some(()),
            Argument::Text(text) => self.root.text_at(&path).map(|_| Node::text(text.as_str()))?,
        };
        self.out.may_fail = true;
        self.root.put(&path, node, VALID)
    }

    fn retry(&mut self, retry: &'a Retry) -> Option<()> {
        let path = self.path(&Field::RequestState)?;
        let issued = self.root.text_at(&path);
        let state = match retry {
            Retry::UnaskedResponse => {
                self.cap(Level::Should);
                let answer = Node::raw(r#"{"action":"decline"}"#);
                return self.root.put(&["params", "inputResponses", DECOY], answer, VALID);
            }
            // The middle, since the last character of base64 can change without changing the bytes.
            Retry::AlteredState => {
                let mut state: Vec<_> = issued?.chars().collect();
                let middle = state.len() / 2;
                let altered = state.get_mut(middle)?;
                *altered = if *altered == 'A' { 'B' } else { 'A' };
                state.into_iter().collect()
            }
            Retry::EmptyState => String::new(),
            Retry::State(state) => state.clone(),
        };
        self.out.tampered |= issued.is_some_and(|issued| issued != state);
        self.out.may_fail = true;
        self.root.put(&path, Node::text(state), VALID)
    }

    fn payload(&mut self, payload: &'a Payload) -> Option<()> {
        let mirrors = self.tool.map_or(&[][..], |tool| &tool.mirrors);
        let is_free = |key: &&str| mirrors.iter().all(|mirror| mirror.path[0] != *key);
        let arguments = self.root.entries(&["params", "arguments"]).into_iter().flatten();
        let path = match arguments.map(|entry| entry.key).find(is_free) {
            Some(key) => vec!["params", "arguments", key],
            None => vec!["params", DECOY],
        };
        let syntax = |json| (Node::raw(json), Faults::from(Rule::JsonSyntax));
        let (node, faults) = match payload {
            Payload::InvalidUtf8 => (Node::Raw(b"\"\xff\"".into()), Rule::JsonEncoding.into()),
            Payload::LoneSurrogate => (Node::raw(r#""\udc00""#), Rule::JsonValue.into()),
            Payload::Overflow => (Node::raw("1e999"), Rule::JsonValue.into()),
            Payload::Nan => syntax("NaN"),
            Payload::LeadingZero => syntax("01"),
            Payload::TrailingComma => syntax("[1,]"),
            Payload::BadEscape => syntax(r#""\x41""#),
            Payload::RawTab => syntax("\"\t\""),
            Payload::WrongType if self.root.text_at(&path).is_some() => (Node::raw("7"), VALID),
            Payload::WrongType => (Node::text(DECOY), VALID),
            Payload::Text(text) => (Node::text(text.as_str()), VALID),
            Payload::Size(bytes) => (Node::text("x".repeat(*bytes)), VALID),
            Payload::Depth(depth) => {
                let arrays = depth.checked_sub(path.len()).filter(|&arrays| arrays > 0)?;
                let faults = if *depth > MAX_DEPTH { Rule::JsonDepth.into() } else { VALID };
                (Node::json("[".repeat(arrays) + &"]".repeat(arrays)), faults)
            }
        };
        // A server's own limits may be lower, and it may refuse a member that it does not know.
        let is_unusual =
            matches!(payload, Payload::Size(_) | Payload::Depth(_)) || path[1] == DECOY;
        if is_unusual && faults.is_empty() {
            self.cap(Level::Note);
        }
        self.out.may_fail = true;
        self.root.put(&path, node, faults)
    }
}
