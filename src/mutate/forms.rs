//! Mutations that change what a message is: its method, its tool or its kind.

use super::{
    DECOY, Field, Form, Kind, Mutation,
    draft::{Draft, VALID},
    headers::is_plain_header,
    tree::Node,
    version_header::VersionHeader,
};
use crate::protocol::{
    classify::Method,
    rules::{Faults, Level, Rule},
};

impl<'a> Draft<'a> {
    pub(super) fn reshape(&mut self, mutation: &'a Mutation) -> Option<()> {
        match mutation {
            Mutation::Method(method) => self.unknown_method(method),
            Mutation::Tool(suffix) => {
                self.tool.take()?;
                let name = format!("{DECOY}{suffix}");
                let is_listed = self.subject.policy.tools.iter().any(|tool| tool.name == name);
                self.root.put(&["params", "name"], Node::text(name), Rule::ToolUnknown)?;
                (!is_listed).then_some(())
            }
            Mutation::Drop(Field::Name | Field::Params)
            | Mutation::Retype(Field::Name | Field::Params, _) => {
                self.tool = None;
                Some(())
            }
            Mutation::Form(form) => self.form(form),
            _ => Some(()),
        }
    }

    fn unknown_method(&mut self, method: &'a str) -> Option<()> {
        if self.subject.serves(method) || method == "initialize" || !is_plain_header(method) {
            return None;
        }
        let published = Method::find(method);
        let rule = match (self.is_modern(), published) {
            (true, None) => Rule::MethodUnknown,
            (true, Some(known)) if known.revisions.contains(&self.subject.revision) => {
                Rule::MethodUnknown
            }
            (true, Some(_)) => Rule::MethodRemoved,
            (false, _) => Rule::LegacyMethodUnknown,
        };
        // A server may implement more than it advertises, and a legacy one may know later methods.
        if published.is_some() && rule != Rule::MethodRemoved {
            self.cap(Level::Note);
        }
        self.replace(method, Node::object([]), rule.into())?;
        if self.is_modern() { self.add_meta() } else { Some(()) }
    }

    fn replace(&mut self, method: &'a str, params: Node<'a>, faults: Faults) -> Option<()> {
        (self.method, self.tool) = (None, None);
        self.root.put(&["method"], Node::text(method), faults)?;
        self.root.put(&["params"], params, VALID)
    }

    fn form(&mut self, form: &'a Form) -> Option<()> {
        match form {
            Form::Get => self.bodiless("GET", Kind::Listen),
            Form::Delete => self.bodiless("DELETE", Kind::EndSession),
            Form::Put => self.bodiless("PUT", Kind::Request),
            Form::Cancellation => {
                let params = Node::object([("requestId", Node::text(DECOY))]);
                self.replace("notifications/cancelled", params, VALID)?;
                self.root.put(&["id"], Node::Absent, VALID)
            }
            Form::ResultResponse => self.response("result", "{}"),
            Form::ErrorResponse => self.response("error", r#"{"code":-1,"message":"No"}"#),
            Form::Batch(count) => {
                self.out.kind = Kind::Batch(*count);
                (*count > 0).then_some(())
            }
            Form::Handshake { asks, headers, meta } => self.handshake(asks, *headers, *meta),
        }
    }

    fn bodiless(&mut self, verb: &'static str, kind: Kind) -> Option<()> {
        let faults = match (kind, self.subject.policy.legacy()) {
            (Kind::Request, _) => Rule::HttpMethod.into(),
            (_, None) => Rule::HttpMethodRemoved.into(),
            _ if self.is_modern() => Rule::HttpMethod.into(),
            // A legacy server may answer either with 405.
            _ => VALID,
        };
        if faults.is_empty() {
            self.cap(Level::Note);
        }
        (self.out.verb, self.out.kind) = (verb, if verb == "PUT" { Kind::Listen } else { kind });
        self.root = Node::object([]);
        self.root.put(&["method"], Node::Absent, faults)?;
        (self.method, self.tool) = (None, None);
        self.subject.http.then_some(())
    }

    fn response(&mut self, member: &'a str, json: &'a str) -> Option<()> {
        let faults = if self.is_modern() { Rule::Response.into() } else { VALID };
        // It answers no request, which a server may hold against it.
        self.cap(Level::Note);
        self.out.kind = Kind::Response;
        self.replace("", Node::Absent, VALID)?;
        self.root.put(&["method"], Node::Absent, VALID)?;
        self.root.put(&[member], Node::raw(json), faults)
    }

    fn handshake(&mut self, asks: &'a str, headers: bool, meta: bool) -> Option<()> {
        let (policy, http) = (&self.subject.policy, self.subject.http);
        if (headers && !http) || (meta && http && !headers) || (meta && !self.is_modern()) {
            return None;
        }
        let mut faults = match (policy.legacy(), meta) {
            (None, true) => Rule::MethodRemoved.into(),
            (None, false) => Faults::from_iter([Rule::InitializeRefused, Rule::MetaMissing]),
            (Some(_), true) => Rule::InitializeModern.into(),
            (Some(_), false) => VALID,
        };
        if policy.legacy().is_none() && http && !headers {
            faults.extend([Rule::VersionHeaderMissing, Rule::MethodHeaderMissing]);
        }
        if headers && !meta && policy.legacy().is_some() && policy.legacy() != policy.headerless() {
            faults.insert(Rule::InitializeHeader);
        }
        // A process that has served a request may have settled on its era.
        if faults.is_empty() && (headers || !http) {
            self.cap(Level::Note);
        }
        let params = Node::object([
            ("protocolVersion", Node::text(asks)),
            ("capabilities", Node::object([])),
            ("clientInfo", Node::raw(r#"{"name":"mcpvolley","version":"1"}"#)),
        ]);
        self.replace("initialize", params, faults)?;
        self.out.kind = Kind::Handshake;
        self.out.context.negotiated = None;
        self.version_header = if headers { VersionHeader::modern() } else { VersionHeader::Absent };
        if meta { self.add_meta() } else { Some(()) }
    }
}
