//! A link and the revision spoken over it. A legacy session also has a handshake, and perhaps an id.

use std::{
    cell::{Cell, OnceCell, RefCell},
    rc::Rc,
    time::Instant,
};

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{
    Context, Fault, Trace,
    answer::answer_all,
    exchange::{Exchange, demand},
    stream::{self, Streams},
};
use crate::{
    protocol::{
        Dialect, ErrorClass, Failure, Revision,
        call::Call,
        dialect::INITIALIZED,
        negotiate::{Heard, after_initialize},
        reply::Ending,
    },
    scenario::Vars,
    transport::{self, Background, Channel, Link, Questions, Request, Verb},
    wire::Head,
};

/// Behind a balancer with no affinity, this many tries all but surely reach the replica that holds a session.
/// Only set-up is repeated so: the calls then show how often the session is missed.
const AFFINITY_TRIES: usize = 48;
/// A tree of JSON takes some forty times the memory of its text, so set-up limits values as well as bytes.
pub(super) const MAX_VALUES: usize = 2_000_000;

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
    /// Cancelled once the server has answered the session's GET, if it has one.
    pub stream_opened: OnceCell<CancellationToken>,
    tasks: RefCell<Vec<Background>>,
}

/// The answer to a request of set-up.
pub(super) struct Said {
    pub heard: Heard,
    pub head: Option<Head>,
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
        let (lost, calls, stream_opened, tasks) = Default::default();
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
            stream_opened,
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
        call: &Call,
        trace: &mut Trace,
        conclude: impl FnOnce(Ending<'_>, Option<&Head>) -> T,
    ) -> Result<T, Fault> {
        let (id, mut body) = (self.context.next_id(), Vec::new());
        call.write(&self.dialect, id, &mut body);
        let mirrored = if self.dialect.revision().is_modern() { call.headers() } else { &[] };
        let exchange = Exchange {
            session: self,
            link: &self.link,
            replica: 0,
            id,
            trace,
            vars: &mut Vars::default(),
        };
        let conclusion = exchange
            .run(Instant::now(), mirrored, &body, |ending, head, _| conclude(ending, head))
            .await;
        trace.settle().await;
        conclusion
    }

    /// A request of set-up. It fails only if the server cannot be reached.
    pub async fn ask(&self, method: &str, params: &Value) -> Result<Said, transport::Error> {
        let call = Call::of(method, params);
        let mut tries = 1;
        loop {
            let outcome = self
                .request(&call, &mut Trace::default(), |ending, head| Said {
                    heard: hear(ending, head),
                    head: head.cloned(),
                })
                .await;
            if self.lost.take() && tries < AFFINITY_TRIES {
                tries += 1;
                continue;
            }
            let heard = match outcome {
                Ok(said) => return Ok(said),
                Err(Fault::Transport(transport::Error::Lost(detail))) => Heard::Gone(detail),
                Err(
                    Fault::Transport(transport::Error::Invalid(detail))
                    | Fault::Failed(Failure { detail, .. }),
                ) => Heard::Invalid(detail),
                Err(Fault::Transport(error)) => return Err(error),
            };
            return Ok(Said { heard, head: None });
        }
    }

    /// Sends a message that gets no reply.
    pub async fn tell(&self, request: &Request<'_>) -> Result<(), Fault> {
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

    pub async fn initialize(&self) -> Result<Said, transport::Error> {
        self.ask("initialize", &self.dialect.initialize()).await
    }

    /// Sends `initialize` in a legacy dialect down a pipe that is not yet legacy, and waits for any answer.
    pub async fn nudge(&self, legacy: &Dialect) {
        let Link::Stdio(process) = &self.link else { return };
        let (id, mut line) = (self.context.next_id(), Vec::new());
        Call::of("initialize", &legacy.initialize()).write(legacy, id, &mut line);
        process.write_line(&line);
        let _ = process.channel().expect(id).advance().await;
    }

    /// Completes the handshake that `said` answers.
    pub async fn establish(
        mut self,
        said: &Said,
        pinned: Option<Revision>,
    ) -> Result<Rc<Self>, Fault> {
        let revision =
            after_initialize(&said.heard, pinned).map_err(|why| Failure::new(said.class(), why))?;
        self.dialect = Dialect::new(revision, self.dialect.capabilities().clone());
        self.headers = self.dialect.version_header().to_vec();
        if let Some(id) = said.head.as_ref().and_then(|head| head.get("mcp-session-id")) {
            self.headers.extend_from_slice(format!("Mcp-Session-Id: {id}\r\n").as_bytes());
            self.has_id = true;
        }
        if let (Some(channel), Revision::V2025_03_26) = (self.link.channel(), revision) {
            channel.take_batches();
        }
        let mut questions = self.questions.take();
        let session = Rc::new(self);
        session.tell(&Request::post(&[session.headers()], INITIALIZED)).await?;
        let context = &session.context;
        if let Link::Http(http) = &session.link
            && session.has_id
            && context.target.session.stream
            && context.streams.get() != Streams::Refused
        {
            let (channel, from_stream) = Channel::new();
            questions = Some(from_stream);
            session.keep(stream::hold(
                Rc::clone(context),
                Rc::clone(http),
                session.headers.clone(),
                channel,
                session.stream_opened.get_or_init(CancellationToken::new).clone().drop_guard(),
            ));
        }
        if let Some(questions) = questions {
            session.keep(answer_all(Rc::downgrade(&session), questions));
        }
        Ok(session)
    }

    fn keep(&self, task: impl Future<Output = ()> + 'static) {
        self.tasks.borrow_mut().push(Background::spawn(task));
    }

    /// Tells the server that the session is over.
    pub fn end(self: Rc<Self>) {
        self.tasks.take();
        match &self.link {
            Link::Stdio(process) => process.close(),
            Link::Http(_) if self.has_id && !self.lost.get() => {
                Rc::clone(&self.context).send_off(async move {
                    let _ = self.link.tell(&Request::bare(Verb::Delete, &[self.headers()])).await;
                })
            }
            _ => {}
        }
    }
}

impl Said {
    /// The class of a call that fails because of this answer.
    pub fn class(&self) -> ErrorClass {
        match self.heard {
            Heard::Result(_) | Heard::Invalid(_) => ErrorClass::Protocol,
            Heard::Error { .. } => ErrorClass::RpcError,
            Heard::Status(..) => ErrorClass::HttpStatus,
            Heard::Gone(_) => ErrorClass::Connection,
            Heard::Silence => ErrorClass::Timeout,
        }
    }
}

fn hear(ending: Ending<'_>, head: Option<&Head>) -> Heard {
    match ending {
        Ending::Result(result) if count_values(result.json()) > MAX_VALUES => {
            Heard::Invalid(format!("a result that passes the limit of {MAX_VALUES} JSON values"))
        }
        Ending::Result(result) => {
            result.read().map_or_else(|failure| Heard::Invalid(failure.detail), Heard::Result)
        }
        Ending::Status(status, detail) => Heard::Status(status, detail.into_owned()),
        Ending::Error(error) => Heard::Error {
            status: head.map(|head| head.status),
            code: error.code,
            message: head.and_then(demand).map_or_else(
                || error.message.to_string(),
                |demand| format!("{} {demand}", error.message),
            ),
            data: error
                .data
                .filter(|data| count_values(data.get()) <= MAX_VALUES)
                .and_then(|data| serde_json::from_str(data.get()).ok())
                .unwrap_or_default(),
        },
    }
}

/// No fewer than the values that `json` holds.
pub(super) fn count_values(json: &str) -> usize {
    memchr::memchr3_iter(b',', b'[', b'{', json.as_bytes()).count()
}
