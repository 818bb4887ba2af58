//! The JSON-RPC envelope: what kind of message this is.

use super::{Arrival, Classification, Fields, Findings, Headers, Message, Raw};
use crate::protocol::rules::Rule;

impl<H: Headers + ?Sized> Arrival<'_, H> {
    pub(super) fn message<'a>(
        &self,
        fields: &Fields<'a>,
        mut found: Findings<'a>,
    ) -> Classification<'a> {
        found.id = fields.id.filter(|id| id.is_string_or_integer());
        if fields.repeated {
            return self.unread(Rule::DuplicateKey, found);
        }
        let method = match (fields.method.map(Raw::as_str), fields.result, fields.error) {
            (Some(Some(method)), _, _) => method,
            (None, Some(result), None) => return self.response(fields, Ok(result), found),
            (None, None, Some(error)) => return self.response(fields, Err(error), found),
            _ => return self.unread(Rule::Envelope, found),
        };
        check_jsonrpc(fields, &mut found);
        if fields.params.is_some_and(|params| !params.is_object()) {
            found.add(Rule::ParamsType);
        }
        let revision = self.revision(&method, fields);
        let Some(id) = fields.id else {
            // On stdio a notification cannot be refused; over HTTP only a session can refuse it.
            if self.is_http() && !revision.is_modern() {
                self.check_session("", &mut found);
            }
            let params = fields.params;
            return self.conclude(found, revision, || Message::Notification { method, params });
        };
        if found.id.is_none() {
            found.add(Rule::IdType);
        }
        let request = self.request(id, method, revision, fields, &mut found);
        self.conclude(found, revision, || Message::Request(request))
    }

    fn response<'a>(
        &self,
        fields: &Fields<'a>,
        outcome: Result<Raw<'a>, Raw<'a>>,
        mut found: Findings<'a>,
    ) -> Classification<'a> {
        // The id is one of the server's own, so an error must not carry it back.
        let id = found.id.take();
        let revision = self.ambient_revision();
        if revision.is_modern() {
            return self.refuse(Rule::Response, found, revision);
        }
        check_jsonrpc(fields, &mut found);
        if id.is_none() && outcome.is_ok() {
            found.add(Rule::IdType);
        }
        if self.is_http() {
            self.check_session("", &mut found);
        }
        self.conclude(found, revision, || Message::Response { id, outcome })
    }
}

fn check_jsonrpc(fields: &Fields<'_>, found: &mut Findings) {
    if fields.jsonrpc.and_then(Raw::as_str).as_deref() != Some("2.0") {
        found.add(Rule::JsonrpcVersion);
    }
}
