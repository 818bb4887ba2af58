//! Finds the era, revision and transport of one replica.

use std::{
    pin::pin,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    Context, Error, Negotiated, TransportConfig,
    oauth::Challenges,
    session::{Said, Session},
};
use crate::{
    protocol::{
        Dialect, Revision,
        negotiate::{Decision, Heard, after_discover, shows_modern},
    },
    transport::{self, Link},
    wire::Head,
};

const MAX_REDIRECTS: usize = 5;
/// A process that is silent for this long is also sent `initialize`. One that is still starting answers neither.
const NUDGE_AFTER: Duration = Duration::from_secs(2);
/// Once the process has answered that, it has this long to answer `server/discover` too.
const GRACE: Duration = Duration::from_secs(1);
/// A process that has had its full patience once gets only this the second time.
const SECOND_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Agreed {
    pub negotiated: Negotiated,
    pub session: Rc<Session>,
    /// The result of `server/discover` or `initialize`.
    pub hello: Value,
}

#[derive(Clone)]
pub(super) struct Negotiation<'a> {
    pub context: &'a Rc<Context>,
    pub transport: TransportConfig,
    pub capabilities: Value,
    pub time_limit: Duration,
}

impl Negotiation<'_> {
    pub async fn run(mut self, pinned: Option<Revision>) -> Result<Agreed, Error> {
        if let Some(revision) = pinned.filter(|revision| !revision.is_modern()) {
            return self.legacy(revision, pinned).await;
        }
        let (mut is_retry, mut may_nudge) =
            (false, matches!(self.transport, TransportConfig::Stdio(_)));
        let (mut is_cold, mut has_failed) = (true, false);
        loop {
            let dialect = Dialect::new(Revision::LATEST, self.capabilities.clone());
            let mut nudged = false;
            let discover =
                async |session: &Session| discover(session, may_nudge.then_some(&mut nudged)).await;
            let began = Instant::now();
            let (session, Said { heard, head }) = self.open(&dialect, discover).await?;
            let session = Rc::new(session);
            // A first start can take far longer than the next, which would then pass for a legacy server's.
            if may_nudge && heard == Heard::Silence && began.elapsed() >= self.time_limit && is_cold
            {
                (is_cold, self.time_limit) = (false, self.time_limit.min(SECOND_TIMEOUT));
                session.end();
                continue;
            }
            may_nudge = false;
            // An internal error means a legacy server only if it comes again after `initialize` has
            // worked. Otherwise a short outage of a dual-era server would change the era.
            if heard.is_internal_error() && !has_failed {
                has_failed = true;
                session.end();
                self.expect_handshake(&heard).await?;
                continue;
            }
            let mut decision = after_discover(&heard, is_retry);
            if decision == Decision::Unclear {
                decision = self.tell_apart(&session).await;
            }
            if decision == Decision::Modern && !nudged {
                let hello = if let Heard::Result(result) = heard { result } else { Value::Null };
                return Ok(Agreed {
                    negotiated: Negotiated { dialect, transport: self.transport },
                    session,
                    hello,
                });
            }
            // A process may lock its era on its first requests, so whatever comes next gets a fresh one.
            session.end();
            match decision {
                Decision::Modern | Decision::Unclear => {}
                Decision::Retry(required) => {
                    is_retry = true;
                    merge(&mut self.capabilities, required);
                }
                Decision::Refuse(why) => return Err(self.refusal(&heard, head.as_ref(), why)),
                Decision::Legacy { revision, doubt } => {
                    return self.fall_back(&heard, revision, doubt, pinned).await;
                }
            }
        }
    }

    /// A handshake that is ended at once.
    async fn try_handshake(&self) -> Result<(), Error> {
        let agreed = Box::pin(self.clone().legacy(Revision::LATEST_LEGACY, None)).await?;
        agreed.session.end();
        Ok(())
    }

    async fn expect_handshake(&self, discovered: &Heard) -> Result<(), Error> {
        self.try_handshake().await.map_err(|error| {
            let discovered = self.context.quote(discovered);
            self.context.error(format!(
                "the server is failing: server/discover got {discovered}, and {error}"
            ))
        })
    }

    /// The era of a server that does not know `server/discover`, and says so as a modern one would.
    async fn tell_apart(&self, session: &Session) -> Decision {
        let listed = timeout(self.time_limit, session.ask("tools/list", &json!({}))).await;
        let is_modern = matches!(listed, Ok(Ok(said)) if shows_modern(&said.heard));
        if is_modern || self.try_handshake().await.is_err() {
            return Decision::Modern;
        }
        Decision::Legacy { revision: Revision::LATEST_LEGACY, doubt: None }
    }

    async fn fall_back(
        mut self,
        heard: &Heard,
        revision: Revision,
        doubt: Option<&str>,
        pinned: Option<Revision>,
    ) -> Result<Agreed, Error> {
        let context = self.context;
        let discovered = format!("server/discover got {}", context.quote(heard));
        if *heard == Heard::Silence && !matches!(self.transport, TransportConfig::Stdio(_)) {
            return Err(context.error(discovered));
        }
        if let Some(pinned) = pinned {
            let verb = if heard.is_internal_error() { "fails in" } else { "does not speak" };
            return Err(context.error(format!("the server {verb} {pinned}: {discovered}; --protocol auto also speaks to legacy servers")));
        }
        if *heard == Heard::Silence {
            self.time_limit = self.time_limit.min(SECOND_TIMEOUT);
        }
        let agreed = self.legacy(revision, None).await.map_err(|error| match heard {
            Heard::Gone(_) => error,
            Heard::Silence => context.error(format!(
                "{discovered}, and {error}; if the server is slow to start, raise --timeout"
            )),
            _ => context
                .error(format!("the target speaks neither era of MCP: {discovered}, and {error}")),
        })?;
        if let Some(doubt) = doubt {
            let revision = agreed.negotiated.dialect.revision();
            context.note(
                "legacy_fallback",
                format!("Speaking {revision}, because {doubt}. Pass --protocol to choose."),
            );
        }
        Ok(agreed)
    }

    /// Opens with `initialize`, offering `revision`.
    pub async fn legacy(
        mut self,
        revision: Revision,
        pinned: Option<Revision>,
    ) -> Result<Agreed, Error> {
        let dialect = Dialect::new(revision, self.capabilities.clone());
        let (mut session, mut said) = self.open(&dialect, Session::initialize).await?;
        if let (TransportConfig::Http(endpoint), true) =
            (self.transport.clone(), said.heard.suggests_sse())
        {
            self.transport = TransportConfig::Sse(endpoint);
            let (refusal, over_sse) = (said.heard, self.open(&dialect, Session::initialize).await);
            (session, said) = over_sse.map_err(|error| {
                let refusal = self.context.quote(&refusal);
                self.context.error(format!("initialize got {refusal} (as HTTP+SSE: {error})"))
            })?;
        }
        let established = timeout(self.time_limit, session.establish(&said, pinned)).await;
        let established = established.map_err(|_| {
            self.context.error("notifications/initialized was not accepted in time")
        })?;
        let session = established
            .map_err(|error| self.refusal(&said.heard, said.head.as_ref(), error.to_string()))?;
        let hello = if let Heard::Result(result) = said.heard { result } else { Value::Null };
        Ok(Agreed {
            negotiated: Negotiated { dialect: session.dialect.clone(), transport: self.transport },
            session,
            hello,
        })
    }

    /// A new session and the answer to its first request, at the end of any redirects.
    async fn open(
        &mut self,
        dialect: &Dialect,
        mut first: impl AsyncFnMut(&Session) -> Result<Said, transport::Error>,
    ) -> Result<(Session, Said), Error> {
        let context = self.context;
        for _ in 0..=MAX_REDIRECTS {
            let opened =
                timeout(self.time_limit, self.transport.open(context, None, dialect)).await;
            let session = opened
                .map_err(|_| context.error("no event stream opened in time"))?
                .map_err(|error| context.error(error))?;
            let said = timeout(self.time_limit, first(&session)).await;
            let said = said
                .unwrap_or(Ok(Said { heard: Heard::Silence, head: None }))
                .map_err(|error| context.error(error))?;
            let redirect =
                said.head.as_ref().filter(|head| matches!(head.status, 301 | 302 | 307 | 308));
            let (Some(location), Link::Http(http)) =
                (redirect.and_then(|head| head.get("location")), &session.link)
            else {
                return Ok((session, said));
            };
            let elsewhere = || {
                context.error(format!("the server redirects to another origin, {location}; name that URL if you trust it"))
            };
            self.transport = TransportConfig::Http(Arc::new(
                http.endpoint().follow(location).ok_or_else(elsewhere)?,
            ));
        }
        Err(context.error(format!("the server redirects more than {MAX_REDIRECTS} times")))
    }

    fn refusal(&self, heard: &Heard, head: Option<&Head>, why: String) -> Error {
        let wants_token =
            matches!(heard, Heard::Status(401, _) | Heard::Error { status: Some(401), .. });
        let offers_oauth = |head| Challenges::of(head).resource_metadata().is_some();
        let remedy = if !wants_token {
            ""
        } else if self.context.target.oauth.is_none() && head.is_some_and(offers_oauth) {
            "; the server uses OAuth, so give client credentials with --oauth-client-id and \
             --oauth-secret-env, or pass a token with --bearer-env"
        } else {
            "; pass a token with --bearer-env, or a header with -H"
        };
        self.context.error(format!("{why}{remedy}"))
    }
}

/// Tells a legacy process that ignores `server/discover` from a modern one that is slow to start.
async fn discover(session: &Session, nudged: Option<&mut bool>) -> Result<Said, transport::Error> {
    let params = json!({});
    let mut discovery = pin!(session.ask("server/discover", &params));
    let Some(nudged) = nudged else { return discovery.await };
    let nudge = async {
        tokio::time::sleep(NUDGE_AFTER).await;
        *nudged = true;
        let legacy = Dialect::new(Revision::LATEST_LEGACY, json!({}));
        session.nudge(&legacy).await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        biased;
        said = &mut discovery => said,
        () = nudge => Ok(Said { heard: Heard::Silence, head: None }),
    }
}

fn merge(declared: &mut Value, required: Value) {
    if let (Some(declared), Value::Object(required)) = (declared.as_object_mut(), required) {
        for (name, settings) in required {
            match declared.get_mut(&name) {
                Some(ours) => merge(ours, settings),
                None => drop(declared.insert(name, settings)),
            }
        }
    }
}
