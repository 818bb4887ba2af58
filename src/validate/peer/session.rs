//! Opening and closing a peer, with the handshake of a legacy revision.

use std::{rc::Rc, sync::Arc, time::Duration};

use serde_json::json;

use super::{AFFINITY_TRIES, Peer, wait_policy::START};
use crate::{
    client::TransportConfig,
    mutate::Subject,
    protocol::{Dialect, Revision, dialect::INITIALIZED},
    transport::Endpoint,
    validate::{
        findings::Untested,
        link::{Answer, Answering, Http, Link, Sent, Wait},
        profile::{ServerProfile, methods},
    },
    wire::Media,
    workload::Workload,
};

const GOODBYE: Duration = Duration::from_secs(2);

impl<'g> Peer<'g> {
    /// A peer that is ready for every request of its corpus.
    pub async fn open(profile: &'g ServerProfile, revision: Revision) -> Result<Self, Untested> {
        let is_asked =
            profile.corpus(revision).is_some_and(|corpus| !corpus.asking_tools.is_empty());
        Self::open_with(profile, revision, is_asked).await
    }

    /// A legacy peer that `takes_questions` declares the capabilities of a host, and answers as one.
    pub async fn open_with(
        profile: &'g ServerProfile,
        revision: Revision,
        takes_questions: bool,
    ) -> Result<Self, Untested> {
        let mut peer = Self::connect(profile, revision, &profile.transports[0]).await?;
        peer.takes_questions = takes_questions;
        peer.greet()
            .await
            .map_err(|answer| answer.failure(&format!("initialize for {revision}")))?;
        Ok(peer)
    }

    /// A peer to which nothing has been sent. It keeps a transcript.
    pub async fn connect(
        profile: &'g ServerProfile,
        revision: Revision,
        transport: &TransportConfig,
    ) -> Result<Self, Untested> {
        let policy =
            profile.corpus(revision).map_or(&profile.policy, |corpus| &corpus.subject.policy);
        let method = if revision.is_modern() { "server/discover" } else { "ping" };
        let mut alive = Vec::new();
        Dialect::new(revision, json!({})).write_request(0, method, [b"", b""], false, &mut alive);
        let alive = String::from_utf8_lossy(&alive);
        let alive = alive.split_once("\"id\":0,").unwrap_or_default().1.to_owned();
        Ok(Self {
            profile,
            subject: Subject {
                policy: policy.clone(),
                revision,
                http: profile.is_http(),
                session: None,
            },
            link: Link::open(transport, alive, profile.target.timeout, &profile.copies).await?,
            capabilities: profile.probed.survey.capabilities.clone(),
            transcript: Some(Vec::new()),
            is_spent: false,
            takes_questions: false,
            answering: None,
            has_answered: false,
            is_settled: false,
            noise: None,
            next_id: 0,
        })
    }

    /// The handshake, where the revision has one.
    pub async fn greet(&mut self) -> Result<(), Box<Answer>> {
        let revision = self.subject.revision;
        if revision.is_modern() {
            return Ok(());
        }
        let declared =
            if self.takes_questions { Workload::default_capabilities() } else { json!({}) };
        let (dialect, mut body) = (Dialect::new(revision, declared), Vec::new());
        let initialize = dialect.initialize();
        let params = crate::protocol::dialect::members(&initialize);
        dialect.write_request(0, "initialize", [params.as_bytes(), b""], false, &mut body);
        let sent = Sent { verb: "POST", headers: media_types(), body };
        let limit = self.profile.target.timeout;
        let limit = if self.subject.http { limit } else { limit.max(START) };
        let wait = Wait { ids: vec!["0".to_owned()], limit, ..Wait::default() };
        let mut answer = self.link.exchange(&sent, &wait).await;
        self.record(&sent, true, || format!("initialize -> {}", answer.kind()));
        self.subject.session = answer.header("mcp-session-id").map(str::to_owned);
        let agreed =
            answer.result().filter(|result| result["protocolVersion"] == revision.as_str());
        let Some(mut hello) = agreed else { return Err(Box::new(answer)) };
        self.capabilities = hello["capabilities"].take();
        self.subject.policy.methods = methods(&self.capabilities);
        self.subject.policy.sessions = self.subject.session.is_some();
        (self.noise, self.has_answered, self.is_settled) = (answer.noise.take(), true, true);

        let headers = self.session_headers(self.subject.session.as_deref());
        let sent = Sent { verb: "POST", headers, body: INITIALIZED.to_vec() };
        let wait = Wait { nudge: Some(Default::default()), limit, ..Wait::default() };
        for _ in 0..AFFINITY_TRIES {
            let answer = self.link.exchange(&sent, &wait).await;
            if answer.status() != Some(404) {
                self.noise = self.noise.take().or(answer.noise);
                break;
            }
            self.reconnect();
        }
        self.record(&sent, true, || "notifications/initialized".to_owned());
        if self.takes_questions {
            if let Link::Http(http) = &mut self.link {
                http.listen(sent.headers.clone()).await;
            }
            let capabilities = initialize["capabilities"].to_string();
            self.answering = Some(Rc::new(Answering { capabilities, headers: sent.headers }));
        }
        Ok(())
    }

    /// Over HTTP, sends the next request on a new connection.
    pub fn reconnect(&mut self) {
        if let Some(endpoint) = self.link.endpoint() {
            self.move_to(&Arc::clone(endpoint));
        }
    }

    pub fn move_to(&mut self, endpoint: &Arc<Endpoint>) {
        self.link = Link::Http(Http::new(Arc::clone(endpoint)));
    }

    /// Ends its process, if the server cannot run another beside it.
    pub fn make_way(&mut self) {
        if self.profile.copies.is_exclusive {
            (self.link, self.is_spent) = (Link::Closed, true);
        }
    }

    pub async fn close(mut self) {
        self.part().await;
    }

    /// Ends the session, if there is one.
    pub async fn part(&mut self) {
        if let Some(session) = self.subject.session.take() {
            self.end_session(&session).await;
        }
    }

    pub(super) async fn end_session(&mut self, session: &str) {
        let sent =
            Sent { verb: "DELETE", headers: self.session_headers(Some(session)), body: Vec::new() };
        self.link.exchange(&sent, &Wait { limit: GOODBYE, ..Wait::default() }).await;
    }

    fn session_headers(&self, session: Option<&str>) -> Vec<(String, Vec<u8>)> {
        let revision = self
            .subject
            .revision
            .min(self.subject.policy.legacy().unwrap_or(Revision::LATEST_LEGACY));
        let mut headers = media_types();
        headers.push(("MCP-Protocol-Version".to_owned(), revision.as_str().into()));
        headers.extend(session.map(|id| ("Mcp-Session-Id".to_owned(), id.into())));
        headers
    }
}

fn media_types() -> Vec<(String, Vec<u8>)> {
    let both = [("Content-Type", "application/json"), ("Accept", Media::ACCEPTED)];
    both.map(|(name, value)| (name.to_owned(), value.into())).into()
}
