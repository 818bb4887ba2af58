//! Keeps every request from naming a tool that may not be called, however a server reads it.

use std::collections::HashSet;

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};

use super::link::Sent;
use crate::{
    mutate::{Case, DECOY, Field, Mutation},
    protocol::{Tool, classify::Method},
};

/// What a server may make of a name that is absent, repeated or of another type.
const MISREADINGS: [&str; 10] = [
    "",
    "null",
    "none",
    "undefined",
    "true",
    "1",
    "15",
    "20260728",
    "objectobject",
    "mcpvolleydecoy",
];
const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub struct Guard {
    callable: HashSet<String>,
    /// The [`skeleton`] of every other tool's name.
    forbidden: HashSet<String>,
}

impl Guard {
    /// A read-only tool that can be mistaken for another is not callable either.
    pub fn new(tools: &[Tool], is_named: impl Fn(&str) -> bool, trusts_hints: bool) -> Self {
        let is_harmless = |tool: &Tool| is_named(&tool.name) || trusts_hints && tool.is_read_only();
        let others = tools.iter().filter(|tool| !is_harmless(tool));
        let forbidden: HashSet<_> = others.map(|tool| skeleton(&tool.name)).collect();
        let callable = tools.iter().map(|tool| tool.name.clone());
        let callable =
            callable.filter(|name| is_named(name) || !forbidden.contains(&skeleton(name)));
        Self { callable: callable.collect(), forbidden }
    }

    pub fn may_call(&self, tool: &str) -> bool {
        self.callable.contains(tool)
    }

    pub fn admits(&self, case: &Case, sent: &Sent) -> bool {
        let (method, name) = (&case.base.method, case.base.params["name"].as_str());
        if Method::find(method).is_none()
            || method == "tools/call" && !name.is_some_and(|name| self.may_call(name))
        {
            return false;
        }
        let is_safe = |name: &str| self.may_call(name) || !self.forbidden.contains(&skeleton(name));
        let mutation_is_safe = |mutation: &Mutation| match mutation {
            Mutation::Tool(suffix) => is_safe(&format!("{DECOY}{suffix}")),
            Mutation::Drop(Field::Name | Field::Params)
            | Mutation::Retype(Field::Name | Field::Params, _)
            | Mutation::Repeat(Field::Name) => MISREADINGS.into_iter().all(is_safe),
            _ => true,
        };
        let header_is_safe = |value: &[u8]| {
            let text = String::from_utf8_lossy(value);
            let inner = text.trim().split('?').nth(2).map(|inner| LENIENT_BASE64.decode(inner));
            let decoded = inner.and_then(Result::ok);
            text.split([',', ';', ' ', '/']).chain([&*text]).all(is_safe)
                && decoded.is_none_or(|bytes| is_safe(&String::from_utf8_lossy(&bytes)))
        };
        let mut names = sent.headers.iter().filter(|(key, _)| key.eq_ignore_ascii_case("mcp-name"));
        self.forbidden.is_empty()
            || name.is_none_or(is_safe)
                && case.mutations.iter().all(mutation_is_safe)
                && names.all(|(_, value)| header_is_safe(value))
    }
}

/// What is left of a name once a server has unescaped it, trimmed it and folded its case.
fn skeleton(name: &str) -> String {
    let bytes = percent_encoding::percent_decode_str(name).filter(u8::is_ascii_alphanumeric);
    bytes.map(|byte| char::from(byte.to_ascii_lowercase())).collect()
}
