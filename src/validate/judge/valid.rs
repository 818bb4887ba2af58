//! The answer to a request or a notification that has no fault.

use super::{Exchange, Judge};
use crate::{
    mutate::Kind,
    protocol::{code, rules::Level},
    validate::{cases::Twist, findings::ResponseRule, link::End},
};

impl Judge<'_> {
    pub(super) fn notification(&mut self) {
        self.evidence.test(ResponseRule::Quiet);
        let level = match (self.of.answer.status(), &self.of.answer.end) {
            (Some(202), End::Text(text)) if text.is_empty() => return,
            (Some(400..), _) | (None, End::Silence) => return,
            // No client reads it, and a framework may add it.
            (Some(202), End::Text(_)) => Level::Should,
            (_, End::Response(response)) if response.outcome.is_ok() => Level::Must,
            // With anything else wrong in it, it may be an invalid request rather than a notification.
            (_, End::Response(_)) if self.of.step.request.mutations.len() > 1 => return,
            (Some(200..300), _) => Level::Must,
            _ => Level::Should,
        };
        let expected = if self.of.subject.http {
            "HTTP 202 with no body, or an HTTP error"
        } else {
            "no reply"
        };
        let ceiling = self.of.planted.ceiling.min(level);
        if ceiling > Level::Note {
            self.fail(ResponseRule::Quiet, expected).at_most(ceiling);
        }
    }

    pub(super) fn valid(&mut self) {
        let Exchange { planted, answer, step, setting, subject, .. } = *self.of;
        self.evidence.test(ResponseRule::Serve);
        let may_fail = planted.may_fail || step.twist.is_some() || step.round > 0;
        let is_operation =
            ["tools/call", "prompts/get", "resources/read"].contains(&&*step.request.base.method);
        let status = answer.status().unwrap_or(200);
        let mut level = planted.ceiling;
        match (&answer.end, answer.code()) {
            _ if self.is_inexact_id() && !self.echoes_id() => return self.lost_id(),
            (End::Response(_), None) if status < 300 => return,
            (End::Batch | End::Open | End::Asked(_), _) => return,
            (End::Text(_), _) if planted.kind != Kind::Request && status < 300 => return,
            // Only a version that it supports binds a server to answer `initialize` with a result.
            (_, Some(_)) if planted.kind == Kind::Handshake && !self.asks_supported() => return,
            (_, Some(code::PARSE_ERROR | code::METHOD_NOT_FOUND)) => {}
            (_, Some(code::HEADER_MISMATCH | code::UNSUPPORTED_VERSION))
                if step.twist != Some(Twist::InvalidArguments) => {}
            (_, Some(code::INVALID_PARAMS | code::INVALID_REQUEST)) if !may_fail => {}
            (_, Some(_)) if is_operation || may_fail => return,
            // The work itself may be slow.
            (End::Silence | End::Hang, _) if may_fail => return,
            (End::Text(_), _) if may_fail && (400..500).contains(&status) => return,
            (End::Text(_), _) if setting.behind_proxy && status >= 400 => {
                level = level.min(Level::Should)
            }
            // A legacy server may end a stream early, for the client to resume it.
            (End::Text(text), _)
                if text.is_empty() && status == 200 && !subject.revision.is_modern() =>
            {
                level = level.min(Level::Should);
            }
            _ => {}
        }
        if may_fail && answer.code().is_none() {
            level = level.min(Level::Should);
        }
        if self.is_breakdown() {
            level = level.max(Level::Should);
        }
        if level > Level::Note {
            let violation =
                self.fail(ResponseRule::Serve, "a result").at_most(level).because(answer.kind());
            if matches!(planted.kind, Kind::Batch(_)) {
                violation.message =
                    "A batch is not served, though a server that agrees to 2025-03-26 must take one."
                        .to_owned();
            }
        }
    }
}
