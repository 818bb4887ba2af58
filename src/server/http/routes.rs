//! The endpoints: Streamable HTTP with its legacy sessions, and the two of HTTP+SSE.

use std::{cell::RefCell, rc::Rc};

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Request, Response, StatusCode, header, request::Parts};
use hyper::body::Incoming;

use super::body::{self, Body};
use crate::{
    protocol::classify::{Classification, Message, Policy, Transport, classify},
    server::{
        Server, gate,
        peer::{Peer, Session},
        reply::{Outbox, Reply},
        store::Store,
    },
};

pub const MCP_PATH: &str = "/mcp";
pub const SSE_PATH: &str = "/sse";
const MESSAGES_PATH: &str = "/messages";
const SESSION_QUERY: &str = "session=";
const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const MAX_SESSIONS: usize = 100_000;

/// Opens a stream that may stay quiet, for clients and proxies that wait for its first byte.
const OPENED: Bytes = Bytes::from_static(b": opened\n\n");

pub struct Routes {
    server: Rc<Server>,
    sessions: RefCell<Store<Session>>,
    /// HTTP+SSE is legacy only, and names its sessions in the URL.
    sse_policy: Policy,
    sse_sessions: RefCell<Store<Session>>,
    /// For work that sends nothing before its response.
    nowhere: Outbox,
}

impl Routes {
    pub fn new(server: Rc<Server>) -> Self {
        let mut sse_policy = Policy { sessions: false, ..server.policy.clone() };
        sse_policy.revisions.retain(|revision| !revision.is_modern());
        Self {
            server,
            sessions: Store::new(MAX_SESSIONS).into(),
            sse_policy,
            sse_sessions: Store::new(MAX_SESSIONS).into(),
            nowhere: body::channel().0,
        }
    }

    pub async fn respond(self: Rc<Self>, request: Request<Incoming>) -> Response<Body> {
        let (head, body) = request.into_parts();
        let Ok(body) = body::read(body).await else { return body::empty(StatusCode::BAD_REQUEST) };
        let legacy = !self.sse_policy.revisions.is_empty();
        let (mut response, methods) = match (head.uri.path(), head.method.as_str()) {
            (MCP_PATH, _) => (
                self.streamable(&head, &body).await,
                if legacy { "GET, POST, DELETE" } else { "POST" },
            ),
            (SSE_PATH, "GET") if legacy => return self.open_sse(&head).await,
            (MESSAGES_PATH, "POST") if legacy => return self.post_sse(&head, &body).await,
            (SSE_PATH, _) if legacy => (body::empty(StatusCode::METHOD_NOT_ALLOWED), "GET"),
            (MESSAGES_PATH, _) if legacy => (body::empty(StatusCode::METHOD_NOT_ALLOWED), "POST"),
            _ => return body::empty(StatusCode::NOT_FOUND),
        };
        if response.status() == StatusCode::METHOD_NOT_ALLOWED {
            response.headers_mut().insert(header::ALLOW, HeaderValue::from_static(methods));
        }
        response
    }

    async fn streamable(&self, head: &Parts, body: &[u8]) -> Response<Body> {
        let id = head.headers.get(SESSION_ID).and_then(|id| id.to_str().ok());
        let peer = find(&self.sessions, id);
        let classified = judge(&self.server.policy, head, body, peer.as_ref());
        let peer = peer.filter(|_| !classified.revision.is_modern());
        match (&classified.outcome, id.zip(peer.as_ref())) {
            (Ok(Message::Request(request)), _) if request.method == "initialize" => {
                let session = Session::default();
                let mut response =
                    self.deliver(self.server.receive(classified, Some(&session.0))).await;
                let id = self.sessions.borrow_mut().insert(session);
                response
                    .headers_mut()
                    .insert(SESSION_ID, id.try_into().expect("ids are hexadecimal"));
                response
            }
            (Ok(Message::Listen), Some((_, peer))) => {
                let (outbox, messages) = body::channel();
                peer.attach(outbox);
                body::events(Some(OPENED), messages)
            }
            (Ok(Message::EndSession), Some((id, _))) => {
                self.sessions.borrow_mut().remove(id);
                body::empty(StatusCode::OK)
            }
            _ => self.deliver(self.server.receive(classified, peer.as_ref())).await,
        }
    }

    /// Carries a reply in the response to its own request.
    async fn deliver(&self, reply: Reply) -> Response<Body> {
        match reply {
            Reply::Nothing => body::empty(StatusCode::ACCEPTED),
            Reply::Now(response) => body::json(response),
            Reply::Later(work) if work.streams => {
                let (outbox, messages) = body::channel();
                work.spawn(outbox);
                body::events(None, messages)
            }
            Reply::Later(work) => match work.run(self.nowhere.clone()).await {
                Some(response) => body::json(response),
                // A cancelled request gets no response, and only a stream can be empty.
                None => body::events(None, body::channel().1),
            },
        }
    }

    async fn open_sse(self: &Rc<Self>, head: &Parts) -> Response<Body> {
        let classified = judge(&self.sse_policy, head, b"", None);
        if classified.outcome.is_err() {
            return self.deliver(self.server.receive(classified, None)).await;
        }
        let (session, (outbox, messages)) = (Session::default(), body::channel());
        session.0.attach(outbox.clone());
        let id = self.sse_sessions.borrow_mut().insert(session);
        let endpoint = format!("event: endpoint\ndata: {MESSAGES_PATH}?{SESSION_QUERY}{id}\n\n");
        let routes = self.clone();
        tokio::task::spawn_local(async move {
            outbox.closed().await;
            routes.sse_sessions.borrow_mut().remove(&id);
        });
        body::events(Some(endpoint.into()), messages)
    }

    async fn post_sse(&self, head: &Parts, body: &[u8]) -> Response<Body> {
        let peer = find(
            &self.sse_sessions,
            head.uri.query().and_then(|query| query.strip_prefix(SESSION_QUERY)),
        );
        let classified = judge(&self.sse_policy, head, body, peer.as_ref());
        if classified.outcome.as_ref().is_err_and(|refusal| refusal.status != StatusCode::OK) {
            return self.deliver(self.server.receive(classified, None)).await;
        }
        let Some(outbox) = peer.as_ref().and_then(|peer| peer.standalone()) else {
            return body::empty(StatusCode::NOT_FOUND);
        };
        match self.server.receive(classified, peer.as_ref()) {
            Reply::Nothing => {}
            Reply::Now(response) => drop(outbox.send(response).await),
            Reply::Later(work) => work.spawn(outbox),
        }
        body::empty(StatusCode::ACCEPTED)
    }
}

fn find(sessions: &RefCell<Store<Session>>, id: Option<&str>) -> Option<Rc<Peer>> {
    sessions.borrow_mut().get(id?).map(|session| session.0.clone())
}

fn judge<'a>(
    policy: &Policy,
    head: &Parts,
    body: &'a [u8],
    peer: Option<&Rc<Peer>>,
) -> Classification<'a> {
    classify(
        policy,
        gate::context(Transport::Http(head.method.as_str().into()), peer),
        &head.headers,
        body,
    )
}
