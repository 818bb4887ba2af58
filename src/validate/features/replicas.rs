//! The parts of the audit, each of which takes something from one replica to another.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::{Value, json};

use super::{Flow, Tour, catalogue::TOOLS, untested};
use crate::{
    mutate::{Base, Form, Mutation},
    protocol::{
        negotiate::strings,
        rules::Level::{self, *},
    },
    transport::Endpoint,
    validate::{cases::Step, duty::Duty, link::Answer, peer::Patience},
};

/// Behind one URL, each try is on a new connection. Between two replicas picked at random, the
/// chance that none of them crosses is 1 in 65,536.
const TRIES: usize = 16;
const SAME_BUILD: &str = "They probably run different builds or settings: finish the rollout, or \
    give all the same configuration.";
const SAME_KEY: &str =
    "requestState is probably sealed with a per-process key: give every replica the same key.";
const AFFINITY: &str = "Route legacy clients by Mcp-Session-Id, keep sessions in a shared store, or move to 2026-07-28.";

/// Which replicas answered, as far as they can be told apart.
#[derive(Default)]
pub struct Spread {
    pub replicas: BTreeSet<String>,
    pub crossings: u64,
    /// Whether the feature ended on a fault of the deployment.
    pub is_diagnosed: bool,
}

impl Spread {
    fn cross(&mut self, from: &Option<String>, to: &Option<String>) {
        self.crossings += u64::from(from.is_some() && to.is_some() && from != to);
    }
}

