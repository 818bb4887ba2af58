//! Dropping a member of the message, or giving it a value of another type.

use super::{
    Field, Junk,
    draft::{CAPABILITIES, Draft, VALID, VERSION},
    tree::Node,
};
use crate::protocol::{
    classify::{Member, Method},
    meta,
    rules::{Faults, Level, Rule},
};

impl Junk {
    fn json(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::True => "true",
            Self::Integer => "20260728",
            Self::Fraction => "1.5",
            Self::Text => r#""1.0""#,
            Self::Array => "[]",
            Self::Object => "{}",
        }
    }
}

impl<'a> Draft<'a> {
    /// Where a field is, if this request can have it.
    pub(super) fn path(&self, field: &Field) -> Option<Vec<&'a str>> {
        let retries = matches!(self.method, Some("tools/call" | "prompts/get" | "resources/read"));
        Some(match (field, self.is_modern()) {
            (Field::Jsonrpc, _) => vec!["jsonrpc"],
            (Field::Id, _) => vec!["id"],
            (Field::Method, _) => vec!["method"],
            (Field::Params, _) => vec!["params"],
            (Field::Meta, _) => vec!["params", "_meta"],
            (Field::Name | Field::Member, _) => vec!["params", self.member(field)?.key()],
            (Field::ProgressToken, _) => vec!["params", "_meta", "progressToken"],
            (Field::Version, true) => VERSION.to_vec(),
            (Field::Capabilities, true) => CAPABILITIES.to_vec(),
            (Field::Capability, true) => [CAPABILITIES, &["experimental"]].concat(),
            (Field::ClientInfo, true) => vec!["params", "_meta", meta::CLIENT_INFO],
            (Field::LogLevel, true) => vec!["params", "_meta", meta::LOG_LEVEL],
            (Field::RequestState, true) if retries => vec!["params", "requestState"],
            (Field::InputResponses, true) if retries => vec!["params", "inputResponses"],
            _ => return None,
        })
    }

    fn members(&self) -> &'static [Member] {
        self.method.and_then(Method::find).map_or(&[], |method| method.members)
    }

    fn member(&self, field: &Field) -> Option<Member> {
        let wanted = |member: &Member| matches!(member, Member::Name(_)) == (*field == Field::Name);
        self.members().iter().copied().rfind(wanted)
    }

    pub(super) fn drop(&mut self, field: &Field) -> Option<()> {
        let path = self.path(field)?;
        self.root.get(&path)?;
        let meta = if self.is_modern() { Rule::MetaMissing.into() } else { VALID };
        let faults = match field {
            Field::Jsonrpc => Rule::JsonrpcVersion.into(),
            Field::Method => Rule::Envelope.into(),
            Field::Params => self.members().iter().fold(meta, |all, &member| all | missing(member)),
            Field::Meta => meta,
            Field::Version => Rule::MetaVersionMissing.into(),
            Field::Capabilities => Rule::CapabilitiesMissing.into(),
            Field::Name | Field::Member => missing(self.member(field)?),
            _ => VALID,
        };
        self.out.may_fail |=
            matches!(field, Field::Member | Field::RequestState | Field::InputResponses);
        self.root.put(&path, Node::Absent, faults)
    }

    pub(super) fn retype(&mut self, field: &Field, junk: &Junk) -> Option<()> {
        use Junk::{Integer, Object, Text};
        let (fitting, rule): (&[Junk], _) = match field {
            Field::Jsonrpc => (&[], Rule::JsonrpcVersion),
            Field::Id => (&[Text, Integer], Rule::IdType),
            Field::Method => (&[Text], Rule::Envelope),
            Field::Params => (&[Object], Rule::ParamsType),
            Field::Meta => (&[Object], Rule::MetaType),
            Field::Version => (&[Text], Rule::MetaVersionType),
            Field::Capabilities => (&[Object], Rule::CapabilitiesType),
            Field::Capability => (&[Object], Rule::CapabilityShape),
            Field::ClientInfo => (&[], Rule::ClientInfo),
            Field::LogLevel => (&[], Rule::LogLevel),
            Field::ProgressToken => (&[Text, Integer], Rule::ProgressToken),
            Field::RequestState => (&[Text], Rule::RetryType),
            Field::InputResponses => (&[Object], Rule::RetryType),
            Field::Name => (&[Text], Rule::ParamsName),
            Field::Member => match self.member(field)? {
                Member::Object(_) | Member::OptionalObject(_) => (&[Object], Rule::ParamsMember),
                _ => (&[Text], Rule::ParamsMember),
            },
        };
        if fitting.contains(junk) {
            return None;
        }
        // Many parsers read null as an optional member that was left out.
        let optional = matches!(
            field,
            Field::Params
                | Field::Meta
                | Field::Member
                | Field::LogLevel
                | Field::RequestState
                | Field::InputResponses
        );
        if optional && *junk == Junk::Null {
            self.cap(Level::Note);
        }
        let path = self.path(field)?;
        if *field == Field::ProgressToken {
            self.ensure_meta()?;
        }
        self.root.put(&path, Node::raw(junk.json()), rule)
    }

    /// Gives a legacy request the `_meta` that it may have.
    pub(super) fn ensure_meta(&mut self) -> Option<()> {
        if self.is_modern() || self.root.get(&["params", "_meta"]).is_some() {
            return Some(());
        }
        self.root.put(&["params", "_meta"], Node::object([]), VALID)
    }
}

fn missing(member: Member) -> Faults {
    match member {
        Member::Name(_) => Rule::ParamsName.into(),
        Member::String(_) | Member::Object(_) => Rule::ParamsMember.into(),
        Member::OptionalString(_) | Member::OptionalObject(_) => VALID,
    }
}
