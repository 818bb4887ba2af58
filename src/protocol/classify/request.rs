//! The rules of a request's method, its `params` and the capabilities that it needs.

use std::borrow::Cow;

use super::{
    Arrival, Capability, Fields, Findings, Headers, Member, Method, Raw, Request, metadata,
};
use crate::protocol::{Revision, meta, rules::Rule};

impl<H: Headers + ?Sized> Arrival<'_, H> {
    pub(super) fn request<'a>(
        &self,
        id: Raw<'a>,
        method: Cow<'a, str>,
        revision: Revision,
        fields: &Fields<'a>,
        found: &mut Findings,
    ) -> Request<'a> {
        let modern = revision.is_modern();
        let published = Method::find(&method);
        let members = published.map_or(&[][..], |published| published.members);
        let name = match members {
            [Member::Name(key), ..] => member(fields, key).and_then(Raw::as_str),
            _ => None,
        };
        let served = self.check_method(&method, published, revision, fields, found);
        let tool = name.as_ref().filter(|_| served && method == "tools/call").and_then(|name| {
            let index = self.policy.tools.iter().position(|tool| tool.name == *name);
            if index.is_none() {
                found.add_about(Rule::ToolUnknown, name);
            }
            index
        });
        let capabilities = match (modern, &*method) {
            (true, _) => fields.capabilities,
            (false, "initialize") => member(fields, "capabilities"),
            (false, _) => None,
        };
        let request = Request {
            id,
            method,
            params: fields.params,
            name,
            tool,
            arguments: fields.arguments,
            request_state: fields.request_state.and_then(Raw::as_str).filter(|_| modern),
            input_responses: fields.input_responses.filter(|_| modern),
            capabilities,
            progress_token: fields.progress_token,
        };
        if fields.params.is_none_or(Raw::is_object) {
            metadata::check(fields, revision, found);
            if served {
                members.iter().for_each(|&wanted| check_member(wanted, fields, found));
            }
        }
        if !modern {
            self.check_session(&request.method, found);
            return request;
        }
        self.check_version(fields, found);
        if self.is_http() {
            self.check_mirrors(&request, found);
        }
        if served {
            check_retry(&request.method, fields, found);
            self.check_capabilities(&request, found);
        }
        request
    }

    /// Whether the server has this method under this revision.
    fn check_method(
        &self,
        method: &str,
        published: Option<&Method>,
        revision: Revision,
        fields: &Fields<'_>,
        found: &mut Findings,
    ) -> bool {
        let defined = published.is_none_or(|published| published.revisions.contains(&revision));
        if defined && self.policy.methods.iter().any(|known| known == method) {
            return true;
        }
        let opening = method == "initialize";
        found.names_versions = opening;
        let rule = match (revision.is_modern(), defined) {
            (false, _) => Rule::LegacyMethodUnknown,
            (true, true) => Rule::MethodUnknown,
            (true, false) if opening && self.policy.legacy().is_some() => Rule::InitializeModern,
            (true, false) if opening && !fields.has_modern_meta() => Rule::InitializeRefused,
            (true, false) => Rule::MethodRemoved,
        };
        found.add_about(rule, method);
        false
    }

    fn check_capabilities(&self, request: &Request<'_>, found: &mut Findings) {
        let Some(declared) = request.capabilities.filter(|declared| declared.is_object()) else {
            return;
        };
        let uses_tasks = match &*request.method {
            "tasks/get" | "tasks/update" | "tasks/cancel" => true,
            "subscriptions/listen" => request
                .params
                .and_then(|params| params.get("notifications")?.get("taskIds"))
                .is_some(),
            _ => false,
        };
        let tasks = uses_tasks.then(|| Capability::Extension(meta::TASKS_EXTENSION.to_owned()));
        let of_tool = request.tool.iter().flat_map(|&tool| &self.policy.tools[tool].requires);
        for capability in of_tool.chain(&tasks) {
            if !capability.is_declared(declared) {
                found.add(Rule::CapabilityRequired);
                found.missing.push(capability.clone());
            }
        }
    }
}

/// A member of `params`; those of a tool call were kept by the first pass.
fn member<'a>(fields: &Fields<'a>, key: &str) -> Option<Raw<'a>> {
    match key {
        "name" => fields.name,
        "arguments" => fields.arguments,
        _ => fields.params?.get(key),
    }
}

fn check_member(wanted: Member, fields: &Fields<'_>, found: &mut Findings) {
    let value = member(fields, wanted.key());
    let (fits, rule) = match wanted {
        Member::Name(_) => (value.is_some_and(Raw::is_string), Rule::ParamsName),
        Member::String(_) => (value.is_some_and(Raw::is_string), Rule::ParamsMember),
        Member::Object(_) => (value.is_some_and(Raw::is_object), Rule::ParamsMember),
        Member::OptionalString(_) => (value.is_none_or(Raw::is_string), Rule::ParamsMember),
        Member::OptionalObject(_) => (value.is_none_or(Raw::is_object), Rule::ParamsMember),
    };
    if !fits {
        found.add_about(rule, wanted.key());
    }
}

fn check_retry(method: &str, fields: &Fields<'_>, found: &mut Findings) {
    let well_typed = fields.request_state.is_none_or(Raw::is_string)
        && fields.input_responses.is_none_or(Raw::is_object);
    if !well_typed && matches!(method, "tools/call" | "prompts/get" | "resources/read") {
        found.add(Rule::RetryType);
    }
}
