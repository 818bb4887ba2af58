//! How a client writes its messages in one revision.

use serde_json::{Value, json};

use super::{Revision, meta, mirror};

/// A revision and the capabilities declared in it, compiled to the bytes that every request repeats.
#[derive(Clone, Debug)]
pub struct Dialect {
    revision: Revision,
    capabilities: Value,
    /// The members of `_meta`, without braces. Empty in legacy revisions.
    meta: String,
    version_header: String,
}

impl Dialect {
    pub fn new(revision: Revision, capabilities: Value) -> Self {
        let meta = json!({
            meta::PROTOCOL_VERSION: revision,
            meta::CLIENT_CAPABILITIES: capabilities,
            meta::CLIENT_INFO: client_info(),
        });
        let meta = if revision.is_modern() { members(&meta) } else { String::new() };
        Self {
            revision,
            capabilities,
            meta,
            version_header: format!("MCP-Protocol-Version: {revision}\r\n"),
        }
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    pub fn capabilities(&self) -> &Value {
        &self.capabilities
    }

    /// The header line that every HTTP request but `initialize` carries.
    pub fn version_header(&self) -> &[u8] {
        self.version_header.as_bytes()
    }

    /// The params of `initialize`, declaring only what this revision has words for.
    pub fn initialize(&self) -> Value {
        let mut capabilities = self.capabilities.clone();
        if let Some(capabilities) =
            capabilities.as_object_mut().filter(|_| self.revision < Revision::V2025_11_25)
        {
            if capabilities.remove("elicitation").is_some()
                && self.revision == Revision::V2025_06_18
            {
                capabilities.insert("elicitation".into(), json!({}));
            }
            capabilities.remove("extensions");
        }
        json!({"protocolVersion": self.revision, "capabilities": capabilities, "clientInfo": client_info()})
    }

    /// Appends a request. `params` are runs of members without braces; with `progress`, the id is the token too.
    pub fn write_request(
        &self,
        id: u64,
        method: &str,
        params: [&[u8]; 2],
        progress: bool,
        out: &mut Vec<u8>,
    ) {
        let mut digits = itoa::Buffer::new();
        let id = digits.format(id).as_bytes();
        out.extend([BEFORE_ID, id].concat());
        open_params(method, out);
        params.into_iter().for_each(|members| push_members(members, out));
        self.close_params(progress.then_some(id), out);
    }

    /// Appends the end of a request, from its `_meta` on.
    #[inline]
    pub(super) fn close_params(&self, progress_token: Option<&[u8]>, out: &mut Vec<u8>) {
        if progress_token.is_some() || !self.meta.is_empty() {
            push_members(br#""_meta":{"#, out);
            out.extend_from_slice(self.meta.as_bytes());
            if let Some(token) = progress_token {
                push_members(br#""progressToken":"#, out);
                out.extend_from_slice(token);
            }
            out.push(b'}');
        }
        out.extend_from_slice(b"}}");
    }
}

pub(super) const BEFORE_ID: &[u8] = br#"{"jsonrpc":"2.0","id":"#;

/// Appends what lies between a request's id and the members of its params.
#[inline]
pub(super) fn open_params(method: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(br#","method":""#);
    out.extend_from_slice(method.as_bytes());
    out.extend_from_slice(br#"","params":{"#);
}

/// Appends members to an object or a run of members that is being written.
#[inline(always)]
pub(super) fn push_members(members: &[u8], out: &mut Vec<u8>) {
    if !members.is_empty() {
        if !matches!(out.last(), None | Some(b'{')) {
            out.push(b',');
        }
        out.extend_from_slice(members);
    }
}

/// The members of an object, without its braces.
pub fn members(object: &Value) -> String {
    let text = object.to_string();
    text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).unwrap_or_default().to_owned()
}

/// The `Mcp-Method` and `Mcp-Name` lines for a request.
pub fn standard_headers(method: &str, params: &Value) -> String {
    match mirror::name_source(method).and_then(|source| params[source].as_str()) {
        Some(name) => format!("Mcp-Method: {method}\r\nMcp-Name: {}\r\n", mirror::encode(name)),
        None => format!("Mcp-Method: {method}\r\n"),
    }
}

pub const INITIALIZED: &[u8] = br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

pub fn cancellation(id: u64, reason: &str) -> Vec<u8> {
    let params = json!({"requestId": id, "reason": reason});
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})
        .to_string()
        .into_bytes()
}

fn client_info() -> Value {
    json!({"name": "mcpvolley", "version": env!("CARGO_PKG_VERSION")})
}
