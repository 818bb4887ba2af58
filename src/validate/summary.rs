//! Gathers what a command observed, has the verdict decided, and writes the result.

use std::{cmp::Reverse, time::Duration};

use super::{
    case::Case,
    features::AuditEvidence,
    findings::{
        Breach, Cause, Confirmed, Dismissal, Gap, Observations, Subject, Tally, Untested, decide,
    },
    health::Calls,
    peer::Entry,
    profile::ServerProfile,
    release::ReleaseEvidence,
    reproducer::reproducer,
    runner::{Runner, Store},
};
use crate::{
    protocol::rules::{Level, Reason},
    result::{Body, CallOutcome, Document, Finding, Validation, Warning},
};

/// What a command adds to the runner's evidence.
#[derive(Clone, Default)]
pub struct Summary {
    pub seed: Option<u64>,
    pub fixed: Vec<String>,
    /// Sentences about what the command leaves out by design.
    pub omissions: Vec<String>,
    pub gaps: Vec<Gap>,
    /// Whether the command is meant to call the tools that it may. `replay` is not.
    pub calls_tools: bool,
    pub audit: Option<AuditEvidence>,
    pub release: Option<ReleaseEvidence>,
    pub last_request: Option<Result<(), Untested>>,
    pub is_interrupted: bool,
    /// What this machine ran out of, if that ended the command.
    pub shortage: Option<String>,
}

impl Summary {
    /// Starts the summary of `check` or `fuzz` with what calibration could not test.
    pub fn begin_suite(&mut self, profile: &ServerProfile) {
        self.calls_tools = true;
        self.omissions.extend(profile.unmutated());
        self.gaps.extend(profile.gaps.iter().cloned());
    }

    pub fn document(
        mut self,
        runner: &Runner<'_>,
        elapsed: Duration,
        kind: fn(Box<Validation>) -> Body,
    ) -> Document {
        let (profile, options) = (runner.profile, runner.options);
        let (store, tally) = (runner.store.borrow(), runner.tally.borrow());
        if self.calls_tools {
            self.add_tool_gaps(profile);
        }
        self.gaps.extend(unverified(runner, &store));
        let audit = self.audit.as_ref().and_then(|audit| audit.conclude(&store));
        self.gaps.extend(audit.as_ref().and_then(AuditEvidence::gap));
        let audit_findings = self.audit.iter().flat_map(|audit| audit.findings(&store));
        let audit_causes: Vec<&Cause> = audit_findings.map(|one| &one.violation.cause).collect();

        let (mut findings, mut breaches) = (Vec::new(), Vec::new());
        for confirmed in store.findings() {
            let (saved, violation) = (finding(runner, confirmed), &confirmed.violation);
            breaches.push(Breach {
                level: violation.level,
                is_crash: violation.is_crash(),
                fails_audit: saved.fails_audit() || audit_causes.contains(&&violation.cause),
                is_accepted: saved.accepted,
            });
            findings.push(saved);
        }
        findings.sort_by_key(|one| (one.accepted, Reverse(one.level), one.id.clone()));
        self.fixed.retain(|id| findings.iter().all(|one| one.id != *id));
        let observed = Observations {
            tally: tally.clone(),
            findings: breaches,
            gaps: self.gaps,
            last_request: self.last_request,
            is_interrupted: self.is_interrupted,
        };
        let verdict = decide(&observed, options.fail_on.unwrap_or(Level::Must));

        let sentence = |mut gap: Gap| {
            gap.why.detail = profile.target.secrets.excerpt(&gap.why.detail);
            gap.to_string()
        };
        let missing_evidence: Vec<_> = verdict.missing.into_iter().map(sentence).collect();
        let mut untested = [&missing_evidence[..], &profile.omissions, &self.omissions].concat();
        let no_calls = verdict.left_out.iter().find(|gap| gap.subject == Subject::Calls).cloned();
        untested.extend(verdict.left_out.into_iter().map(sentence));
        let mut target = profile.probed.probe.target.clone();
        target.protocol = profile.revisions[0];
        if self.release.is_none() {
            target.era = target.protocol.era();
        }
        let dismissed = store.dismissed().map(|(cause, why)| (cause.to_string(), why.to_string()));
        let validation = Validation {
            target,
            cases: tally.cases,
            elapsed_s: elapsed.as_secs_f64(),
            seed: self.seed,
            named_tools: profile.named_arguments(),
            behind_proxy: options.behind_proxy,
            findings,
            fixed: self.fixed,
            dismissed: dismissed.collect(),
            rules: tally.coverage(store.broken_rules()),
            untested,
            missing_evidence,
            audit,
            release: self.release.map(|release| release.conclude(profile, &store)),
        };
        let mut warnings = profile.probed.warnings.clone();
        warnings.extend(self.shortage.map(|shortage| {
            let message = format!("Ended early, through no fault of the server: {shortage}.");
            Warning::new("local_resources", message)
        }));
        warnings.extend(no_calls.map(|gap| Warning::new("no_call_succeeded", sentence(gap))));
        warnings.extend(unanswered_tools(profile));
        warnings.extend(unconfirmed(&store).into_iter().chain(refused(&tally)));
        Document::new(kind(Box::new(validation)), verdict.status, warnings)
    }

