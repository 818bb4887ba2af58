//! Valid requests and planted faults.
//!
//! A [`Case`] is a valid request and a list of mutations. Building it gives the bytes to send and
//! the faults that the mutations put there, which are known without reading those bytes back.

mod body;
mod catalogue;
mod digits;
mod draft;
mod edits;
mod fields;
mod finish;
mod forms;
mod headers;
mod mutation;
mod tree;
mod version_header;
mod versions;

use std::collections::BTreeMap;

pub use catalogue::Catalogue;
pub use mutation::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::protocol::{
    Revision,
    classify::{Capability, Context, Method, Policy},
    rules::{Faults, Level, Rule},
};

/// Stands where a name is needed that nothing has.
pub const DECOY: &str = "mcpvolley-decoy";

/// A server, and the way in which it is spoken to.
#[derive(Clone, Debug)]
pub struct Subject {
    /// Its `tools` must list every tool, so that no mutation names one by chance.
    pub policy: Policy,
    /// One of the policy's revisions. A legacy one has already been negotiated.
    pub revision: Revision,
    pub http: bool,
    /// The `Mcp-Session-Id` that came with a legacy revision.
    pub session: Option<String>,
}

impl Subject {
    /// Whether the server has this method under this revision.
    pub fn serves(&self, method: &str) -> bool {
        Method::find(method).is_none_or(|known| known.revisions.contains(&self.revision))
            && self.policy.methods.iter().any(|known| known == method)
    }

    /// The requests that change nothing and need no name: discovery, `ping` and the listings.
    pub fn harmless_bases(&self) -> Vec<Base> {
        let methods = ["tools/list", "server/discover", "ping", "prompts/list", "resources/list"];
        let served = methods.into_iter().filter(|method| self.serves(method));
        served.map(|method| Base::new(method, json!({}))).collect()
    }
}

/// A request that the server should serve, without its `_meta`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Base {
    pub method: String,
    pub params: Value,
    /// The numbers that `params` holds rounded, as they are sent, by their JSON pointers.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub digits: BTreeMap<String, String>,
}

impl Base {
    pub fn new(method: &str, params: Value) -> Self {
        Self { method: method.to_owned(), params, digits: BTreeMap::new() }
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::new("tools/call", json!({"name": tool, "arguments": arguments}))
    }
}

/// A request and what is done to it. Dropping a mutation gives a simpler case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub base: Base,
    pub mutations: Vec<Mutation>,
}

impl Case {
    /// The request, numbered `id`. `None` when a mutation has nothing to act on, or when together
    /// they leave it open which era the request belongs to.
    pub fn build(&self, subject: &Subject, id: u32) -> Option<MutatedRequest> {
        draft::build(subject, &self.base, &self.mutations, id)
    }
}

/// A request ready to send, and what is known to be wrong with it.
#[derive(Clone, Debug)]
pub struct MutatedRequest {
    /// How the server sees it arrive. On stdio a legacy subject with nothing `negotiated` means a
    /// fresh process.
    pub context: Context,
    /// The HTTP method.
    pub verb: &'static str,
    /// Without `Content-Length`, and without `Host` unless a mutation sets it. No value holds CR
    /// or LF.
    pub headers: Vec<(String, Vec<u8>)>,
    /// Holds no line break on stdio.
    pub body: Vec<u8>,
    pub kind: Kind,
    pub faults: Faults,
    /// The JSON of the id that an answer carries, if the request has one that can be read.
    pub id: Option<String>,
    /// The `data.requested` of a refusal of the version.
    pub requested: Option<String>,
    /// What `data.requiredCapabilities` of -32021 lists.
    pub undeclared: Vec<Capability>,
    /// The most that a wrong answer can weigh: some oddities a server need not put up with.
    pub ceiling: Level,
    /// The arguments or the state were changed, so the operation itself may fail.
    pub may_fail: bool,
    /// The base's `requestState` was replaced by one that the server never issued.
    pub tampered: bool,
    /// A header holds a control byte, which HTTP lets a server refuse with a plain 400.
    pub breaks_http: bool,
}

impl MutatedRequest {
    /// The level of the finding when the answer is not one that the faults permit.
    pub fn level(&self) -> Level {
        self.faults.binding().map_or(Level::Must, Rule::level).min(self.ceiling)
    }
}

/// What a planted message is, if its faults are set aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Request,
    /// An `initialize` request, which may open a session or fix the era of a process.
    Handshake,
    Notification,
    Response,
    /// This many requests, whose ids are the strings `"{id}.0"`, `"{id}.1"` and so on.
    Batch(usize),
    /// A GET, whose answer may be a stream that stays open.
    Listen,
    /// A DELETE, which may end the subject's session.
    EndSession,
}