impl Tour<'_, '_> {
    pub(super) async fn agreement(&mut self) -> Flow {
        let mut first = None;
        for endpoint in self.endpoints() {
            if self.peer.subject.session.is_some() {
                self.peer.part().await;
                self.peer.move_to(&endpoint);
                self.peer
                    .greet()
                    .await
                    .map_err(|answer| untested(format!("initialize got {answer}")))?;
            }
            self.peer.move_to(&endpoint);
            let (replica, offer) = self.offer().await?;
            let (first_replica, first_offer) =
                first.get_or_insert_with(|| (replica.clone(), offer.clone()));
            self.spread.cross(first_replica, &replica);
            let mut differs = ["versions", "capabilities", "tools"]
                .into_iter()
                .find(|part| first_offer[part] != offer[part]);
            let listed = |offer: &Value| {
                Vec::from_iter(
                    offer["tools"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .map(|tool| tool["name"].clone()),
                )
            };
            // A description may change over time, and a legacy session may be offered its own.
            let are_apart = first_replica.is_some() && *first_replica != replica;
            if differs == Some("tools")
                && listed(first_offer) == listed(&offer)
                && (!are_apart || self.offer().await?.1 != offer)
            {
                differs = None;
            }
            let level = if are_apart || self.is_modern() { Must } else { Note };
            let names =
                [&*first_replica, &replica].map(|name| name.as_deref().unwrap_or("a connection"));
            let seen = differs
                .map(|part| format!("the {part} differ between {} and {}", names[0], names[1]));
            self.diagnose(
                Duty::Agreement,
                (level, differs.unwrap_or_default()),
                "the same from each",
                seen,
                SAME_BUILD,
            )?;
        }
        Ok(String::new())
    }

    /// Who answered, and its versions, capabilities and tools.
    async fn offer(&mut self) -> Flow<(Option<String>, Value)> {
        let handshake = Form::Handshake {
            asks: self.peer.subject.revision.to_string(),
            headers: false,
            meta: false,
        };
        let hello = match self.is_modern() {
            true => Step::plain(Base::new("server/discover", json!({}))),
            false => Step::with(Base::new("ping", json!({})), vec![Mutation::Form(handshake)]),
        };
        // A replica of another era refuses this, which is a difference like any other.
        let judged = self
            .peer
            .ask(&hello, Patience::Full)
            .await
            .ok_or_else(|| untested("nothing may be sent"))?;
        if judged.verdict.is_evaded || judged.answer.status().is_none_or(|status| status >= 500) {
            return Err(untested(format!("a replica answered {}", judged.answer)));
        }
        let (replica, hello) =
            (self.replica(&judged.answer), judged.answer.result().unwrap_or_default());
        let mut versions = strings(&hello["supportedVersions"]);
        versions.extend(hello["protocolVersion"].as_str().map(str::to_owned));
        versions.sort();
        let mut tools = Vec::new();
        if hello["capabilities"]["tools"].is_object() {
            tools = self.list(TOOLS).await?;
            tools.sort_by_key(|tool| tool["name"].to_string());
        }
        Ok((
            replica,
            json!({"versions": versions, "capabilities": hello["capabilities"], "tools": tools}),
        ))
    }

    pub(super) async fn shared_state(&mut self) -> Flow {
        let stock = self.lane()?.calls().find(|stock| stock.rounds > 1);
        let base = &stock
            .ok_or_else(|| {
                untested("no tool that may be called asks for input; name one with --tool")
            })?
            .base;
        let endpoints = self.endpoints();
        let pairs: Vec<_> = match self.peer.ground.ways.len() {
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
            return Err(untested(format!("every retry gets {}", refused[0])));
        }
        self.peer.transcript = example.or(self.peer.transcript.take());
        let seen = refused.first().map(|first| {
            format!("{} of {} retries were refused, with {first}", refused.len(), pairs.len())
        });
        self.diagnose(
            Duty::SharedState,
            (Must, "request-state"),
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
        let step = self
            .lane()?
            .stocks
            .first()
            .ok_or_else(|| untested("no request is served"))?
            .step(Vec::new());
        let (endpoints, mut lost, mut home, mut example) = (self.endpoints(), 0, None, None);
        for endpoint in &endpoints {
            self.peer.move_to(endpoint);
            let Some(judged) = self.peer.step(&step, Patience::Full).await else { continue };
            let replica = self.replica(&judged.answer);
            self.spread.cross(home.get_or_insert_with(|| replica.clone()), &replica);
            if self.is_modern() {
                let seen = judged
                    .answer
                    .header("mcp-session-id")
                    .map(|_| "an Mcp-Session-Id header".to_owned());
                self.diagnose(
                    Duty::Sessionless,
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
            if self.peer.ground.lanes[0].subject.revision.is_modern() { Note } else { Should };
        let seen = (lost > 0)
            .then(|| format!("{lost} of {} requests in one session were refused", endpoints.len()));
        self.diagnose(
            Duty::Affinity,
            (level, "session"),
            "the session is known to every replica",
            seen,
            AFFINITY,
        )?;
        Ok(String::new())
    }

    /// Each URL, or else the one URL many times.
    fn endpoints(&self) -> Vec<Arc<Endpoint>> {
        let all: Vec<_> =
            self.peer.ground.ways.iter().filter_map(|way| way.endpoint().cloned()).collect();
        if all.len() == 1 { vec![Arc::clone(&all[0]); TRIES] } else { all }
    }

    /// The replica that gave this answer, if there is a way to tell.
    fn replica(&mut self, answer: &Answer) -> Option<String> {
        let ground = self.peer.ground;
        let named = ground
            .target
            .replica_header
            .as_ref()
            .and_then(|name| answer.header(name))
            .map(|name| format!("{:.100}", ground.target.secrets.redact(name)));
        let url = self
            .peer
            .link
            .endpoint()
            .filter(|_| ground.ways.len() > 1)
            .map(|endpoint| endpoint.url().to_string());
        let replica = named.or(url)?;
        self.spread.replicas.insert(replica.clone());
        Some(replica)
    }

    fn diagnose(
        &mut self,
        duty: Duty,
        how: (Level, &str),
        expected: &str,
        seen: Option<String>,
        remedy: &str,
    ) -> Flow<()> {
        self.require(duty, how, expected, seen).inspect_err(|_| {
            self.spread.is_diagnosed = true;
            self.verdict
                .violations
                .last_mut()
                .into_iter()
                .for_each(|last| last.message += &format!(" {remedy}"));
        })
    }
}
