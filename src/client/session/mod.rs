//! A link and the revision spoken over it. A legacy session also has a handshake, and perhaps an id.

mod answer;
mod ask;
pub(super) mod exchange;
mod handshake;
pub(super) mod stream;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::Instant,
};

pub(super) use ask::Said;

use self::exchange::Exchange;
use super::{Context, RequestError, Trace, context::ERRAND_TIMEOUT};
use crate::{
    protocol::{Dialect, ErrorClass, Failure, call::Call, reply::Ending},
    transport::{Background, Link, Questions, Request, Verb},
    wire::Head,
    workload::Vars,
};

/// Behind a balancer with no affinity, this many tries all but surely reach the replica that holds a session.
/// Only set-up is repeated so: the calls then show how often the session is missed.
const AFFINITY_TRIES: usize = 48;

pub(super) struct Session {
    pub context: Rc<Context>,
    pub link: Link,
    pub dialect: Dialect,
    /// The version and session id lines.
    headers: Vec<u8>,
    has_id: bool,
    /// The server has said that it does not know this session.
    pub lost: Cell<bool>,
    pub calls: Cell<u64>,
    questions: Option<Questions>,
    tasks: RefCell<Vec<Background>>,
}

impl Session {
    pub fn new(
        context: &Rc<Context>,
        link: Link,
        questions: Option<Questions>,
        dialect: Dialect,
    ) -> Self {
        let is_modern = dialect.revision().is_modern();
        let headers = if is_modern { dialect.version_header().to_vec() } else { Vec::new() };
        let (lost, calls, tasks) = Default::default();
        let questions = questions.filter(|_| !is_modern);
        Self {
            context: Rc::clone(context),
            link,
            dialect,
            headers,
            has_id: false,
            lost,
            calls,
            questions,
            tasks,
        }
    }

    #[inline]
    pub fn headers(&self) -> &[u8] {
        &self.headers
    }

    /// Whether the server keeps this session, and so may answer 404 for it.
    pub fn is_remembered(&self) -> bool {
        self.has_id || matches!(self.link, Link::Sse(_))
    }

    #[inline]
    pub fn is_usable(&self) -> bool {
        !self.lost.get() && self.link.is_open()
    }

    /// One request outside any call, with no time limit of its own.
    pub async fn request<T>(
        &self,
        call: &mut Call,
        trace: &mut Trace,
        conclude: impl FnOnce(Ending<'_>, Option<&Head>) -> T,
    ) -> Result<T, RequestError> {
        let id = self.context.next_id();
        let mut exchange = Exchange {
            session: self,
            link: &self.link,
            replica: 0,
            id,
            trace,
            vars: &mut Vars::default(),
        };
        let conclusion =
            exchange.run(call, Instant::now(), |_, ending, head, _| conclude(ending, head)).await;
        trace.settle().await;
        conclusion
    }

    /// Sends a message that gets no reply.
    pub async fn tell(&self, request: &Request<'_>) -> Result<(), RequestError> {
        let mut refusal = self.link.tell(request).await?;
        for _ in 1..AFFINITY_TRIES {
            if refusal != Some(404) || !self.is_remembered() {
                break;
            }
            refusal = self.link.tell(request).await?;
        }
        refusal.map_or(Ok(()), |status| {
            Err(Failure::new(
                ErrorClass::HttpStatus,
                format!("HTTP {status} for a notification or an answer"),
            )
            .into())
        })
    }

    /// Tells the server that the session is over.
    pub fn end(self: Rc<Self>) {
        self.tasks.take();
        match &self.link {
            Link::Stdio(process) => process.close(),
            Link::Http(_) if self.has_id && !self.lost.get() => {
                Rc::clone(&self.context).spawn_errand(self.delete())
            }
            _ => {}
        }
    }

    async fn delete(self: Rc<Self>) {
        let headers = [self.headers()];
        let request = Request::bare(Verb::Delete, &headers);
        let why = match tokio::time::timeout(ERRAND_TIMEOUT, self.link.tell(&request)).await {
            // With 404 it is over already, and with 405 the server ends its sessions itself.
            Ok(Ok(None | Some(404 | 405))) => return,
            Ok(Ok(Some(status))) => format!("its DELETE got HTTP {status}"),
            Ok(Err(error)) => format!("its DELETE failed: {}", self.context.quote(&error)),
            Err(_) => {
                self.context.deletes_hang.set(true);
                format!("its DELETE got no answer in {} s", ERRAND_TIMEOUT.as_secs())
            }
        };
        let message = format!(
            "A session could not be ended: {why}. Such sessions pile up in the server until they \
             expire. It should accept DELETE, or answer 405 if it does not let clients end sessions."
        );
        self.context.note("session_not_ended", message);
    }
}
