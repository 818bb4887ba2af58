//! What a server supports, and the circumstances in which a message reached it.

use std::net::IpAddr;

use serde_json::{Value, json};

use super::Raw;
use crate::protocol::{Revision, mirror::Mirror};

/// What a server supports.
#[derive(Clone, Debug)]
pub struct Policy {
    /// In the order that a refusal lists them.
    pub revisions: Vec<Revision>,
    /// The request methods that it implements, in any era. Each published method is served only
    /// under the revisions that define it.
    pub methods: Vec<String>,
    /// Every tool: a call of any other is refused.
    pub tools: Vec<ToolPolicy>,
    /// Entries are whole origins, such as `https://app.example`.
    pub origins: Allowed,
    /// Entries are host names, without a port.
    pub hosts: Allowed,
    /// Whether legacy HTTP clients are given an `Mcp-Session-Id`, and must send it back.
    pub sessions: bool,
}

impl Policy {
    /// A loopback server without sessions that implements every published method.
    pub fn new(revisions: &[Revision], tools: Vec<ToolPolicy>) -> Self {
        Self {
            revisions: revisions.to_vec(),
            methods: super::METHODS.iter().map(|method| method.name.to_owned()).collect(),
            tools,
            origins: Allowed::LoopbackAnd(Vec::new()),
            hosts: Allowed::LoopbackAnd(Vec::new()),
            sessions: false,
        }
    }

    /// The newest modern revision that is supported.
    pub fn modern(&self) -> Option<Revision> {
        self.revisions.iter().copied().filter(|revision| revision.is_modern()).max()
    }

    /// The newest legacy revision that is supported.
    pub fn legacy(&self) -> Option<Revision> {
        self.revisions.iter().copied().filter(|revision| !revision.is_modern()).max()
    }

    /// The newest supported revision whose clients send no version header.
    pub fn headerless(&self) -> Option<Revision> {
        self.revisions.iter().copied().filter(|&revision| revision < Revision::V2025_06_18).max()
    }

    /// The supported revision with exactly this date.
    pub fn find(&self, date: &[u8]) -> Option<Revision> {
        self.revisions.iter().copied().find(|revision| revision.as_str().as_bytes() == date)
    }

    pub(super) fn find_legacy(&self, date: &[u8]) -> Option<Revision> {
        self.find(date).filter(|revision| !revision.is_modern())
    }
}

/// What a call of one tool must carry.
#[derive(Clone, Debug, Default)]
pub struct ToolPolicy {
    /// As `tools/list` gives it.
    pub name: String,
    /// The arguments that have an `x-mcp-header` annotation.
    pub mirrors: Vec<Mirror>,
    /// What a modern request must declare to call it.
    pub requires: Vec<Capability>,
}

/// A client capability that a request can depend on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Capability {
    /// `elicitation.form`, or `elicitation` with no mode.
    FormElicitation,
    /// `elicitation.url`.
    UrlElicitation,
    /// `sampling`.
    Sampling,
    /// `roots`.
    Roots,
    /// The member of `extensions` with this identifier.
    Extension(String),
}

impl Capability {
    /// The member of the capabilities that declares it, and the member of that one, if any.
    pub fn path(&self) -> (&'static str, Option<&str>) {
        match self {
            Self::FormElicitation => ("elicitation", Some("form")),
            Self::UrlElicitation => ("elicitation", Some("url")),
            Self::Sampling => ("sampling", None),
            Self::Roots => ("roots", None),
            Self::Extension(id) => ("extensions", Some(id)),
        }
    }

    /// Whether a client's capabilities object has it.
    pub fn is_declared(&self, capabilities: Raw<'_>) -> bool {
        let (outer, inner) = self.path();
        let Some(outer) = capabilities.get(outer).filter(|outer| outer.is_object()) else {
            return false;
        };
        // Elicitation that names no mode means form mode.
        let implied = *self == Self::FormElicitation && outer.get("url").is_none();
        implied || inner.is_none_or(|inner| outer.get(inner).is_some_and(Raw::is_object))
    }

    /// The capabilities object that declares exactly these.
    pub fn declare<'a>(capabilities: impl IntoIterator<Item = &'a Self>) -> Value {
        let mut declared = json!({});
        for capability in capabilities {
            match capability.path() {
                (outer, Some(inner)) => declared[outer][inner] = json!({}),
                (outer, None) => declared[outer] = json!({}),
            }
        }
        declared
    }
}

/// The origins, or the hosts, that a server answers to.
#[derive(Clone, Debug)]
pub enum Allowed {
    /// Nothing is refused.
    Any,
    /// `localhost`, loopback addresses, and these in any letter case.
    LoopbackAnd(Vec<String>),
}

impl Allowed {
    pub(super) fn has_origin(&self, origin: &[u8]) -> bool {
        let authority = origin.strip_prefix(b"http://").or(origin.strip_prefix(b"https://"));
        self.lists(origin) || authority.is_some_and(|text| is_loopback(without_port(text)))
    }

    pub(super) fn has_host(&self, authority: &[u8]) -> bool {
        let host = without_port(authority);
        self.lists(host) || is_loopback(host)
    }

    fn lists(&self, value: &[u8]) -> bool {
        match self {
            Self::Any => true,
            Self::LoopbackAnd(list) => {
                list.iter().any(|entry| entry.as_bytes().eq_ignore_ascii_case(value))
            }
        }
    }
}

fn without_port(authority: &[u8]) -> &[u8] {
    let digits = authority.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    authority[..authority.len() - digits].strip_suffix(b":").unwrap_or(authority)
}

fn is_loopback(host: &[u8]) -> bool {
    let address = |text: &str| match text.strip_prefix('[') {
        Some(bracketed) => bracketed.strip_suffix(']')?.parse().ok().map(IpAddr::V6),
        None => text.parse().ok().map(IpAddr::V4),
    };
    // The commonest host is spared the parse.
    host == b"127.0.0.1"
        || host.eq_ignore_ascii_case(b"localhost")
        || str::from_utf8(host).ok().and_then(address).is_some_and(|ip| ip.is_loopback())
}

/// How a message arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context {
    /// Only over HTTP are headers read.
    pub transport: Transport,
    /// What `initialize` settled for this stdio process, or for the session that the request names.
    pub negotiated: Option<Revision>,
}

/// What carried a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// One line of standard input.
    Stdio,
    /// A Streamable HTTP request with this method.
    Http(Verb),
}

/// An HTTP method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    /// Carries a message.
    Post,
    /// Opens a legacy stream.
    Get,
    /// Ends a legacy session.
    Delete,
    /// Always refused.
    Other,
}

impl From<&str> for Verb {
    fn from(method: &str) -> Self {
        match method {
            "POST" => Self::Post,
            "GET" => Self::Get,
            "DELETE" => Self::Delete,
            _ => Self::Other,
        }
    }
}
