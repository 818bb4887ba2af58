//! The rules of `Mcp-Method`, `Mcp-Name` and `Mcp-Param-*`.

use std::borrow::Cow;

use super::{Arrival, Findings, Headers, Raw, Request, headers::Header};
use crate::protocol::{
    mirror::{self, DecodeError, Mirror},
    rules::Rule,
};

/// Past this, a double no longer tells neighbouring integers apart.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

impl<H: Headers + ?Sized> Arrival<'_, H> {
    pub(super) fn check_mirrors(&self, request: &Request<'_>, found: &mut Findings) {
        match self.known.method {
            Header::Absent => found.add(Rule::MethodHeaderMissing),
            Header::Repeated => found.add_about(Rule::HeaderRepeated, "Mcp-Method"),
            Header::One(method)
                if method == request.method.as_bytes() && mirror::is_header_text(method) => {}
            Header::One(_) => found.add(Rule::MethodHeaderMismatch),
        }
        if let Some(name) = &request.name
            && mirror::name_source(&request.method).is_some()
        {
            if self.known.name == Header::Absent {
                found.add(Rule::NameHeaderMissing);
            }
            let sent = decode(self.known.name, Rule::NameHeaderMalformed, "Mcp-Name", found);
            if sent.is_some_and(|sent| sent != *name) {
                found.add(Rule::NameHeaderMismatch);
            }
        }
        for mirror in request.tool.iter().flat_map(|&tool| &self.policy.tools[tool].mirrors) {
            self.check_param(mirror, request.arguments, found);
        }
    }

    fn check_param(&self, mirror: &Mirror, arguments: Option<Raw<'_>>, found: &mut Findings) {
        let argument = arguments
            .and_then(|root| mirror.path.iter().try_fold(root, |value, key| value.get(key)))
            .filter(|value| !value.text().starts_with(['n', '[', '{']));
        let header = Header::param(self.headers, &mirror.name);
        let sent = decode(header, Rule::ParamHeaderMalformed, &mirror.name, found);
        let rule = match (argument, sent) {
            (Some(_), None) if header == Header::Absent => Rule::ParamHeaderMissing,
            (Some(argument), Some(sent)) if !mirrors(&sent, argument) => Rule::ParamHeaderMismatch,
            (None, Some(_)) => Rule::ParamHeaderUnexpected,
            _ => return,
        };
        found.add_about(rule, &mirror.name);
    }
}

/// The value of a header that may use the base64 sentinel, unless it is absent or at fault.
fn decode<'a>(
    header: Header<'a>,
    malformed: Rule,
    name: &str,
    found: &mut Findings,
) -> Option<Cow<'a, str>> {
    let rule = match header {
        Header::Absent => return None,
        Header::Repeated => Rule::HeaderRepeated,
        Header::One(value) => match mirror::decode(value) {
            Ok(text) => return Some(text),
            Err(DecodeError::Unpadded) => Rule::Base64Padding,
            Err(_) => malformed,
        },
    };
    found.add_about(rule, name);
    None
}

/// Numbers are compared as numbers, so that `42.0` mirrors 42.
fn mirrors(sent: &str, argument: Raw<'_>) -> bool {
    if let Some(text) = argument.as_str() {
        return sent == text;
    }
    let safe = argument.as_f64().filter(|number| number.abs() <= MAX_SAFE_INTEGER);
    sent == argument.text()
        || safe.is_some_and(|number| serde_json::from_str(sent).ok() == Some(number))
}
