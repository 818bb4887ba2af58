//! The verdict of the statelessness audit: can any replica take any request?

use std::collections::BTreeSet;

use super::{Feature, try_out};
use crate::{
    protocol::rules::Level,
    result::{Audit, FeatureOutcome, Status},
    stats::Unit,
    validate::{cases::Case, peer::Peer, runner::Runner, summary::Summary},
};

const NO_CROSSING: &str = "No request was seen to cross from one replica to another. Check that the \
    balancer is not sticky and that it sets the replica header, or name each replica with --url.";

/// Runs the audit. It has a verdict when the user gave a way to tell replicas apart, or when it fails.
pub async fn audit(runner: &Runner<'_>, summary: &mut Summary) -> Option<Audit> {
    let ground = runner.ground;
    let is_asked = ground.ways.len() > 1 || ground.target.replica_header.is_some();
    let (mut replicas, mut crossings, mut has_state) = (BTreeSet::new(), 0, false);
    for (place, lane) in ground.lanes.iter().enumerate().filter(|_| ground.is_http()) {
        let revision = lane.subject.revision;
        let is_wanted = |feature: &Feature| match feature {
            Feature::Agreement => place == 0,
            Feature::SharedState => revision.is_modern(),
            _ => true,
        };
        for feature in [Feature::Agreement, Feature::SharedState, Feature::Sessions]
            .into_iter()
            .filter(is_wanted)
        {
            let Ok(mut peer) = Peer::open(ground, revision).await else { continue };
            let tried = try_out(feature, &mut peer).await;
            peer.close().await;
            runner.suspect_all(&Case::Feature { revision, feature }, &tried.verdict);
            if tried.outcome == FeatureOutcome::Untested {
                summary
                    .untested
                    .extend(is_asked.then(|| format!("The audit's {feature}: {}.", tried.detail)));
                continue;
            }
            runner.ledger.borrow_mut().count(&tried.verdict);
            // What is wrong with every replica alike is a finding, and no failure of the audit.
            let last = tried.verdict.violations.last().filter(|last| last.level > Level::Note);
            let fails = last.is_some()
                && tried.spread.is_diagnosed
                && (is_asked || !revision.is_modern() || feature != Feature::Sessions);
            summary.audit_causes.extend(tried.cause.filter(|_| fails));
            replicas.extend(tried.spread.replicas);
            // Where there is state, only its crossing counts.
            let is_state = feature == Feature::SharedState
                || feature == Feature::Sessions && lane.subject.policy.sessions;
            if place == 0 && (is_state || feature == Feature::Agreement) {
                (crossings, has_state) = (tried.spread.crossings, is_state);
            }
        }
    }
    let count = Unit::count(replicas.len() as u64, "replica");
    let (status, message) = match (summary.audit_causes.is_empty(), crossings) {
        (false, _) => (Status::Failed, String::new()),
        _ if !ground.is_http() => {
            (Status::Inconclusive, "Only Streamable HTTP can be audited.".to_owned())
        }
        (true, 0) => (Status::Inconclusive, NO_CROSSING.to_owned()),
        _ if has_state => {
            (Status::Passed, format!("{count} offer the same, and honour each other's state."))
        }
        _ => (
            Status::Passed,
            format!("{count} offer the same. No state was issued that could cross."),
        ),
    };
    (is_asked || status == Status::Failed).then_some(Audit {
        status,
        replicas: replicas.len(),
        crossings,
        message,
    })
}
