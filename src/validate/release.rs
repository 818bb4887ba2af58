//! Takes each revision through its features, and writes the release record.

use futures_util::{StreamExt, stream};

use super::{
    case::Case,
    feature::Feature,
    features::{self},
    findings::{Cause, Gap, ResponseRule, Subject, Untested},
    peer::Peer,
    profile::ServerProfile,
    runner::{Runner, Store},
};
use crate::{
    protocol::{Revision, rules::Reason},
    result::{CallOutcome, FeatureOutcome, FeatureResult, Release, Support},
};

/// What only the user knows about a release.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Release record")]
pub struct Labels {
    /// The SDK version that this build resolved, such as "mcp 2.4.1"
    #[arg(long, value_name = "TEXT")]
    pub sdk_version: Option<String>,
    /// The build under test, such as a commit [default: the server's serverInfo]
    #[arg(long, value_name = "TEXT")]
    pub server_build: Option<String>,
    /// A host build that this release was tested with; repeat it for several
    #[arg(long = "host-build", value_name = "TEXT")]
    pub host_builds: Vec<String>,
}

/// What the tour saw. It becomes the record once the second tries have told findings from chance.
#[derive(Clone)]
pub struct ReleaseEvidence {
    labels: Labels,
    visits: Vec<Visit>,
}

#[derive(Clone)]
struct Visit {
    revision: Revision,
    is_accepted: bool,
    features: Vec<Seen>,
    sequence: Vec<String>,
    /// Set if the revision could not be taken through all its features.
    gap: Option<Gap>,
}

#[derive(Clone)]
struct Seen {
    feature: Feature,
    result: FeatureResult,
    /// Of the violation behind the outcome.
    cause: Option<Cause>,
    /// Why it is untested.
    reason: Option<Reason>,
    has_served: bool,
}

pub async fn tour(runner: &Runner<'_>, labels: &Labels, gaps: &mut Vec<Gap>) -> ReleaseEvidence {
    let visits =
        stream::iter(Revision::ALL.into_iter().rev()).map(|revision| visit(runner, revision));
    let visits: Vec<Visit> = visits.buffered(runner.workers()).collect().await;
    // If calls hang in every revision, it is the tools that are reported as untested.
    let serves_any = visits.iter().any(|visit| visit.serves_calls() == Some(true));
    let hangs = |visit: &Visit| {
        let why = Untested::new(Reason::TimedOut, "every tool call in it got no reply in time");
        let is_hung = serves_any && visit.serves_calls() == Some(false);
        is_hung.then(|| why.of(Subject::Revision(visit.revision)))
    };
    for gap in visits.iter().filter_map(|visit| visit.gap.clone().or_else(|| hangs(visit))) {
        if gaps.iter().all(|known| known.subject != gap.subject) {
            gaps.push(gap);
        }
    }
    let newest = visits.iter().find(|visit| !visit.features.is_empty());
    for Seen { feature, result, reason, .. } in newest.iter().flat_map(|visit| &visit.features) {
        let subject = match feature {
            Feature::Denials if runner.profile.scenario.is_some() => Subject::Scenario,
            _ => Subject::Feature(result.name.clone()),
        };
        gaps.extend(reason.map(|reason| Untested::new(reason, &result.detail).of(subject)));
    }
    ReleaseEvidence { labels: labels.clone(), visits }
}

async fn visit(runner: &Runner<'_>, revision: Revision) -> Visit {
    let profile = runner.profile;
    let mut visit = Visit {
        revision,
        is_accepted: profile.policy.revisions.contains(&revision),
        features: Vec::new(),
        sequence: Vec::new(),
        gap: None,
    };
    let mut seat = None::<Peer<'_>>;
    for feature in Feature::of(revision, profile).filter(|_| profile.revisions.contains(&revision))
    {
        if !runner.is_up(revision).await {
            break;
        }
        let mut peer = match seat.take() {
            Some(peer) => peer,
            None => match Peer::open(profile, revision).await {
                Ok(peer) => peer,
                Err(why) => {
                    visit.sequence.push(profile.target.secrets.excerpt(&why.detail));
                    // Only the server's own answer to the first handshake declines a revision.
                    visit.is_accepted = why.reason.is_obstacle() || !visit.features.is_empty();
                    visit.gap = visit.is_accepted.then(|| why.of(Subject::Revision(revision)));
                    break;
                }
            },
        };
        let tried = features::try_out(feature, &mut peer).await;
        runner.record(&Case::Feature { revision, feature }, &tried.evidence);
        visit.sequence.extend(
            peer.transcript.replace(Vec::new()).into_iter().flatten().map(|entry| entry.summary),
        );
        let detail = profile.target.secrets.excerpt(&tried.detail);
        visit.features.push(Seen {
            feature,
            result: FeatureResult { name: feature.to_string(), outcome: tried.outcome, detail },
            cause: tried.cause,
            reason: tried.untested.map(|why| why.reason),
            has_served: tried.has_served,
        });
        if peer.is_spent { peer.close().await } else { seat = Some(peer) }
    }
    if let Some(peer) = seat {
        peer.close().await;
    }
    visit
}

