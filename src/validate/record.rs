//! Takes each revision through its features, and writes the release record.

use futures_util::{StreamExt, stream};

use super::{
    cases::Case,
    features::{self, Feature},
    peer::Peer,
    runner::Runner,
    summary::Summary,
};
use crate::{
    protocol::Revision,
    result::{FeatureOutcome, FeatureResult, Release, Support},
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

pub async fn tour(runner: &Runner<'_>, labels: &Labels, summary: &mut Summary) -> Release {
    let ground = runner.ground;
    let visits =
        stream::iter(Revision::ALL.into_iter().rev()).map(|revision| visit(runner, revision));
    let visits: Vec<_> = visits.buffered(runner.workers()).collect().await;
    let (revisions, causes): (Vec<Support>, Vec<_>) = visits.into_iter().unzip();
    summary.feature_causes = causes.concat();

    let accepted =
        || revisions.iter().filter(|support| support.accepted).map(|support| support.revision);
    let sessions = ground.lanes.iter().any(|lane| lane.subject.policy.sessions);
    let mut lifecycle = Vec::new();
    lifecycle
        .extend(accepted().any(Revision::is_modern).then(|| "per-request metadata".to_owned()));
    let handshake = format!("initialize{}", if sessions { ", with sessions" } else { "" });
    lifecycle.extend(accepted().any(|revision| !revision.is_modern()).then_some(handshake));
    if let Some(newest) = revisions.iter().find(|support| !support.features.is_empty()) {
        let untested =
            newest.features.iter().filter(|feature| feature.outcome == FeatureOutcome::Untested);
        summary.untested.extend(
            untested.map(|feature| format!("The feature {}: {}.", feature.name, feature.detail)),
        );
    }
    let info = &ground.probed.probe.target;
    Release {
        protocol_revision: accepted().next().unwrap_or(info.protocol),
        sdk_version: labels.sdk_version.clone(),
        server_build: labels.server_build.clone().or(info.server.clone()),
        host_builds: labels.host_builds.clone(),
        transport: info.transport,
        lifecycle,
        capabilities: ground.probed.probe.capabilities.clone(),
        tools: ground.probed.survey.tools.clone(),
        revisions,
    }
}

/// How far a revision is supported, and for each feature the causes of what went wrong.
async fn visit(runner: &Runner<'_>, revision: Revision) -> (Support, Vec<Vec<String>>) {
    let ground = runner.ground;
    let mut support = Support {
        revision,
        advertised: ground.setting.advertised.iter().any(|date| date == revision.as_str()),
        accepted: ground.policy.revisions.contains(&revision),
        works: None,
        features: Vec::new(),
        sequence: Vec::new(),
    };
    let (mut causes, mut seat) = (Vec::new(), None::<Peer<'_>>);

    for feature in Feature::of(revision, ground).filter(|_| ground.revisions.contains(&revision)) {
        let mut peer = match seat.take() {
            Some(peer) => peer,
            None => match Peer::open(ground, revision).await {
                Ok(peer) => peer,
                Err(why) => {
                    support.accepted = !support.features.is_empty();
                    support.sequence.push(ground.target.secrets.excerpt(&why));
                    break;
                }
            },
        };
        let tried = features::try_out(feature, &mut peer).await;
        if tried.outcome != FeatureOutcome::Untested || tried.verdict.tested != 0 {
            runner.ledger.borrow_mut().count(&tried.verdict);
        }
        runner.suspect_all(&Case::Feature { revision, feature }, &tried.verdict);
        support.sequence.extend(
            peer.transcript.replace(Vec::new()).into_iter().flatten().map(|entry| entry.summary),
        );
        causes.push(tried.cause.into_iter().collect());
        let detail = ground.target.secrets.excerpt(&tried.detail);
        support.features.push(FeatureResult {
            name: feature.to_string(),
            outcome: tried.outcome,
            detail,
        });
        if peer.is_spent { peer.close().await } else { seat = Some(peer) }
    }
    if let Some(peer) = seat {
        peer.close().await;
    }
    (support, causes)
}
