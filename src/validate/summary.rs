//! From the ledger to the saved result.

use std::{cmp::Reverse, time::Duration};

use super::{
    cases::Case,
    duty::{Clause, Duty},
    judge::Verdict,
    ledger::Confirmed,
    peer::Peer,
    reproducer::reproducer,
    runner::Runner,
    shortage::unless_short,
};
use crate::{
    protocol::rules::Level,
    result::{
        Audit, Body, Coverage, Document, FeatureOutcome, Finding, Release, Status, Validation,
        Warning,
    },
};

/// What a command adds to the runner's ledger.
#[derive(Clone, Default)]
pub struct Summary {
    pub seed: Option<u64>,
    pub fixed: Vec<String>,
    pub untested: Vec<String>,
    pub audit: Option<Audit>,
    /// The causes that fail the audit, if they are confirmed.
    pub audit_causes: Vec<String>,
    pub release: Option<Release>,
    /// For each feature of the release, in order: the causes behind its outcome.
    pub feature_causes: Vec<Vec<String>>,
    status: Option<Status>,
    warnings: Vec<Warning>,
}

impl Summary {
    pub fn doubt(&mut self, status: Status) {
        self.status = self.status.max(Some(status));
    }

    pub fn cut_short(&mut self, shortage: &str) {
        let message = format!("Ended early, through no fault of the server: {shortage}.");
        self.warnings.push(Warning::new("local_resources", message));
        self.doubt(Status::Inconclusive);
    }

    pub async fn conclude(
        self,
        runner: &Runner<'_>,
        elapsed: Duration,
        kind: fn(Box<Validation>) -> Body,
    ) -> Document {
        if let Ok(Some(outage)) = unless_short(outage(runner)).await {
            runner.ledger.borrow_mut().confirm(outage);
        }
        self.document(runner, elapsed, kind)
    }

    pub fn document(
        mut self,
        runner: &Runner<'_>,
        elapsed: Duration,
        kind: fn(Box<Validation>) -> Body,
    ) -> Document {
        let (ground, options, ledger) = (runner.ground, runner.options, runner.ledger.borrow());
        let mut findings: Vec<_> =
            ledger.confirmed.values().map(|one| finding(runner, one)).collect();
        findings.sort_by_key(|finding| (finding.accepted, Reverse(finding.level)));
        self.settle(&findings);
        let fail_on = options.fail_on.unwrap_or(Level::Must);
        if findings.iter().any(|finding| !finding.accepted && finding.level >= fail_on) {
            self.doubt(Status::Failed);
        }

        let mut warnings = ground.probed.warnings.clone();
        warnings.append(&mut self.warnings);
        let mut unconfirmed: Vec<_> =
            ledger.unconfirmed.iter().map(|one| one.cause.as_str()).collect();
        unconfirmed.retain(|cause| {
            !ledger.confirmed.contains_key(*cause)
                && !cause.ends_with("silence")
                && !cause.ends_with("unanswered")
        });
        unconfirmed.sort_unstable();
        unconfirmed.dedup();
        if !unconfirmed.is_empty() {
            let message = format!(
                "Seen once, and not again alone, so not reported: {}.",
                unconfirmed.join(", ")
            );
            warnings.push(Warning::new("unconfirmed", message));
        }
        if ledger.evaded > 0 {
            let message = format!(
                "{} of {} cases show nothing, as they got 401, 403, 408, 429 or a 404 for their session; lower --concurrency if the server limits its rate.",
                ledger.evaded, ledger.cases
            );
            warnings.push(Warning::new("cases_put_off", message));
        }
        let serves_nothing = ground.lanes.iter().all(|lane| lane.stocks.is_empty());
        if serves_nothing
            || ledger.evaded > ledger.cases / 2
            || ledger.cases == 0 && self.seed.is_some()
        {
            self.doubt(Status::Inconclusive);
        }

        let mut target = ground.probed.probe.target.clone();
        let spoken = ground.revisions[0];
        target.protocol = spoken;
        if self.release.is_none() {
            target.era = spoken.era();
        }
        let coverage = |clause: Clause| Coverage {
            rule: clause.id().to_owned(),
            level: clause.level(),
            cases: ledger.tested[clause.index()],
        };
        let validation = Validation {
            target,
            cases: ledger.cases,
            elapsed_s: elapsed.as_secs_f64(),
            seed: self.seed,
            named_tools: ground.named.clone(),
            behind_proxy: options.behind_proxy,
            findings,
            fixed: self.fixed,
            rules: Clause::all().map(coverage).collect(),
            untested: [&ground.untested[..], &self.untested].concat(),
            audit: self.audit,
            release: self.release,
        };
        Document::new(kind(Box::new(validation)), self.status.unwrap_or(Status::Passed), warnings)
    }

