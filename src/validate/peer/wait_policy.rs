//! How long to wait for an answer.

use std::time::Duration;

use super::Peer;
use crate::{
    mutate::{Kind, MutatedRequest},
    protocol::rules::{Faults, Level, Trait},
    validate::{case::Step, link::Wait},
};

/// A process may need this long to start, however short the timeout is.
pub const START: Duration = Duration::from_secs(30);
/// How long a live process gets to refuse a request, before its silence is reported.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub enum WaitPolicy {
    /// Just enough to suspect a silence. Faults that were ignored before are not waited for.
    Brisk {
        ignored: Faults,
    },
    /// Enough to report a silence.
    Full,
    Within(Duration),
    /// Keeps the notifications. A subscription is waited for until its first.
    Attentive {
        subscribes: bool,
    },
}

impl WaitPolicy {
    pub const BRISK: Self = Self::Brisk { ignored: Faults::NONE };
}

impl Peer<'_> {
    pub(super) fn wait(
        &self,
        step: &Step,
        planted: &MutatedRequest,
        wait_policy: WaitPolicy,
    ) -> Wait {
        let timeout = self.profile.target.timeout;
        let usual = self
            .profile
            .corpus(self.subject.revision)
            .map_or(Duration::ZERO, |corpus| corpus.latency);
        let ms = Duration::from_millis;
        let is_request = matches!(planted.kind, Kind::Request | Kind::Handshake | Kind::Batch(_))
            && !planted.faults.iter().any(|rule| rule.is(Trait::Unanswered));
        let is_owed = is_request && (planted.faults.is_empty() || planted.level() > Level::Note);
        let soon = if is_request { (2 * usual).clamp(ms(5), ms(100)) } else { Duration::ZERO };
        let mut wait =
            Wait { limit: timeout, answering: self.answering.clone(), ..self.ids(planted) };
        // Only the process itself can show that it was slow and not frozen. It may first have to
        // finish a call that was abandoned.
        if self.may_freeze(step) {
            wait.nudge_limit = timeout + usual;
        }
        match wait_policy {
            WaitPolicy::Brisk { ignored } => {
                let is_ignored = planted.faults.iter().any(|rule| ignored.contains(rule));
                let grace =
                    if is_owed { (4 * usual).clamp(ms(100), GRACE) } else { Duration::ZERO };
                wait.nudge = Some(if is_ignored { Default::default() } else { (soon, grace) });
                wait.limit = timeout.min((10 * usual).max(3 * GRACE));
            }
            WaitPolicy::Full
                if planted.level() == Level::Must && is_request && !planted.may_fail =>
            {
                wait.nudge = Some((GRACE, timeout));
            }
            WaitPolicy::Full => wait.nudge = Some((soon, GRACE.max(4 * usual).min(timeout))),
            WaitPolicy::Within(limit) => wait.limit = timeout.min(limit),
            WaitPolicy::Attentive { subscribes } => {
                (wait.keeps_notices, wait.subscribes) = (true, subscribes);
                wait.nudge = (!subscribes && self.may_freeze(step)).then_some((GRACE, timeout));
            }
        }
        if !self.has_answered && !self.subject.http {
            wait.limit = wait.limit.max(START);
        }
        wait
    }

    /// Whether a process that gives no answer from this step on counts as frozen. It does not if it
    /// is still starting, or may be busy with a request that is not known to be quick.
    pub fn may_freeze(&self, step: &Step) -> bool {
        let corpus = self.profile.corpus(self.subject.revision);
        self.profile.is_stdio()
            && step.round == 0
            && self.is_settled
            && !self.is_spent
            && self.profile.health.borrow().freeze.is_none()
            && corpus.is_some_and(|corpus| {
                corpus.entries.iter().any(|one| one.base == step.request.base)
            })
    }

    fn ids(&self, planted: &MutatedRequest) -> Wait {
        let number = self.next_id;
        let ids = match planted.kind {
            _ if self.subject.http => Vec::new(),
            Kind::Batch(count) => (0..count).map(|index| format!("\"{number}.{index}\"")).collect(),
            // A lenient parser may find the id in a message that is not JSON.
            _ => vec![planted.id.clone().unwrap_or_else(|| number.to_string())],
        };
        let is_clouded = planted.faults.iter().any(|rule| rule.is(Trait::Clouding));
        Wait { ids, has_id: planted.id.is_some() && !is_clouded, ..Wait::default() }
    }
}
