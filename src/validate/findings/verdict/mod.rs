//! The one function from evidence to verdict.

use super::{Gap, Subject, Tally, Untested};
use crate::{
    protocol::rules::{Level, Reason},
    result::Status,
};

/// All that a command observed.
#[derive(Clone, Debug, Default)]
pub struct Observations {
    pub tally: Tally,
    pub findings: Vec<Breach>,
    pub gaps: Vec<Gap>,
    /// How the good request that ends a campaign fared, if it was sent.
    pub last_request: Option<Result<(), Untested>>,
    pub is_interrupted: bool,
}

/// A finding, as far as it bears on the verdict.
#[derive(Clone, Copy, Debug)]
pub struct Breach {
    pub level: Level,
    /// Whether the server crashed or stopped answering good requests.
    pub is_crash: bool,
    pub fails_audit: bool,
    pub is_accepted: bool,
}

#[derive(Debug)]
pub struct Verdict {
    pub status: Status,
    /// The evidence that a pass needs, and that is not there.
    pub missing: Vec<Gap>,
    /// What else was not tested.
    pub left_out: Vec<Gap>,
}

/// `fail_on` is the least level at which any finding fails the command.
pub fn decide(observed: &Observations, fail_on: Level) -> Verdict {
    let (mut missing, left_out): (Vec<_>, _) =
        observed.gaps.iter().cloned().partition(|gap| is_needed(gap, fail_on));
    missing.extend(thin_evidence(&observed.tally, fail_on));
    let unproven = match &observed.last_request {
        Some(outcome) => outcome.clone().err(),
        None => Some(Untested::new(Reason::OwnLimit, "the command ended early, so run it again")),
    };
    missing.extend(unproven.map(|why| why.of(Subject::Survival)));

    let fails = |one: &Breach| {
        !one.is_accepted && (one.level >= fail_on || one.is_crash || one.fails_audit)
    };
    let status = if observed.is_interrupted {
        Status::Interrupted
    } else if observed.findings.iter().any(fails) {
        Status::Failed
    } else if missing.is_empty() {
        Status::Passed
    } else {
        Status::Inconclusive
    };
    Verdict { status, missing, left_out }
}

/// A pass needs whatever the user asked for, and can do without what the server does not offer.
fn is_needed(Gap { subject, why }: &Gap, fail_on: Level) -> bool {
    match subject {
        Subject::Suite
        | Subject::Survival
        | Subject::Rules(_)
        | Subject::Revision(_)
        | Subject::NamedTool(_)
        | Subject::BrokenCalls
        | Subject::Audit
        | Subject::Finding(_) => true,
        Subject::SecondTry { level, is_crash, .. } => *level >= fail_on || *is_crash,
        Subject::Scenario => why.reason != Reason::NotApplicable,
        // Generated arguments often get an error, which says nothing about the server.
        Subject::Calls | Subject::AuditPart(_) => why.reason.is_obstacle(),
        Subject::Mutations { is_named, .. } => *is_named && why.reason.is_refusal(),
        // A token's scope may forbid a feature on purpose, while a limit strikes at random.
        Subject::Feature(_) => why.reason == Reason::RateLimited,
    }
}

fn thin_evidence(tally: &Tally, fail_on: Level) -> Option<Gap> {
    let (cases, blocked) = (tally.cases, tally.blocked_cases());
    if let Some(reason) = tally.main_obstacle().filter(|_| blocked > tally.clean) {
        let detail = format!("{blocked} of its {cases} cases were refused, and show nothing");
        return Some(Untested::new(reason, detail).of(Subject::Suite));
    }
    if !tally.any_held() {
        let detail = "no case showed that any rule holds";
        return Some(Untested::new(Reason::NotApplicable, detail).of(Subject::Suite));
    }
    let starved = tally.kept_from_testing(Reason::RateLimited);
    let starved: Vec<_> = starved.filter(|rule| rule.level() >= fail_on).collect();
    let why = Untested::new(Reason::RateLimited, "a rate limit or quota refused the cases");
    (!starved.is_empty()).then(|| why.of(Subject::Rules(starved)))
}

#[cfg(test)]
mod tests;