    /// A feature, or the audit, fails only by what was confirmed.
    fn settle(&mut self, findings: &[Finding]) {
        let among = |causes: &[String]| -> Vec<&Finding> {
            findings.iter().filter(|one| causes.contains(&one.id)).collect()
        };
        let mut causes = self.feature_causes.iter();
        for support in self.release.iter_mut().flat_map(|release| &mut release.revisions) {
            for (feature, causes) in support
                .features
                .iter_mut()
                .zip(&mut causes)
                .filter(|(_, causes)| !causes.is_empty())
            {
                if among(causes).is_empty() {
                    feature.outcome = FeatureOutcome::Untested;
                    feature.detail = format!("not confirmed by a second try: {}", feature.detail);
                }
            }
            let fails =
                support.features.iter().any(|feature| feature.outcome == FeatureOutcome::Fails);
            support.works = (!support.features.is_empty()).then_some(!fails);
        }
        let Some(audit) = &mut self.audit else { return };
        match among(&self.audit_causes)[..] {
            [] if audit.status == Status::Failed => {
                (audit.status, audit.message) = (
                    Status::Inconclusive,
                    "A failure did not come back on a second try.".to_owned(),
                );
            }
            [] => {}
            ref confirmed if confirmed.iter().all(|finding| finding.accepted) => return,
            ref confirmed => {
                audit.message =
                    confirmed.iter().map(|one| &*one.message).collect::<Vec<_>>().join(" ")
            }
        }
        self.status = self.status.max(Some(audit.status));
    }
}

/// A server that is reached by its URL cannot be started again, so its end is reported as seen.
async fn outage(runner: &Runner<'_>) -> Option<Confirmed> {
    let why = runner.down.take()?;
    let revision = runner.ground.revisions[0];
    let good = || Some(runner.ground.lane(revision)?.trial(runner.good_step(revision)));
    let trial = runner.first_lost.take().map(|(trial, _)| trial).or_else(good)?;
    let mut peer = Peer::connect(runner.ground, trial.revision, &runner.ground.ways[0]).await.ok();
    for step in &trial.steps {
        peer.iter_mut().for_each(|peer| peer.note(&step.request));
    }
    let mut violation =
        Verdict::default().fail(Duty::Survive, "the server goes on serving", why).clone();
    violation.because("unreachable").message =
        "The server went down and stayed down. The case is the first that lost its \
        connection; with --concurrency 1, that is the one at fault."
            .to_owned();
    let transcript = peer.and_then(|peer| peer.transcript).unwrap_or_default();
    Some(Confirmed { case: Case::Trial(trial), violation, transcript })
}

fn finding(runner: &Runner<'_>, Confirmed { case, violation, transcript }: &Confirmed) -> Finding {
    let secrets = &runner.ground.target.secrets;
    // A message that was indented JSON is mostly spaces.
    let squeezed = |line| secrets.excerpt(line).split_whitespace().collect::<Vec<_>>().join(" ");
    let observed = violation.observed.lines().map(squeezed);
    let mut finding = Finding {
        id: violation.cause.clone(),
        rule: violation.clause.id().to_owned(),
        level: violation.level,
        message: violation.message.clone(),
        specification: violation.clause.address(case.revision()),
        expected: secrets.excerpt(&violation.expected),
        observed: observed.take(12).collect::<Vec<_>>().join("\n"),
        reproducer: reproducer(transcript, &runner.ground.ways[0], secrets),
        accepted: false,
        case: serde_json::to_value(case).expect("a case is plain data"),
    };
    finding.accepted = runner.options.accepted.covers(&finding);
    finding
}
