//! The classifier: finds every fault in a message to a server, and gives the answer.
//!
//! ```
//! use mcpvolley::{Revision, classify::*, rules::Rule};
//!
//! let policy = Policy::new(&[Revision::LATEST], Vec::new());
//! let stdio = Context { transport: Transport::Stdio, negotiated: None };
//! let line = br#"{"jsonrpc":"2.0","id":7,"method":"tools/list"}"#;
//! let refusal = classify(&policy, stdio, NO_HEADERS, line).outcome.unwrap_err();
//! assert_eq!((refusal.rule, refusal.code), (Rule::MetaMissing, -32602));
//! ```

mod body;
mod envelope;
mod era;
mod headers;
mod metadata;
#[doc(hidden)]
mod methods;
mod mirrored;
mod policy;
mod refusal;
mod request;

use std::borrow::Cow;

use super::json;
use body::Fields;
pub use body::{MAX_BATCH, MAX_BODY};
use headers::Known;
pub use headers::{Headers, NO_HEADERS};
pub use json::{MAX_DEPTH, Raw};
#[doc(hidden)]
pub use methods::{METHODS, Member, Method};
pub use policy::{Allowed, Capability, Context, Policy, ToolPolicy, Transport, Verb};
use refusal::Findings;
pub use refusal::Refusal;

use super::{
    Revision,
    rules::{Faults, Rule},
};

/// What [`classify`] made of a message.
#[derive(Debug)]
pub struct Classification<'a> {
    /// Every fault, including those that are tolerated. The messages of a batch have their own.
    pub faults: Faults,
    /// The revision under which the message was read; for `initialize`, the one to answer with.
    pub revision: Revision,
    /// The message to act on, or the answer to its first fault that is not tolerated.
    pub outcome: Result<Message<'a>, Refusal>,
}

/// A message that a server should act on.
#[derive(Debug)]
pub enum Message<'a> {
    /// Needs a response with its id.
    Request(Request<'a>),
    /// Needs no answer but 202, whatever its method.
    Notification {
        /// Unescaped.
        method: Cow<'a, str>,
        /// As written.
        params: Option<Raw<'a>>,
    },
    /// A legacy client's `result`, or `error`, for a request of the server's.
    Response {
        /// That of the server's request.
        id: Option<Raw<'a>>,
        /// The `result`, or the `error`.
        outcome: Result<Raw<'a>, Raw<'a>>,
    },
    /// A 2025-03-26 batch, whose messages succeed or fail one by one.
    Batch(Vec<Classification<'a>>),
    /// A legacy GET, which asks for a stream of the server's messages.
    Listen,
    /// A legacy DELETE.
    EndSession,
}

/// An accepted request, borrowed from the body.
#[derive(Debug)]
pub struct Request<'a> {
    /// A string or an integer, as written, for the response to repeat.
    pub id: Raw<'a>,
    /// One that the policy has, under this revision.
    pub method: Cow<'a, str>,
    /// An object, with its `_meta`.
    pub params: Option<Raw<'a>>,
    /// The `name`, `uri` or `taskId` of a method that has one.
    pub name: Option<Cow<'a, str>>,
    /// For `tools/call`, the index into `Policy::tools`.
    pub tool: Option<usize>,
    /// Of a tool or a prompt. They are not checked against any schema.
    pub arguments: Option<Raw<'a>>,
    /// Of a modern retry. Whether the server issued it is not checked.
    pub request_state: Option<Cow<'a, str>>,
    /// Of a modern retry.
    pub input_responses: Option<Raw<'a>>,
    /// From the `_meta` of a modern request, or from the `params` of `initialize`.
    pub capabilities: Option<Raw<'a>>,
    /// From `_meta`.
    pub progress_token: Option<Raw<'a>>,
}

/// Classifies one HTTP request, or one line of stdio.
pub fn classify<'a>(
    policy: &Policy,
    context: Context,
    headers: &(impl Headers + ?Sized),
    body: &'a [u8],
) -> Classification<'a> {
    let mut found = Findings::default();
    let known = match context.transport {
        Transport::Stdio => Known::default(),
        Transport::Http(verb) => {
            Known::read(policy, verb == Verb::Post, headers, &mut found.faults)
        }
    };
    let arrival = Arrival { policy, context, headers, known };
    if let Transport::Http(verb @ (Verb::Get | Verb::Delete | Verb::Other)) = context.transport {
        return arrival.without_body(verb, found);
    }
    let mut fields = Fields::default();
    match body::read(body, &mut fields) {
        Ok(None) => arrival.message(&fields, found),
        Ok(Some(batch)) => arrival.batch(&batch, found),
        Err(_) if !arrival.is_http() && body.trim_ascii().is_empty() => {
            arrival.unread(Rule::BlankLine, found)
        }
        Err(rule) => arrival.unread(rule, found),
    }
}

/// Everything about a message but its body.
struct Arrival<'r, H: ?Sized> {
    policy: &'r Policy,
    context: Context,
    headers: &'r H,
    known: Known<'r>,
}

impl<H: Headers + ?Sized> Arrival<'_, H> {
    fn is_http(&self) -> bool {
        self.context.transport != Transport::Stdio
    }

    fn without_body<'a>(&self, verb: Verb, mut found: Findings) -> Classification<'a> {
        let revision = self.ambient_revision();
        if verb != Verb::Other && self.policy.legacy().is_none() {
            found.add(Rule::HttpMethodRemoved);
        } else if verb == Verb::Other || revision.is_modern() {
            found.add(Rule::HttpMethod);
        } else {
            self.check_session("", &mut found);
        }
        let message = if verb == Verb::Get { Message::Listen } else { Message::EndSession };
        self.conclude(found, revision, || message)
    }

    /// Refuses a body of which nothing more can be said.
    fn unread<'a>(&self, rule: Rule, found: Findings) -> Classification<'a> {
        self.refuse(rule, found, self.ambient_revision())
    }

    fn batch<'a>(&self, batch: &[Fields<'a>], mut found: Findings) -> Classification<'a> {
        let revision = self.ambient_revision();
        let is_unbatchable = |fields: &Fields<'_>| {
            let method = fields.method.and_then(Raw::as_str);
            method.as_deref() == Some("initialize") || self.is_modern_by_meta(fields)
        };
        if batch.is_empty() {
            self.unread(Rule::Envelope, found)
        } else if revision != Revision::V2025_03_26 {
            self.unread(Rule::Batch, found)
        } else if batch.len() > MAX_BATCH {
            self.unread(Rule::BatchSize, found)
        } else if batch.iter().any(is_unbatchable) {
            self.unread(Rule::Batch, found)
        } else {
            self.check_session("", &mut found);
            let messages = batch.iter().map(|fields| self.message(fields, Findings::default()));
            self.conclude(found, revision, || Message::Batch(messages.collect()))
        }
    }
}
