//! Whether one replica honours what another issued: a `requestState`, or a session.

use std::sync::Arc;

use super::{FeatureCheck, Flow, nothing_served, replicas::TRIES, untested};
use crate::{
    mutate::Base,
    protocol::rules::{Level::*, Reason},
    validate::{findings::ResponseRule, peer::WaitPolicy},
};

const SAME_KEY: &str =
    "requestState is probably sealed with a per-process key: give every replica the same key.";
const AFFINITY: &str = "Route legacy clients by Mcp-Session-Id, keep sessions in a shared store, or move to 2026-07-28.";

impl FeatureCheck<'_, '_> {
    pub(super) async fn shared_state(&mut self) -> Flow {
        let corpus_entry = self.corpus()?.calls().find(|corpus_entry| corpus_entry.rounds > 1);
        let base = &corpus_entry
            .ok_or_else(|| {
                untested(Reason::NoToolAllowed, "no tool that may be called asks for input")
            })?
            .base;
        let endpoints = self.endpoints();
        let pairs: Vec<_> = match self.peer.profile.transports.len() {
            1 => endpoints.iter().zip(&endpoints).collect(),
            _ => endpoints
                .iter()
                .flat_map(|from| {
                    endpoints.iter().filter(|to| !Arc::ptr_eq(from, to)).map(move |to| (from, to))
                })
                .collect(),
        };
        let (mut refused, mut example) = (Vec::new(), None);
        for (from, to) in &pairs {
            self.peer.move_to(from);
            let issued = self.attempt(base.clone()).await?;
            let Some(retry) = issued.result().and_then(|result| self.peer.retry(base, &result))
            else {
                continue;
            };
            let issuer = self.replica(&issued);
            self.peer.move_to(to);
            let answer = self.attempt(retry).await?;
            let redeemer = self.replica(&answer);
            self.spread.cross(&issuer, &redeemer);
            if answer.code().is_some() {
                refused.push(answer.to_string());
                example = example.or_else(|| self.peer.transcript.clone());
            }
        }
        // A retry that fails where it began as well says nothing about replicas.
        if refused.len() == pairs.len() && !self.retries_at_home(base).await? {
            return Err(untested(
                Reason::RequestFailed,
                format!("every retry gets {}", refused[0]),
            ));
        }
        self.peer.transcript = example.or(self.peer.transcript.take());
        let seen = refused.first().map(|first| {
            format!("{} of {} retries were refused, with {first}", refused.len(), pairs.len())
        });
        self.diagnose(
            ResponseRule::SharedState,
            (Should, "request-state"),
            "every retry is served",
            seen,
            SAME_KEY,
        )?;
        Ok(String::new())
    }

    /// Whether a retry is ever served on the URL that issued its state.
    async fn retries_at_home(&mut self, base: &Base) -> Flow<bool> {
        let issued = self.attempt(base.clone()).await?.result();
        let Some(retry) = issued.and_then(|result| self.peer.retry(base, &result)) else {
            return Ok(false);
        };
        for _ in 0..2 * TRIES {
            if self.attempt(retry.clone()).await?.result().is_some() {
                return Ok(true);
            }
            self.peer.reconnect();
        }
        Ok(false)
    }

    pub(super) async fn sessions(&mut self) -> Flow {
        let step = self.corpus()?.entries.first().ok_or_else(nothing_served)?.step(Vec::new());
        let (endpoints, mut lost, mut home, mut example) = (self.endpoints(), 0, None, None);
        for endpoint in &endpoints {
            self.peer.move_to(endpoint);
            let Some(judged) = self.peer.step(&step, WaitPolicy::Full).await else { continue };
            if judged.obstacle().is_some() && !judged.lost_session() {
                return Err(judged.failure(&step.request.base.method).into());
            }
            let replica = self.replica(&judged.answer);
            self.spread.cross(home.get_or_insert_with(|| replica.clone()), &replica);
            if self.is_modern() {
                let seen = judged
                    .answer
                    .header("mcp-session-id")
                    .map(|_| "an Mcp-Session-Id header".to_owned());
                self.diagnose(
                    ResponseRule::Sessionless,
                    (Should, "modern"),
                    "no session",
                    seen,
                    "Serve modern requests statelessly.",
                )?;
            } else if self.peer.subject.session.is_some()
                && matches!(judged.answer.status(), Some(400 | 404))
            {
                lost += 1;
                example = example.or_else(|| self.peer.transcript.clone());
            }
        }
        self.peer.transcript = example.or(self.peer.transcript.take());
        // Beside a modern era, sessions are the legacy clients' own cost.
        let level =
            if self.peer.profile.corpora[0].subject.revision.is_modern() { Note } else { Should };
        let seen = (lost > 0)
            .then(|| format!("{lost} of {} requests in one session were refused", endpoints.len()));
        self.diagnose(
            ResponseRule::Affinity,
            (level, "session"),
            "the session is known to every replica",
            seen,
            AFFINITY,
        )?;
        Ok(String::new())
    }
}
