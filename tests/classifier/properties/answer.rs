//! The answer to each fault, written out from the specification rather than read from the table.

use mcpvolley::protocol::{
    Revision,
    classify::{Classification, Context, Policy, Transport},
    rules::{Faults, Rule},
};
use serde_json::{Value, json};

use super::model::json::text_at;

/// What an oracle knows about a message.
#[derive(Debug, Default)]
pub struct Expected {
    pub faults: Faults,
    /// The JSON of the id, if it can be read.
    pub id: Option<String>,
    pub requested: Option<String>,
    pub required: Value,
    /// A modern server is refusing `initialize`.
    pub names_versions: bool,
}

impl Expected {
    pub fn add(&mut self, rule: Rule) {
        self.faults.insert(rule);
    }

    pub fn add_if(&mut self, broken: bool, rule: Rule) {
        self.faults.extend(broken.then_some(rule));
    }
}

fn status_and_code(rule: Rule, modern: bool) -> (u16, i64) {
    use Rule::*;
    match rule {
        Origin | Host => (403, -32600),
        HttpMethod | HttpMethodRemoved => (405, -32600),
        ContentType => (415, -32600),
        BodySize => (413, -32600),
        BlankLine | JsonEncoding | JsonSyntax | JsonDepth | JsonValue => (400, -32700),
        DuplicateKey | Batch | BatchSize | Envelope | JsonrpcVersion | IdType => (400, -32600),
        ParamsType | Response | LegacyVersionHeader | Uninitialized => (400, -32600),
        SessionUnknown => (404, -32600),
        HeaderRepeated if !modern => (400, -32600),
        HeaderRepeated | VersionHeaderMissing | VersionHeaderOmitted => (400, -32020),
        VersionHeaderMalformed | VersionMismatch | Base64Padding => (400, -32020),
        MethodHeaderMissing | MethodHeaderMismatch => (400, -32020),
        NameHeaderMissing | NameHeaderMalformed | NameHeaderMismatch => (400, -32020),
        ParamHeaderMissing | ParamHeaderMalformed | ParamHeaderMismatch => (400, -32020),
        ParamHeaderUnexpected => (400, -32020),
        VersionUnsupported | VersionLegacy => (400, -32022),
        MetaMissing | MetaType | MetaVersionMissing | MetaVersionType => (400, -32602),
        CapabilitiesMissing | CapabilitiesType | CapabilityShape | ExtensionId => (400, -32602),
        ClientInfo | LogLevel | ProgressToken => (400, -32602),
        MethodUnknown | MethodRemoved | InitializeModern => (404, -32601),
        LegacyMethodUnknown => (200, -32601),
        ParamsName | ParamsMember | RetryType | ToolUnknown => (200, -32602),
        CapabilityRequired => (400, -32021),
        Accept | InitializeHeader | MetaKey | InitializeRefused => panic!("{rule} decides nothing"),
    }
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Reply<'a> {
    jsonrpc: &'a str,
    /// Its text is compared, which this does not keep.
    #[serde(default, rename = "id")]
    _id: serde::de::IgnoredAny,
    error: Error,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Error {
    code: i64,
    message: String,
    #[serde(default)]
    data: Value,
}

/// Asserts the faults and, of a refusal, its status, code, id and data.
pub fn assert_answer(policy: &Policy, context: Context, got: &Classification, want: &Expected) {
    assert_eq!(got.faults, want.faults);
    let tolerated = [Rule::Accept, Rule::InitializeHeader, Rule::MetaKey];
    let Some(rule) = want.faults.iter().filter(|rule| !tolerated.contains(rule)).min() else {
        return assert!(got.outcome.is_ok(), "refused: {got:?}");
    };
    let refusal = got.outcome.as_ref().expect_err("accepted");
    let (status, code) = status_and_code(rule, got.revision.is_modern());
    assert_eq!((refusal.rule, refusal.status, refusal.code), (rule, status, code));
    if context.transport == Transport::Stdio && matches!(rule, Rule::BlankLine | Rule::Response) {
        return assert!(refusal.body.is_empty() && got.faults.permit(None, None));
    }
    assert!(got.faults.permit(Some(status), Some(code)));
    assert!(!refusal.body.contains(&b'\n'));

    let reply: Reply = serde_json::from_slice(&refusal.body).expect("a JSON-RPC error");
    assert_eq!((reply.jsonrpc, reply.error.code), ("2.0", code));
    assert!(reply.error.message.starts_with(rule.row().summary));
    let unread = (got.revision < Revision::V2025_11_25).then_some("null");
    let id = want.id.as_deref().filter(|_| rule != Rule::Origin).or(unread);
    assert_eq!(text_at(str::from_utf8(&refusal.body).expect("UTF-8"), &["id"]), id);

    let dates = |modern: &[bool]| -> Vec<_> {
        let revisions = policy.revisions.iter().filter(|one| modern.contains(&one.is_modern()));
        revisions.map(|one| one.as_str()).collect()
    };
    let versions = |modern| json!({"supported": dates(modern), "requested": want.requested});
    let data = match rule {
        Rule::VersionUnsupported => versions(&[true, false]),
        Rule::VersionLegacy => versions(&[true]),
        Rule::LegacyVersionHeader => versions(&[false]),
        Rule::CapabilityRequired => json!({"requiredCapabilities": want.required}),
        _ if want.names_versions => json!({"supported": dates(&[true, false])}),
        _ => Value::Null,
    };
    assert_eq!(reply.error.data, data);
    assert!(!want.names_versions || reply.error.message.contains("2026-07-28"));
}
