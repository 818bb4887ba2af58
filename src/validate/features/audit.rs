//! The statelessness audit: can any replica take any request?

use std::collections::BTreeSet;

use super::{Tried, try_out};
use crate::{
    protocol::{
        Revision,
        rules::{Level, Reason},
    },
    result::{Audit, Status},
    stats::Unit,
    validate::{
        case::Case,
        feature::Feature,
        findings::{Cause, Confirmed, Gap, Subject, Untested},
        liveness::server_down,
        peer::{Entry, Peer},
        runner::{Runner, Store},
    },
};

const NO_CROSSING: &str = "No request was seen to cross from one replica to another. Check that the \
    balancer is not sticky and that it sets the replica header, or name each replica with --url.";

/// What the audit saw. It has a status once the second tries have told findings from chance.
#[derive(Clone, Default)]
pub struct AuditEvidence {
    /// Whether the user gave a way to tell replicas apart.
    is_asked: bool,
    is_http: bool,
    /// Whether the server refused a part of the audit, or did not answer it.
    is_blocked: bool,
    /// The causes that fail the audit, if they are confirmed.
    causes: Vec<Cause>,
    replicas: BTreeSet<String>,
    crossings: u64,
    has_state: bool,
}

pub async fn audit(runner: &Runner<'_>, gaps: &mut Vec<Gap>) -> AuditEvidence {
    let profile = runner.profile;
    let is_asked = profile.transports.len() > 1 || profile.target.replica_header.is_some();
    let mut seen = AuditEvidence { is_asked, is_http: profile.is_http(), ..Default::default() };
    for (place, corpus) in profile.corpora.iter().enumerate().filter(|_| profile.is_http()) {
        let revision = corpus.subject.revision;
        let is_wanted = |feature: &Feature| match feature {
            Feature::Agreement => place == 0,
            Feature::SharedState => revision.is_modern(),
            _ => true,
        };
        for feature in [Feature::Agreement, Feature::SharedState, Feature::Sessions]
            .into_iter()
            .filter(is_wanted)
        {
            let tried = match try_part(runner, revision, feature).await {
                Ok(tried) => tried,
                Err(why) => {
                    seen.is_blocked |= why.reason.is_obstacle();
                    gaps.extend(is_asked.then(|| why.of(Subject::AuditPart(feature.to_string()))));
                    continue;
                }
            };
            // What is wrong with every replica alike is a finding, and no failure of the audit.
            let last = tried.evidence.violations.last().filter(|last| last.level > Level::Note);
            let fails = last.is_some()
                && tried.spread.is_diagnosed
                && (is_asked || !revision.is_modern() || feature != Feature::Sessions);
            seen.causes.extend(tried.cause.filter(|_| fails));
            seen.replicas.extend(tried.spread.replicas);
            // Where there is state, only its crossing counts.
            let is_state = feature == Feature::SharedState
                || feature == Feature::Sessions && corpus.subject.policy.sessions;
            if place == 0 && (is_state || feature == Feature::Agreement) {
                (seen.crossings, seen.has_state) = (tried.spread.crossings, is_state);
            }
        }
    }
    seen
}

async fn try_part(
    runner: &Runner<'_>,
    revision: Revision,
    feature: Feature,
) -> Result<Tried, Untested> {
    if !runner.is_up(revision).await {
        return Err(server_down());
    }
    let mut peer = Peer::open(runner.profile, revision).await?;
    let tried = try_out(feature, &mut peer).await;
    peer.close().await;
    runner.record(&Case::Feature { revision, feature }, &tried.evidence);
    tried.untested.clone().map_or(Ok(tried), Err)
}

impl AuditEvidence {
    /// The findings that fail the audit.
    pub fn findings<'s>(&self, store: &'s Store) -> Vec<&'s Confirmed<Case, Vec<Entry>>> {
        self.causes.iter().filter_map(|cause| store.finding_for(cause)).collect()
    }

    /// The audit has a status when the user asked for it, or when it saw a failure.
    pub fn conclude(&self, store: &Store) -> Option<Audit> {
        let found = self.findings(store);
        let mut messages: Vec<_> = found.iter().map(|one| &*one.violation.message).collect();
        messages.dedup();
        let count = Unit::count(self.replicas.len() as u64, "replica");
        let doubt = |why: &str| (Status::Inconclusive, why.to_owned());
        let (status, message) = match self {
            _ if !found.is_empty() => (Status::Failed, messages.join(" ")),
            _ if !self.causes.is_empty() => doubt("A failure did not come back on a second try."),
            Self { is_asked: false, .. } => return None,
            Self { is_http: false, .. } => doubt("Only Streamable HTTP can be audited."),
            Self { is_blocked: true, .. } => {
                doubt("A replica refused a part of it, or did not answer.")
            }
            Self { crossings: 0, .. } => doubt(NO_CROSSING),
            Self { has_state: true, .. } => {
                (Status::Passed, format!("{count} offer the same, and honour each other's state."))
            }
            _ => (
                Status::Passed,
                format!("{count} offer the same. No state was issued that could cross."),
            ),
        };
        Some(Audit { status, replicas: self.replicas.len(), crossings: self.crossings, message })
    }

    /// What is missing, if the audit decided nothing.
    pub fn gap(audit: &Audit) -> Option<Gap> {
        let why = Untested::new(Reason::NotApplicable, &audit.message);
        (audit.status == Status::Inconclusive).then(|| why.of(Subject::Audit))
    }
}
