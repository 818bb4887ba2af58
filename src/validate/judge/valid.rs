//! The answer to a request or a notification that has no fault.

use super::{Exchange, Judge};
use crate::{
    mutate::Kind,
    protocol::{Revision, code, rules::Level},
    validate::{case::Twist, findings::ResponseRule, link::End},
    wire::{Head, Media},
};

const MESSAGES: &str = "2026-07-28/basic#messages";
const SENDING: &str = "2026-07-28/basic/transports/streamable-http#sending-messages";
/// The errors by which JSON-RPC itself says that a request is wrong, or that the server failed.
const STANDARD_CODES: [i64; 5] = [
    code::PARSE_ERROR,
    code::INVALID_REQUEST,
    code::METHOD_NOT_FOUND,
    code::INVALID_PARAMS,
    code::INTERNAL_ERROR,
];

impl Judge<'_> {
    pub(super) fn notification(&mut self) {
        let Exchange { planted, answer, step, subject, .. } = *self.of;
        self.evidence.test(ResponseRule::Quiet);
        let (level, section) = match (answer.status(), &answer.end) {
            (Some(202), End::Text(text)) if text.is_empty() => return,
            (Some(400..), _) | (None, End::Silence) => return,
            // No client reads it, and a framework may add it.
            (Some(202), End::Text(_)) => (Level::Should, Some(SENDING)),
            (_, End::Response(response)) if response.outcome.is_ok() => (Level::Must, None),
            // With anything else wrong in it, it may be an invalid request rather than a notification.
            (_, End::Response(_)) if step.request.mutations.len() > 1 => return,
            (Some(200..300), _) => (self.streamable_level(), Some(SENDING)),
            _ => (Level::Should, None),
        };
        let expected =
            if subject.http { "HTTP 202 with no body, or an HTTP error" } else { "no reply" };
        let ceiling = planted.ceiling.min(level);
        if ceiling > Level::Note {
            self.fail(ResponseRule::Quiet, expected).at_most(ceiling).section = section;
        }
    }

    /// The media type of a response that is served.
    pub(super) fn content_type(&mut self) {
        let Exchange { planted, answer, .. } = *self.of;
        let is_wrong = |head: &Head| head.is_success() && head.media == Media::Other;
        if planted.kind == Kind::Request && answer.head.as_ref().is_some_and(is_wrong) {
            let level = self.streamable_level();
            self.fail(
                ResponseRule::Envelope,
                "Content-Type application/json or text/event-stream",
            )
            .at_most(level)
            .because("content-type")
            .section = Some(SENDING);
        }
    }

    pub(super) fn valid(&mut self) {
        let Exchange { planted, answer, step, subject, .. } = *self.of;
        self.evidence.test(ResponseRule::Serve);
        let may_fail = planted.may_fail || step.twist.is_some() || step.round > 0;
        let method = step.request.base.method.as_str();
        let is_operation = ["tools/call", "prompts/get", "resources/read"].contains(&method);
        let status = answer.status().unwrap_or(200);
        match (&answer.end, answer.code()) {
            _ if self.is_inexact_id() && !self.echoes_id() => return self.lost_id(),
            (End::Response(_), None) if status < 300 => return,
            (End::Batch | End::Open | End::Asked(_), _) => return,
            (End::Text(_), _) if planted.kind != Kind::Request && status < 300 => return,
            _ if self.asks_for_capability() => return,
            // Only a version that it supports binds a server to answer `initialize` with a result.
            (_, Some(_)) if planted.kind == Kind::Handshake && !self.asks_supported() => return,
            (_, Some(code::PARSE_ERROR | code::METHOD_NOT_FOUND)) => {}
            // In a legacy revision, these two codes are the server's own to define.
            (_, Some(code::HEADER_MISMATCH | code::UNSUPPORTED_VERSION))
                if subject.revision.is_modern() && step.twist != Some(Twist::InvalidArguments) => {}
            (_, Some(code::INVALID_PARAMS | code::INVALID_REQUEST)) if !may_fail => {}
            (_, Some(_)) if is_operation || may_fail => return,
            // The work itself may be slow.
            (End::Silence | End::Hang, _) if may_fail => return,
            (End::Text(_), _) if may_fail && (400..500).contains(&status) => return,
            _ => {}
        }
        let must = match answer.code() {
            Some(code) => self.must_against(code),
            None => self.must_respond().filter(|_| !may_fail),
        };
        let mut level = planted.ceiling.min(must.map_or(Level::Should, |_| Level::Must));
        if self.is_breakdown() {
            level = level.max(Level::Should);
        }
        if level == Level::Note {
            return;
        }
        let expected = match answer.code() {
            Some(_) if may_fail => "a result, or an error about what was asked for, such as -32602",
            _ => "a result",
        };
        let violation =
            self.fail(ResponseRule::Serve, expected).at_most(level).because(answer.kind());
        violation.section = must.or(answer.code().and_then(|_| error_handling(method)));
        if matches!(planted.kind, Kind::Batch(_)) {
            violation.message =
                "A batch is not served, though a server that agrees to 2025-03-26 must take one."
                    .to_owned();
        }
    }

    /// The MUST that this error breaks. For most requests, none forbids a server to refuse them.
    fn must_against(&self, code: i64) -> Option<&'static str> {
        let Exchange { planted, step, subject, .. } = *self.of;
        let (base, is_modern) = (&step.request.base, subject.revision.is_modern());
        if is_modern && (code::UNSUPPORTED_VERSION..=code::HEADER_MISMATCH).contains(&code) {
            return Some("2026-07-28/basic#error-codes");
        }
        // Any other code gives a reason of the server's own, such as a missing permission. A cursor
        // may expire.
        if !STANDARD_CODES.contains(&code) || planted.may_fail || !base.params["cursor"].is_null() {
            return None;
        }
        let lacks_method = code == code::METHOD_NOT_FOUND;
        Some(match (planted.kind, base.method.as_str()) {
            (Kind::Handshake, _) => "2025-11-25/basic/lifecycle#version-negotiation",
            (Kind::Batch(_), _) => "2025-03-26/basic#batching",
            (_, "ping") => "2025-11-25/basic/utilities/ping#behavior-requirements",
            _ if !is_modern => return None,
            (_, "server/discover") => "2026-07-28/server/discover",
            (_, "tools/list") => "2026-07-28/server/tools#capabilities",
            (_, "prompts/list") => "2026-07-28/server/prompts#capabilities",
            (_, "resources/list") => "2026-07-28/server/resources#capabilities",
            (_, "subscriptions/listen") if lacks_method => ResponseRule::Subscribe.section(),
            (_, "tasks/get") if lacks_method => ResponseRule::Tasks.section(),
            _ => return None,
        })
    }

    /// The MUST that an answer with no JSON-RPC error and no result breaks.
    fn must_respond(&self) -> Option<&'static str> {
        let Exchange { answer, planted, setting, step, subject, .. } = *self.of;
        let is_stream = answer.head.as_ref().is_some_and(|head| head.media == Media::EventStream);
        let is_listen = step.request.base.method == "subscriptions/listen";
        match (answer.status(), &answer.end) {
            _ if self.may_be_intermediary() => None,
            // No clause gives the status of a result, or forbids a redirect.
            (_, End::Response(_)) | (Some(300..400), _) => None,
            // A proxy that buffers a stream holds back its first event.
            (_, End::Hang) if is_listen && setting.behind_proxy => None,
            // A legacy server only SHOULD keep a stream open until it has responded.
            (_, End::Text(_) | End::Lost(_)) if is_stream && !subject.revision.is_modern() => None,
            _ if matches!(planted.kind, Kind::Batch(_)) => Some("2025-03-26/basic#batching"),
            (Some(_), _) if subject.http && subject.revision > Revision::V2024_11_05 => {
                Some(SENDING)
            }
            _ => Some(MESSAGES),
        }
    }

    /// How firmly a MUST of Streamable HTTP binds. Revision 2024-11-05 does not have that transport.
    fn streamable_level(&self) -> Level {
        if self.of.subject.revision == Revision::V2024_11_05 { Level::Should } else { Level::Must }
    }
}

/// The section that says which errors a method should give.
fn error_handling(method: &str) -> Option<&'static str> {
    match method {
        "tools/call" => Some("2026-07-28/server/tools#error-handling"),
        "prompts/get" => Some("2026-07-28/server/prompts#error-handling"),
        "resources/read" => Some("2026-07-28/server/resources#error-handling"),
        _ => None,
    }
}
