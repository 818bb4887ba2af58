//! Requests that lack what should come first: the credentials, or the handshake.

use std::sync::Arc;

use super::{FeatureCheck, Flow, not_applicable, unsendable, untested};
use crate::{
    client::TransportConfig,
    input::looks_secret,
    protocol::rules::{Level::*, Reason},
    targets::Target,
    transport::Endpoint,
    validate::{
        case::Step,
        findings::{Detail, ResponseRule},
        link::{Answer, End},
        peer::{Peer, WaitPolicy},
    },
};

impl FeatureCheck<'_, '_> {
    pub(super) async fn credentials(&mut self) -> Flow {
        let target = &self.peer.profile.target;
        let (secret, headers): (Vec<_>, _) =
            target.headers.iter().cloned().partition(|(name, _)| looks_secret(name));
        let endpoint =
            self.peer.link.endpoint().filter(|_| !secret.is_empty() || target.oauth.is_some());
        let url = endpoint
            .ok_or_else(|| not_applicable("none were given in a header; see --bearer-env and -H"))?
            .url();
        let endpoint = Endpoint::new(url, &Target { headers, ..target.clone() })
            .map_err(|error| untested(Reason::OwnLimit, error))?;
        let answer = self.as_stranger(&TransportConfig::Http(Arc::new(endpoint)), true).await?;
        let fails = answer.result().is_none() || answer.is_tool_error();
        let is_denied = fails && answer.status().is_some_and(|status| status < 500);
        self.require(
            ResponseRule::Credentials,
            (Should, Detail::Served),
            "HTTP 401",
            (!is_denied).then(|| answer.to_string()),
        )?;
        Ok(format!("a request without them gets {}", answer.kind()))
    }

    pub(super) async fn handshake(&mut self) -> Flow {
        let profile = self.peer.profile;
        let answer = self.as_stranger(&profile.transports[0], false).await?;
        if let End::Exited { status, .. } = &answer.end {
            let how = (Should, Detail::Exit(status.clone()));
            self.require(
                ResponseRule::Survive,
                how,
                "the process lives on",
                Some(answer.to_string()),
            )?;
        }
        let seen = answer.result().map(|_| answer.to_string());
        self.require(
            ResponseRule::Handshake,
            (Note, Detail::Served),
            "an error, since initialize comes first",
            seen,
        )?;
        Ok(format!("a request before it gets {}", answer.kind()))
    }

    /// The answer to a good request on a new connection or process, or to the handshake before it.
    async fn as_stranger(&mut self, transport: &TransportConfig, greets: bool) -> Flow<Answer> {
        let step = Step::plain(self.good_base()?);
        self.peer.make_way();
        let mut stranger =
            Peer::connect(self.peer.profile, self.peer.subject.revision, transport).await?;
        let refusal = if greets { stranger.greet().await.err() } else { None };
        let answer = match refusal {
            Some(refusal) => Some(*refusal),
            None => stranger.step(&step, WaitPolicy::BRISK).await.map(|judged| judged.answer),
        };
        self.peer.transcript = stranger.transcript.take();
        stranger.close().await;
        let answer = answer.ok_or_else(unsendable)?;
        // A stranger may well get 401, but any other obstacle would have met a good request too.
        match answer.obstacle() {
            None | Some(Reason::Unauthorized) => Ok(answer),
            Some(_) => Err(answer.failure("the request").into()),
        }
    }
}
