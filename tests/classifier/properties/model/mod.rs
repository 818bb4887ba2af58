//! A slow and plain second reading of the specification, on `serde_json::Value`.

pub mod http;
pub mod json;
pub mod request;

use mcpvolley::protocol::{
    Revision::{self, *},
    classify::{Context, Policy, Transport, Verb},
    rules::Rule,
};
use serde_json::Value;

use super::answer::Expected;

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

pub struct Model<'a> {
    pub policy: &'a Policy,
    pub context: Context,
    pub headers: &'a [(&'a str, &'a [u8])],
}

pub struct Reading<'a> {
    pub want: Expected,
    pub revision: Revision,
    pub shape: Shape<'a>,
}

pub enum Shape<'a> {
    Unread,
    Get,
    Delete,
    /// The text of the message.
    Request(&'a str),
    Notification(&'a str),
    Response(&'a str),
    Batch(Vec<Reading<'a>>),
}

impl Model<'_> {
    pub fn read<'b>(&self, body: &[u8], parsed: &json::Parsed<'b>) -> Reading<'b> {
        let mut reading = self.blank();
        self.gate(&mut reading.want);
        let want = &mut reading.want;
        match self.context.transport {
            Transport::Http(Verb::Other) => want.add(Rule::HttpMethod),
            Transport::Http(verb @ (Verb::Get | Verb::Delete)) => {
                reading.shape = if verb == Verb::Get { Shape::Get } else { Shape::Delete };
                match (self.newest_legacy(), reading.revision) {
                    (None, _) => want.add(Rule::HttpMethodRemoved),
                    (_, V2026_07_28) => want.add(Rule::HttpMethod),
                    _ => self.legacy_session("", want),
                }
            }
            Transport::Stdio if body.iter().all(u8::is_ascii_whitespace) => {
                want.add(Rule::BlankLine)
            }
            _ => match parsed {
                Err(rule) => want.add(*rule),
                Ok((text, Value::Array(messages))) => self.batch(text, messages, &mut reading),
                Ok((text, message)) => self.message(text, message, &mut reading),
            },
        }
        reading
    }

    fn blank<'b>(&self) -> Reading<'b> {
        Reading { want: Expected::default(), revision: self.by_header(), shape: Shape::Unread }
    }

    fn is_http(&self) -> bool {
        self.context.transport != Transport::Stdio
    }

    fn has(&self, revision: Revision) -> bool {
        self.policy.revisions.contains(&revision)
    }

    fn supported(&self, date: &[u8]) -> Option<Revision> {
        Revision::find(&String::from_utf8_lossy(date)).filter(|&revision| self.has(revision))
    }

    fn newest_legacy(&self) -> Option<Revision> {
        [V2025_11_25, V2025_06_18, V2025_03_26, V2024_11_05].into_iter().find(|&one| self.has(one))
    }

    fn by_header(&self) -> Revision {
        let header = self.values("mcp-protocol-version");
        let named = if let [date] = header[..] { self.supported(date) } else { None };
        let Some(newest_legacy) = self.newest_legacy() else { return V2026_07_28 };
        match (named, self.context.negotiated) {
            (Some(V2026_07_28), _) => V2026_07_28,
            (_, Some(revision)) | (Some(revision), None) => revision,
            _ if self.is_http() && header.is_empty() && self.has(V2025_03_26) => V2025_03_26,
            _ if self.has(V2026_07_28) => V2026_07_28,
            _ => newest_legacy,
        }
    }

    fn is_modern_by_meta(&self, message: &Value) -> bool {
        let meta = &message["params"]["_meta"];
        self.has(V2026_07_28) && (meta.get(VERSION).is_some() || meta.get(CAPABILITIES).is_some())
    }

    fn batch<'b>(&self, text: &'b str, messages: &[Value], reading: &mut Reading<'b>) {
        let texts = json::parts(text);
        let is_barred = |(text, message): (&&str, &Value)| {
            // Any of several `params` can make a message modern.
            let metas = every(every(vec![text], "params"), "_meta");
            let marks = |key| !every(metas.clone(), key).is_empty();
            message["method"] == "initialize"
                || (self.has(V2026_07_28) && (marks(VERSION) || marks(CAPABILITIES)))
        };
        if messages.is_empty() {
            reading.want.add(Rule::Envelope);
        } else if reading.revision == V2025_03_26 && messages.len() > 100 {
            reading.want.add(Rule::BatchSize);
        } else if reading.revision != V2025_03_26 || texts.iter().zip(messages).any(is_barred) {
            reading.want.add(Rule::Batch);
        } else {
            self.legacy_session("", &mut reading.want);
            let read = |(text, message): (&'b str, &Value)| {
                let mut one = self.blank();
                self.message(text, message, &mut one);
                one
            };
            reading.shape = Shape::Batch(texts.into_iter().zip(messages).map(read).collect());
        }
    }

    fn message<'b>(&self, text: &'b str, message: &Value, reading: &mut Reading<'b>) {
        let want = &mut reading.want;
        if json::is_string_or_integer(&message["id"]) {
            want.id = json::text_at(text, &["id"]).map(str::to_owned);
        }
        if repeats_a_member(text) {
            return want.add(Rule::DuplicateKey);
        }
        let has = |key: &str| message.get(key).is_some();
        let Some(method) = message["method"].as_str() else {
            if has("method") || has("result") == has("error") {
                return want.add(Rule::Envelope);
            }
            let has_id = want.id.take().is_some();
            if reading.revision == V2026_07_28 {
                return want.add(Rule::Response);
            }
            want.add_if(message["jsonrpc"] != "2.0", Rule::JsonrpcVersion);
            want.add_if(has("result") && !has_id, Rule::IdType);
            if self.is_http() {
                self.legacy_session("", want);
            }
            reading.shape = Shape::Response(text);
            return;
        };
        want.add_if(message["jsonrpc"] != "2.0", Rule::JsonrpcVersion);
        want.add_if(has("params") && !message["params"].is_object(), Rule::ParamsType);
        if self.is_modern_by_meta(message) {
            reading.revision = V2026_07_28;
        } else if let Some(newest) = self.newest_legacy() {
            let asked = message["params"]["protocolVersion"].as_str().unwrap_or_default();
            let asked = self.supported(asked.as_bytes()).filter(|&one| one != V2026_07_28);
            if method == "initialize" {
                reading.revision = asked.unwrap_or(newest);
            } else if method == "ping" && !self.is_http() {
                reading.revision = self.context.negotiated.unwrap_or(newest);
            }
        }
        if has("id") {
            want.add_if(want.id.is_none(), Rule::IdType);
            self.request(text, message, reading.revision, want);
            reading.shape = Shape::Request(text);
        } else {
            if self.is_http() && reading.revision != V2026_07_28 {
                self.legacy_session("", want);
            }
            reading.shape = Shape::Notification(text);
        }
    }

    fn legacy_session(&self, method: &str, want: &mut Expected) {
        if self.has(V2025_06_18) || self.has(V2025_11_25) {
            match self.values("mcp-protocol-version")[..] {
                [] => {}
                [date] if self.supported(date).is_some_and(|one| one != V2026_07_28) => {}
                [_] if method == "initialize" => want.add(Rule::InitializeHeader),
                [date] => {
                    want.add(Rule::LegacyVersionHeader);
                    want.requested = Some(String::from_utf8_lossy(date).into_owned());
                }
                _ => want.add(Rule::HeaderRepeated),
            }
        }
        if method != "initialize" && self.context.negotiated.is_none() {
            let needs_id = self.is_http() && self.policy.sessions;
            let has_id = !self.values("mcp-session-id").is_empty();
            want.add_if(needs_id && has_id, Rule::SessionUnknown);
            want.add_if(needs_id && !has_id, Rule::Uninitialized);
            want.add_if(!self.is_http() && method != "ping", Rule::Uninitialized);
        }
    }
}

/// Every value that any of these objects has for `key`.
fn every<'a>(objects: Vec<&'a str>, key: &str) -> Vec<&'a str> {
    let members = objects.into_iter().flat_map(json::members);
    members.filter(|(name, _)| name == key).map(|(_, value)| value).collect()
}

fn repeats_a_member(message: &str) -> bool {
    let levels: [(&[&str], &[&str]); 3] = [
        (&[], &["jsonrpc", "id", "method", "params", "result", "error"]),
        (
            &["params"],
            &["_meta", "name", "uri", "taskId", "arguments", "requestState", "inputResponses"],
        ),
        (&["params", "_meta"], &[VERSION, CAPABILITIES, CLIENT_INFO, LOG_LEVEL, "progressToken"]),
    ];
    levels.iter().any(|(path, keys)| {
        let members = json::members(json::text_at(message, path).unwrap_or_default());
        keys.iter().any(|key| members.iter().filter(|(name, _)| name == key).count() > 1)
    })
}
