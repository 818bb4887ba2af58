//! One URL or process of a target, and the sessions that are open to it.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::json;
use tokio::sync::Mutex;

use super::{Context, Fault, session::Session};
use crate::{
    protocol::{Dialect, Failure, negotiate::Heard},
    result::{Event, TransportKind},
    scenario::Program,
    transport::{self, Background, Endpoint, Http, Link, Process, SseLink},
};

/// How often one process is started again after it has ended.
const MAX_RESTARTS: u32 = 20;
const RECOVERY_POLL: Duration = Duration::from_millis(50);

/// What negotiation settled: all that another thread needs to speak to the same replica.
#[derive(Clone, Debug)]
pub struct Terms {
    pub dialect: Dialect,
    pub way: Way,
}

#[derive(Clone, Debug)]
pub enum Way {
    Stdio(Program),
    /// The endpoint is where any redirects led.
    Http(Arc<Endpoint>),
    Sse(Arc<Endpoint>),
}

impl Way {
    pub fn endpoint(&self) -> Option<&Arc<Endpoint>> {
        match self {
            Self::Stdio(_) => None,
            Self::Http(endpoint) | Self::Sse(endpoint) => Some(endpoint),
        }
    }

    pub fn kind(&self) -> TransportKind {
        match self {
            Self::Stdio(_) => TransportKind::Stdio,
            Self::Http(endpoint) if endpoint.is_http2() => TransportKind::Http2,
            Self::Http(_) => TransportKind::Http,
            Self::Sse(_) => TransportKind::Sse,
        }
    }

    /// A session with no handshake yet. `http` lends its connections.
    pub(super) async fn open(
        &self,
        context: &Rc<Context>,
        http: Option<&Rc<Http>>,
        dialect: &Dialect,
    ) -> Result<Session, transport::Error> {
        let http = |endpoint: &Arc<Endpoint>| {
            http.map_or_else(|| Http::new(Arc::clone(endpoint)), Rc::clone)
        };
        let (link, questions) = match self {
            Self::Http(endpoint) => (Link::Http(http(endpoint)), None),
            Self::Sse(endpoint) => SseLink::open(http(endpoint), &[])
                .await
                .map(|(sse, questions)| (Link::Sse(sse), Some(questions)))?,
            Self::Stdio(program) => Process::spawn(program)
                .map(|(process, questions)| (Link::Stdio(process), Some(questions)))?,
        };
        Ok(Session::new(context, link, questions, dialect.clone()))
    }
}

pub(super) struct Replica {
    context: Rc<Context>,
    pub terms: Terms,
    /// Its index in [`Context::replica_names`].
    pub name: usize,
    /// For HTTP: the connections that all its sessions share.
    pub direct: Option<Link>,
    /// The one session that every call shares: a process, or stateless HTTP.
    pub shared: RefCell<Option<Rc<Session>>>,
    /// Legacy HTTP sessions, each for one caller at a time.
    pub idle: RefCell<Vec<Rc<Session>>>,
    opening: Mutex<()>,
    restarts: Cell<u32>,
    /// While it refuses connections: the task that waits for it to return.
    recovery: RefCell<Option<Background>>,
}

impl Replica {
    pub fn new(context: &Rc<Context>, terms: Terms, name: &str) -> Rc<Self> {
        let direct =
            terms.way.endpoint().map(|endpoint| Link::Http(Http::new(Arc::clone(endpoint))));
        let (shared, idle, opening, restarts, recovery) = Default::default();
        let name = context.name_replica(name).unwrap_or_default();
        Rc::new(Self {
            context: Rc::clone(context),
            terms,
            name,
            direct,
            shared,
            idle,
            opening,
            restarts,
            recovery,
        })
    }

    pub fn http(&self) -> Option<&Rc<Http>> {
        self.direct.as_ref()?.http()
    }

    /// Whether each caller needs a session of its own.
    #[inline]
    pub fn has_private_sessions(&self) -> bool {
        self.direct.is_some() && !self.terms.dialect.revision().is_modern()
    }

    /// A session that takes no waiting, if there is one.
    #[inline]
    pub fn check_out_now(&self) -> Option<Rc<Session>> {
        let shared = self.shared.borrow().as_ref().filter(|session| session.is_usable()).cloned();
        shared.or_else(|| {
            std::iter::from_fn(|| self.idle.borrow_mut().pop()).find(|session| session.is_usable())
        })
    }

    pub async fn check_out(&self) -> Result<Rc<Session>, Fault> {
        if self.has_private_sessions() {
            return self.open().await;
        }
        let _one_at_a_time = self.opening.lock().await;
        if let Some(session) = self.check_out_now() {
            return Ok(session);
        }
        self.count_restart().await?;
        let session = self.open().await?;
        self.shared.replace(Some(Rc::clone(&session)));
        Ok(session)
    }

    /// Takes back a private session.
    #[inline]
    pub fn check_in(&self, session: Rc<Session>) {
        if session.is_usable()
            && self.context.target.session.calls.is_none_or(|limit| session.calls.get() < limit)
        {
            self.idle.borrow_mut().push(session);
        } else {
            session.end();
        }
    }

    async fn count_restart(&self) -> Result<(), transport::Error> {
        let Some(channel) =
            self.shared.borrow().as_ref().and_then(|ended| ended.link.channel().cloned())
        else {
            return Ok(());
        };
        let why = channel.closed().await;
        if self.restarts.get() == MAX_RESTARTS {
            return Err(transport::Error::Unreachable(format!(
                "the server was restarted {MAX_RESTARTS} times, the limit: {why}"
            )));
        }
        self.restarts.update(|restarts| restarts + 1);
        self.context.count(Event::ProcessRestarts);
        self.context.note(
            "server_restarted",
            format!("The server was started again during the run: {}", self.context.quote(&why)),
        );
        Ok(())
    }

    async fn open(&self) -> Result<Rc<Session>, Fault> {
        let Terms { dialect, way } = &self.terms;
        let began = Instant::now();
        let session = way.open(&self.context, self.http(), dialect).await?;
        if !dialect.revision().is_modern() {
            let said = session.initialize().await?;
            let session = session.establish(&said, Some(dialect.revision())).await?;
            self.context.journal.borrow_mut().handshakes.record(began.elapsed());
            return Ok(session);
        }
        // A process is ready once it answers.
        if let Way::Stdio(_) = way
            && let said = session.ask("server/discover", &json!({})).await?
            && !matches!(said.heard, Heard::Result(_))
        {
            return Err(
                Failure::new(said.class(), format!("server/discover got {}", said.heard)).into()
            );
        }
        Ok(Rc::new(session))
    }

    #[inline]
    pub fn is_down(&self) -> bool {
        self.recovery.borrow().is_some()
    }

    /// Leaves the rotation until it accepts a connection again.
    pub fn mark_down(self: &Rc<Self>) {
        let (Some(endpoint), false) = (self.terms.way.endpoint().cloned(), self.is_down()) else {
            return;
        };
        let (replica, patience) = (Rc::downgrade(self), self.context.patience());
        self.recovery.replace(Some(Background::spawn(async move {
            loop {
                tokio::time::sleep(RECOVERY_POLL).await;
                if let Ok(Ok(_)) = tokio::time::timeout(patience, endpoint.connect()).await {
                    return drop(replica.upgrade().map(|replica| replica.recovery.take()));
                }
            }
        })));
    }
}
