//! What negotiation settled, and how to open a session on those terms.

use std::{rc::Rc, sync::Arc, time::Instant};

use serde_json::json;

use super::{Context, RequestError, session::Session};
use crate::{
    protocol::{Dialect, Failure, negotiate::Heard},
    result::TransportKind,
    targets::Program,
    transport::{self, Endpoint, Http, Link, Process, SseLink},
};

/// All that another thread needs to speak to the same replica.
#[derive(Clone, Debug)]
pub struct Negotiated {
    pub dialect: Dialect,
    pub transport: TransportConfig,
}

impl Negotiated {
    /// A session that is ready for calls.
    pub(super) async fn open(
        self,
        context: Rc<Context>,
        http: Option<Rc<Http>>,
    ) -> Result<Rc<Session>, RequestError> {
        let Self { dialect, transport } = &self;
        let began = Instant::now();
        let session = transport.open(&context, http.as_ref(), dialect).await?;
        if !dialect.revision().is_modern() {
            let said = session.initialize().await?;
            let session = session.establish(&said, Some(dialect.revision())).await?;
            context.journal.borrow_mut().handshakes.record(began.elapsed());
            session.open_stream().await;
            return Ok(session);
        }
        // A process is ready once it answers.
        if let TransportConfig::Stdio(_) = transport
            && let said = session.ask("server/discover", &json!({})).await?
            && !matches!(said.heard, Heard::Result(_))
        {
            return Err(
                Failure::new(said.class(), format!("server/discover got {}", said.heard)).into()
            );
        }
        Ok(Rc::new(session))
    }
}

#[derive(Clone, Debug)]
pub enum TransportConfig {
    Stdio(Program),
    /// The endpoint is where any redirects led.
    Http(Arc<Endpoint>),
    Sse(Arc<Endpoint>),
}

impl TransportConfig {
    pub fn endpoint(&self) -> Option<&Arc<Endpoint>> {
        match self {
            Self::Stdio(_) => None,
            Self::Http(endpoint) | Self::Sse(endpoint) => Some(endpoint),
        }
    }

    /// The same transport, to another endpoint.
    pub(super) fn with_endpoint(&self, endpoint: Arc<Endpoint>) -> Self {
        if let Self::Sse(_) = self { Self::Sse(endpoint) } else { Self::Http(endpoint) }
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
