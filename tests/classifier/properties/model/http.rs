//! The model's reading of headers.

use std::net::{Ipv4Addr, Ipv6Addr};

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpvolley::protocol::{
    Revision::*,
    classify::{Allowed, ToolPolicy, Transport, Verb},
    rules::Rule,
};
use serde_json::Value;

use super::{Expected, Model, json};

impl Model<'_> {
    pub(super) fn values(&self, wanted: &str) -> Vec<&[u8]> {
        let named = self.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case(wanted));
        named.filter(|_| self.is_http()).map(|(_, value)| strip(value)).collect()
    }

    pub(super) fn gate(&self, want: &mut Expected) {
        let lists = |allowed: &Allowed, value: &str| match allowed {
            Allowed::Any => true,
            Allowed::LoopbackAnd(list) => list.contains(&value.to_ascii_lowercase()),
        };
        for origin in self.values("origin").into_iter().map(String::from_utf8_lossy) {
            let is_local = matches!(origin.split_once("://"), Some(("http" | "https", rest)) if is_loopback(host(rest)));
            want.add_if(!is_local && !lists(&self.policy.origins, &origin), Rule::Origin);
        }
        for authority in self.values("host").into_iter().map(String::from_utf8_lossy) {
            let name = host(&authority);
            want.add_if(!is_loopback(name) && !lists(&self.policy.hosts, name), Rule::Host);
        }
        if self.context.transport == Transport::Http(Verb::Post) {
            let essence = |value: &[u8]| {
                strip(value.split(|&byte| byte == b';').next().unwrap()).to_ascii_lowercase()
            };
            let types: Vec<_> = self.values("content-type").into_iter().map(essence).collect();
            want.add_if(types != [b"application/json"], Rule::ContentType);
            let accept = self.values("accept").join(&b',');
            let ranges: Vec<_> = accept.split(|&byte| byte == b',').map(essence).collect();
            let takes = |kind: &str| ranges.iter().any(|range| range == kind.as_bytes());
            want.add_if(!takes("application/json") || !takes("text/event-stream"), Rule::Accept);
        }
    }

    pub(super) fn version_header(&self, want: &mut Expected) -> Option<String> {
        let takes_old_clients = self.has(V2025_03_26) || self.has(V2024_11_05);
        match self.values("mcp-protocol-version")[..] {
            _ if !self.is_http() => {}
            [] if takes_old_clients => want.add(Rule::VersionHeaderOmitted),
            [] => want.add(Rule::VersionHeaderMissing),
            [date] if date.is_empty() || !is_visible(date) => {
                want.add(Rule::VersionHeaderMalformed)
            }
            [date] => return Some(String::from_utf8_lossy(date).into_owned()),
            _ => want.add(Rule::HeaderRepeated),
        }
        None
    }

    pub(super) fn standard_headers(&self, method: &str, params: &Value, want: &mut Expected) {
        match self.values("mcp-method")[..] {
            [] => want.add(Rule::MethodHeaderMissing),
            [sent] => want
                .add_if(sent != method.as_bytes() || !is_visible(sent), Rule::MethodHeaderMismatch),
            _ => want.add(Rule::HeaderRepeated),
        }
        let name = match method {
            "tools/call" | "prompts/get" => &params["name"],
            "resources/read" => &params["uri"],
            "tasks/get" | "tasks/update" | "tasks/cancel" => &params["taskId"],
            _ => return,
        };
        let Some(name) = name.as_str() else { return };
        match self.values("mcp-name")[..] {
            [] => want.add(Rule::NameHeaderMissing),
            [sent] => match decode(sent, Rule::NameHeaderMalformed) {
                Ok(sent) => want.add_if(sent != name, Rule::NameHeaderMismatch),
                Err(rule) => want.add(rule),
            },
            _ => want.add(Rule::HeaderRepeated),
        }
    }

    pub(super) fn param_headers(&self, tool: &ToolPolicy, message: &str, want: &mut Expected) {
        let arguments = json::text_at(message, &["params", "arguments"]).unwrap_or("{}");
        for mirror in &tool.mirrors {
            let text = json::text_at(arguments, &mirror.path).unwrap_or("null");
            let argument: Value = serde_json::from_str(text).expect("valid JSON");
            let has_value = argument.is_string() || argument.is_number() || argument.is_boolean();
            match self.values(&format!("mcp-param-{}", mirror.name))[..] {
                [] => want.add_if(has_value, Rule::ParamHeaderMissing),
                [sent] => match decode(sent, Rule::ParamHeaderMalformed) {
                    Err(rule) => want.add(rule),
                    Ok(_) if !has_value => want.add(Rule::ParamHeaderUnexpected),
                    Ok(sent) if argument.is_string() => {
                        want.add_if(argument != sent, Rule::ParamHeaderMismatch)
                    }
                    Ok(sent) => {
                        let exact = argument.as_f64().filter(|number| number.abs() < 2f64.powi(53));
                        let parsed = serde_json::from_str::<Value>(&sent).unwrap_or_default();
                        let is_equal =
                            sent == text || (exact.is_some() && parsed.as_f64() == exact);
                        want.add_if(!is_equal, Rule::ParamHeaderMismatch);
                    }
                },
                _ => want.add(Rule::HeaderRepeated),
            }
        }
    }
}

/// What a header that may use the sentinel stands for.
pub fn decode(value: &[u8], malformed: Rule) -> Result<String, Rule> {
    if !is_visible(value) {
        return Err(malformed);
    }
    let is_wrapped = value.len() >= 11 && value.starts_with(b"=?base64?") && value.ends_with(b"?=");
    if !is_wrapped {
        return Ok(String::from_utf8_lossy(value).into_owned());
    }
    let payload = &value[9..value.len() - 2];
    let decodes_with = |padding: &[u8]| BASE64_STANDARD.decode([payload, padding].concat());
    match decodes_with(b"") {
        Ok(bytes) => String::from_utf8(bytes).map_err(|_| malformed),
        Err(_) if payload.contains(&b'=') => Err(malformed),
        Err(_) if decodes_with(b"=").or(decodes_with(b"==")).is_ok() => Err(Rule::Base64Padding),
        Err(_) => Err(malformed),
    }
}

fn is_visible(value: &[u8]) -> bool {
    value.iter().all(|byte| byte.is_ascii_graphic() || b" \t".contains(byte))
}

fn strip(value: &[u8]) -> &[u8] {
    let is_text = |byte: &u8| !b" \t".contains(byte);
    let ends = value.iter().position(is_text).zip(value.iter().rposition(is_text));
    ends.map_or(&[], |(first, last)| &value[first..=last])
}

fn host(authority: &str) -> &str {
    match authority.rsplit_once(':') {
        Some((host, port)) if port.chars().all(|c| c.is_ascii_digit()) => host,
        _ => authority,
    }
}

fn is_loopback(host: &str) -> bool {
    let bracketed = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    host.eq_ignore_ascii_case("localhost")
        || host.parse::<Ipv4Addr>().is_ok_and(|address| address.octets()[0] == 127)
        || bracketed.is_some_and(|address| address.parse() == Ok(Ipv6Addr::LOCALHOST))
}
