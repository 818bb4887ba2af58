//! A request while it is being mutated.

use super::{
    Base, Form, Kind, MutatedRequest, Mutation, Style, Subject, tree::Node,
    version_header::VersionHeader,
};
use crate::protocol::{
    Revision,
    classify::{Capability, Context, ToolPolicy, Transport},
    meta,
    rules::{Faults, Level},
};

pub(super) const VERSION: &[&str] = &["params", "_meta", meta::PROTOCOL_VERSION];
pub(super) const CAPABILITIES: &[&str] = &["params", "_meta", meta::CLIENT_CAPABILITIES];
pub(super) const VALID: Faults = Faults::NONE;

pub(super) struct Draft<'a> {
    pub subject: &'a Subject,
    pub number: u32,
    pub root: Node<'a>,
    /// The method and the tool whose rules the request is subject to, while it still names them.
    pub method: Option<&'a str>,
    pub tool: Option<&'a ToolPolicy>,
    pub styles: Vec<&'a Style>,
    pub version_header: VersionHeader,
    /// Faults that are found before the body is read.
    pub gate: Faults,
    pub header_faults: Faults,
    pub session_fault: Faults,
    pub out: MutatedRequest,
}

pub(super) fn build(
    subject: &Subject,
    base: &Base,
    mutations: &[Mutation],
    number: u32,
) -> Option<MutatedRequest> {
    let clashes = |one: &Mutation| match one {
        Mutation::Form(form) => !mutations.iter().all(|other| suits(form, other)),
        _ => false,
    };
    if mutations.iter().any(clashes) {
        return None;
    }
    let mut draft = Draft::new(subject, base, number);
    // What the request is comes first, as it decides which members and headers there are to change.
    mutations.iter().try_for_each(|mutation| draft.reshape(mutation))?;
    mutations.iter().try_for_each(|mutation| draft.change_body(mutation))?;
    draft.write_headers(mutations)?;
    draft.finish(mutations)
}

impl<'a> Draft<'a> {
    fn new(subject: &'a Subject, base: &'a Base, number: u32) -> Self {
        let revision = subject.revision;
        let named = |tool: &&ToolPolicy| base.params["name"] == tool.name.as_str();
        let mut draft = Self {
            subject,
            number,
            root: Node::object([
                ("jsonrpc", Node::text("2.0")),
                ("id", Node::json(number)),
                ("method", Node::text(base.method.as_str())),
                ("params", base.params_node()),
            ]),
            method: Some(&base.method),
            tool: subject.policy.tools.iter().find(named).filter(|_| base.method == "tools/call"),
            styles: Vec::new(),
            version_header: VersionHeader::new(subject),
            gate: VALID,
            header_faults: VALID,
            session_fault: VALID,
            out: MutatedRequest {
                context: Context {
                    transport: Transport::Stdio,
                    negotiated: Some(revision).filter(|revision| !revision.is_modern()),
                },
                verb: "POST",
                headers: Vec::new(),
                body: Vec::with_capacity(512),
                kind: Kind::Request,
                faults: VALID,
                id: None,
                requested: None,
                undeclared: Vec::new(),
                ceiling: Level::Must,
                may_fail: false,
                tampered: false,
                breaks_http: false,
            },
        };
        if revision.is_modern() {
            draft.add_meta();
        }
        draft
    }

    pub fn is_modern(&self) -> bool {
        self.subject.revision.is_modern()
    }

    pub fn cap(&mut self, level: Level) {
        self.out.ceiling = self.out.ceiling.min(level);
    }

    /// The client capabilities that the request depends on.
    pub fn needs(&self) -> Vec<Capability> {
        if self.method.is_some_and(|method| method.starts_with("tasks/")) {
            return vec![Capability::Extension(meta::TASKS_EXTENSION.to_owned())];
        }
        self.tool.map(|tool| tool.requires.clone()).unwrap_or_default()
    }

    pub fn add_meta(&mut self) -> Option<()> {
        let meta = Node::object([
            (meta::PROTOCOL_VERSION, Node::text(Revision::LATEST.as_str())),
            (meta::CLIENT_INFO, Node::raw(r#"{"name":"mcpvolley","version":"1"}"#)),
            (meta::CLIENT_CAPABILITIES, Node::object([])),
        ]);
        self.root.put(&["params", "_meta"], meta, VALID)?;
        let method = self.method;
        if method.is_some_and(|method| method.starts_with("tasks/")) {
            self.declare("extensions", Some(meta::TASKS_EXTENSION), VALID)?;
        }
        self.tool.into_iter().flat_map(|tool| &tool.requires).try_for_each(|capability| {
            let (outer, inner) = capability.path();
            self.declare(outer, inner, VALID)
        })
    }

    /// Declares a capability, or a member of one.
    pub fn declare(
        &mut self,
        outer: &'a str,
        inner: Option<&'a str>,
        faults: Faults,
    ) -> Option<()> {
        let path = ["params", "_meta", meta::CLIENT_CAPABILITIES, outer, inner.unwrap_or_default()];
        if self.root.get(&path[..4]).is_none() {
            self.root.put(&path[..4], Node::object([]), VALID)?;
        }
        inner.map_or(Some(()), |_| self.root.put(&path, Node::object([]), faults))
    }
}

/// Whether a mutation can go with this form. Most have no meaning outside an ordinary request.
fn suits(form: &Form, mutation: &Mutation) -> bool {
    match mutation {
        Mutation::Form(other) => std::ptr::eq(form, other),
        Mutation::Style(_) | Mutation::Origin(_) | Mutation::Host(_) => true,
        Mutation::ContentType(_) | Mutation::Accept(_) => {
            !matches!(form, Form::Get | Form::Delete | Form::Put)
        }
        Mutation::Session(_) => matches!(form, Form::Get | Form::Delete | Form::Cancellation),
        _ => false,
    }
}