impl ReleaseEvidence {
    pub fn conclude(self, profile: &ServerProfile, store: &Store) -> Release {
        let Self { labels, visits } = self;
        let revisions: Vec<_> =
            visits.into_iter().map(|one| one.conclude(profile, store)).collect();
        let accepted =
            || revisions.iter().filter(|support| support.accepted).map(|support| support.revision);
        let sessions = profile.corpora.iter().any(|corpus| corpus.subject.policy.sessions);
        let mut lifecycle = Vec::new();
        lifecycle
            .extend(accepted().any(Revision::is_modern).then(|| "per-request metadata".to_owned()));
        let handshake = format!("initialize{}", if sessions { ", with sessions" } else { "" });
        lifecycle.extend(accepted().any(|revision| !revision.is_modern()).then_some(handshake));
        let info = &profile.probed.probe.target;
        Release {
            protocol_revision: accepted().next().unwrap_or(info.protocol),
            sdk_version: labels.sdk_version,
            server_build: labels.server_build.or(info.server.clone()),
            host_builds: labels.host_builds,
            transport: info.transport,
            lifecycle,
            capabilities: profile.probed.probe.capabilities.clone(),
            tools: profile.probed.survey.tools.clone(),
            calls: profile.call_outcomes(),
            revisions,
        }
    }
}

impl Visit {
    fn conclude(self, profile: &ServerProfile, store: &Store) -> Support {
        // A feature fails only by what was confirmed.
        let confirmed = |Seen { result, cause, .. }: &Seen| match cause {
            Some(cause) if store.finding_for(cause).is_none() => FeatureResult {
                name: result.name.clone(),
                outcome: FeatureOutcome::Untested,
                detail: format!("not confirmed by a second try: {}", result.detail),
            },
            _ => result.clone(),
        };
        let mut features: Vec<_> = self.features.iter().map(confirmed).collect();
        let calls = features.iter_mut().find(|one| one.name == Feature::Calls.to_string());
        let hung =
            profile.call_outcomes().into_iter().find(|(_, one)| *one == CallOutcome::Unanswered);
        if let Some((calls, (tool, _))) =
            calls.filter(|one| one.outcome == FeatureOutcome::Works).zip(hung)
        {
            calls.outcome = FeatureOutcome::Flawed;
            calls.detail += &format!("; {tool:.60} never answered");
        }
        // Replicas that are named one by one may have a sticky balancer before them in real use.
        let loses_sessions = !self.revision.is_modern()
            && profile.transports.len() == 1
            && store.findings().any(|one| one.violation.breaks(ResponseRule::Affinity));
        let fails = loses_sessions && !features.is_empty()
            || features.iter().any(|feature| feature.outcome == FeatureOutcome::Fails);
        Support {
            revision: self.revision,
            advertised: profile
                .setting
                .advertised
                .iter()
                .any(|date| date == self.revision.as_str()),
            accepted: self.is_accepted,
            works: if fails { Some(false) } else { self.serves_calls() },
            features,
            sequence: self.sequence,
        }
    }

    /// Whether a real call succeeded. Reading a resource or a prompt counts where no tool could be tried.
    fn serves_calls(&self) -> Option<bool> {
        let calls = self.features.iter().find(|seen| seen.feature == Feature::Calls)?;
        match calls.reason {
            Some(Reason::TimedOut) => Some(false),
            Some(Reason::NoToolAllowed | Reason::NotApplicable) => {
                self.features.iter().any(|seen| seen.has_served).then_some(true)
            }
            _ => calls.has_served.then_some(true),
        }
    }
}