    /// Each named tool that went untested, or else all the tools, if all did.
    fn add_tool_gaps(&mut self, profile: &ServerProfile) {
        let tools = &profile.health.borrow().tools;
        let mut gaps = Vec::new();
        for name in profile.named.keys() {
            let unsent = Untested::new(Reason::OwnLimit, "no call of it could be sent");
            let why = tools.get(name).map_or(Some(unsent), Calls::shortfall);
            gaps.extend(why.map(|why| why.of(Subject::NamedTool(name.clone()))));
        }
        let shortfalls = tools.iter().map(|(name, calls)| Some((name, calls.shortfall()?)));
        let all = shortfalls.collect::<Option<Vec<_>>>().filter(|_| profile.named.is_empty());
        let worst = all.into_iter().flatten().max_by_key(|(_, why)| why.reason.is_obstacle());
        let is_broken =
            |calls: &Calls| calls.outcome() == Some(CallOutcome::Failed) && !calls.has_other_ending;
        let (what, subject) = match tools.values().all(is_broken) {
            true => ("every call got an internal error", Subject::BrokenCalls),
            false => ("no tool was tested", Subject::Calls),
        };
        gaps.extend(worst.map(|(name, why)| {
            Untested::new(why.reason, format!("{what}. For {name}, {why}")).of(subject)
        }));
        // That a tool was not mutated goes without saying, if it did not even run.
        self.gaps.retain(|gap| match &gap.subject {
            Subject::Mutations { of, .. } => {
                gaps.iter().all(|one| one.subject != Subject::NamedTool(of.clone()))
            }
            _ => true,
        });
        self.gaps.extend(gaps);
    }
}

/// The suspects that could not be tried again, but for those that the user would accept anyway.
fn unverified(runner: &Runner<'_>, store: &Store) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for (violation, why) in store.unverified() {
        let (id, level) = (violation.cause.to_string(), violation.level);
        if !runner.options.accepted.covers(&id, violation.rule.id(), level) {
            let why = Untested::new(why.reason, format!("on the second try, {why}"));
            gaps.push(why.of(Subject::SecondTry { id, level, is_crash: violation.is_crash() }));
        }
    }
    gaps
}

fn unanswered_tools(profile: &ServerProfile) -> Option<Warning> {
    let mut outcomes = profile.call_outcomes();
    outcomes.retain(|_, outcome| *outcome == CallOutcome::Unanswered);
    let names: Vec<_> = outcomes.keys().map(|name| format!("{name:.60}")).collect();
    let message = format!(
        "These tools answered no valid call within the timeout of {:?}: {}. Look in the server's \
        log for a hang, raise --timeout, or give other arguments with --tool and --args.",
        profile.target.timeout,
        names.join(", ")
    );
    (!names.is_empty()).then(|| Warning::new("tool_unanswered", message))
}

fn unconfirmed(store: &Store) -> Option<Warning> {
    let once = store.dismissed().filter(|(_, why)| **why == Dismissal::NotReproduced);
    let ids: Vec<_> = once.map(|(cause, _)| cause.to_string()).collect();
    let message = format!("Seen once, and not again alone, so not reported: {}.", ids.join(", "));
    (!ids.is_empty()).then(|| Warning::new("unconfirmed", message))
}

fn refused(tally: &Tally) -> Option<Warning> {
    let count = |(reason, count): (&Reason, &u64)| format!("{} ({count})", reason.describe());
    let counts: Vec<_> = tally.blocked.iter().map(count).collect();
    let (blocked, cases) = (tally.blocked_cases(), tally.cases);
    let message =
        format!("{blocked} of {cases} cases show nothing. They were {}.", counts.join(" or "));
    (blocked > 0).then(|| Warning::new("cases_put_off", message))
}

fn finding(runner: &Runner<'_>, confirmed: &Confirmed<Case, Vec<Entry>>) -> Finding {
    let Confirmed { case, violation, transcript } = confirmed;
    let secrets = &runner.profile.target.secrets;
    // A message that was indented JSON is mostly spaces.
    let squeezed = |line| secrets.excerpt(line).split_whitespace().collect::<Vec<_>>().join(" ");
    let observed = violation.observed.lines().map(squeezed);
    let id = violation.cause.to_string();
    Finding {
        accepted: runner.options.accepted.covers(&id, violation.rule.id(), violation.level),
        id,
        rule: violation.rule.id().to_owned(),
        level: violation.level,
        unrepeated: violation.is_unrepeated,
        message: violation.message.clone(),
        specification: violation.address(case.revision()),
        expected: secrets.excerpt(&violation.expected),
        observed: observed.take(12).collect::<Vec<_>>().join("\n"),
        reproducer: reproducer(transcript, &runner.profile.transports[0], secrets),
        case: serde_json::to_value(case).expect("a case is plain data"),
    }
}
