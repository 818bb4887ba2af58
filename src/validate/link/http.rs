//! One exchange over HTTP/1.1, with exactly the headers that a case chose.

use std::{io::Write, sync::Arc, time::Duration};

use tokio::{io::AsyncWriteExt, time::timeout};

use super::{Answer, End, Sent, Wait, answer::Message};
use crate::{
    transport::{self, Endpoint, http1::Connection},
    validate::shortage::retry_if_exhausted,
    wire::{Events, Head, Media},
};

/// How long the end of a stream may trail its response before the connection is given up.
const TRAIL: Duration = Duration::from_millis(100);
const STREAM_OPENING: Duration = Duration::from_secs(1);
const MAX_TEXT_BYTES: usize = 4096;

pub struct Http {
    pub endpoint: Arc<Endpoint>,
    connection: Option<Box<Connection>>,
    /// A legacy session's GET stream, on which some servers ask the questions of a call.
    stream: Option<Box<Connection>>,
}

/// An endpoint's header `lines`, less the media types and those that a case has `replaced`.
pub fn fixed_headers<'a>(
    lines: &'a str,
    replaced: &[(String, Vec<u8>)],
) -> impl Iterator<Item = (&'a str, &'a str)> {
    lines.lines().filter_map(|line| line.split_once(": ")).filter(|(name, _)| {
        let decided = replaced.iter().map(|(name, _)| name.as_str());
        !decided.chain(["Accept", "Content-Type"]).any(|other| other.eq_ignore_ascii_case(name))
    })
}

impl Http {
    pub fn new(endpoint: Arc<Endpoint>) -> Self {
        Self { endpoint, connection: None, stream: None }
    }

    /// Sends a GET, and returns its event stream or else the answer.
    pub(super) async fn open_stream(
        &mut self,
        headers: Vec<(String, Vec<u8>)>,
        limit: Duration,
    ) -> Result<Box<Connection>, Box<Answer>> {
        let wait = Wait { limit, subscribes: true, ..Wait::default() };
        let answer = self.exchange(&Sent { verb: "GET", headers, body: Vec::new() }, &wait).await;
        self.connection.take_if(|_| matches!(answer.end, End::Open)).ok_or_else(|| Box::new(answer))
    }

    /// Holds the session's GET stream from now on, if the server offers one.
    pub async fn listen(&mut self, headers: Vec<(String, Vec<u8>)>) {
        self.stream = self.open_stream(headers, STREAM_OPENING).await.ok();
    }

    pub async fn exchange(&mut self, sent: &Sent, wait: &Wait) -> Answer {
        let mut answer = Answer::from(End::Hang);
        let (mut connection, mut stream) = (self.connection.take(), self.stream.take());
        let attempt = async || {
            let exchange = timeout(wait.limit, async {
                if !connection.as_mut().is_some_and(|open| open.is_quiet()) {
                    connection = None;
                }
                let connection = match &mut connection {
                    Some(open) => open,
                    none => none.insert(Connection::open(&self.endpoint).await?),
                };
                connection.exchange(|output| self.write(sent, output)).await?;
                answer.head = Some(connection.head().clone());
                self.read(connection, sent, wait, &mut answer).await
            });
            exchange.await.unwrap_or(Ok(End::Hang))
        };
        let outcome = tokio::select! {
            biased;
            outcome = retry_if_exhausted(attempt) => outcome,
            Some(end) = self.serve(&mut stream, wait) => Ok(end),
        };
        self.stream = stream;
        answer.end = match outcome {
            Ok(end) => end,
            Err(transport::Error::Unreachable(why)) => End::Unreachable(why),
            Err(error) => End::Lost(error.to_string()),
        };
        self.connection = match (&answer.end, connection) {
            (End::Open, connection) if sent.verb == "GET" && wait.subscribes => connection,
            (End::Response(_) | End::Batch | End::Text(_), Some(mut connection)) => {
                let rest = async { while let Ok(true) = connection.advance().await {} };
                let _ = timeout(TRAIL, rest).await;
                connection.is_reusable().then_some(connection)
            }
            _ => None,
        };
        answer
    }

    /// Disconnects in the middle of the request, and then again just after it.
    pub async fn abandon(&self, sent: &Sent, limit: Duration) {
        let mut request = Vec::new();
        self.write(sent, &mut request);
        for length in [request.len() - sent.body.len() / 2, request.len()] {
            let _ = timeout(limit, async {
                let mut stream = self.endpoint.connect().await.ok()?;
                stream.write_all(&request[..length]).await.ok()?;
                stream.flush().await.ok()
            })
            .await;
        }
    }

    async fn read(
        &self,
        connection: &mut Connection,
        sent: &Sent,
        wait: &Wait,
        answer: &mut Answer,
    ) -> Result<End, transport::Error> {
        let is_stream = connection.head().media == Media::EventStream;
        if is_stream && sent.verb == "GET" {
            return Ok(End::Open);
        }
        let mut other = String::new();
        let is_success = connection.head().is_success();
        while next_message(connection).await? {
            let text = String::from_utf8_lossy(connection.body().message());
            // A gateway's own JSON may have an `id`, an `error` or a `result` too.
            let is_foreign = !is_success && !text.contains("jsonrpc");
            match if is_foreign { Message::Other } else { Message::read(&text) } {
                Message::Response(response) => return Ok(End::Response(response)),
                Message::Batch => return Ok(End::Batch),
                Message::Request { id, method } => match wait.respond(&id, &text) {
                    Some(response) => {
                        // The call cannot go on, so the refusal stands as its answer.
                        if let Some(refusal) = self.post(&response).await? {
                            answer.head = Some(refusal);
                            return Ok(End::Text(String::new()));
                        }
                    }
                    None if method == "ping" => {}
                    None => return Ok(End::Asked(method)),
                },
                Message::Notification if wait.hears(&text, &mut answer.notices) => {
                    return Ok(End::Open);
                }
                Message::Notification => {}
                Message::Other => {
                    other = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].trim().into()
                }
            }
        }
        answer.is_resumable = connection.body().events().and_then(Events::last_id).is_some();
        Ok(End::Text(other))
    }

    /// Answers the questions on the GET stream until it ends, or until one comes that was not declared.
    async fn serve(&self, stream: &mut Option<Box<Connection>>, wait: &Wait) -> Option<End> {
        let open = stream.as_mut()?;
        while let Ok(true) = next_message(open).await {
            let text = String::from_utf8_lossy(open.body().message());
            if let Message::Request { id, method } = Message::read(&text) {
                let Some(response) = wait.respond(&id, &text) else {
                    return Some(End::Asked(method));
                };
                let _ = self.post(&response).await;
            }
        }
        *stream = None;
        None
    }

    /// Sends a response on a connection of its own. Returns the head of a refusal.
    async fn post(&self, response: &Sent) -> Result<Option<Head>, transport::Error> {
        let mut connection = Connection::open(&self.endpoint).await?;
        connection.exchange(|output| self.write(response, output)).await?;
        Ok(Some(connection.head().clone()).filter(|head| !head.is_success()))
    }

    fn write(&self, sent: &Sent, out: &mut Vec<u8>) {
        let _ = write!(out, "{} {} HTTP/1.1\r\n", sent.verb, self.endpoint.path());
        let lines = self.endpoint.headers();
        let fixed =
            fixed_headers(&lines, &sent.headers).map(|(name, text)| (name, text.as_bytes()));
        for (name, value) in fixed.chain(sent.headers.iter().map(|(n, v)| (&**n, &**v))) {
            for part in [name.as_bytes(), b": ", value, b"\r\n"] {
                out.extend_from_slice(part);
            }
        }
        if matches!(sent.verb, "POST" | "PUT") {
            let _ = write!(out, "Content-Length: {}\r\n", sent.body.len());
        }
        out.extend_from_slice(b"\r\n");
        out.extend_from_slice(&sent.body);
    }
}

/// Moves to the next message. An event of another name, such as `ping`, is none.
pub(super) async fn next_message(connection: &mut Connection) -> Result<bool, transport::Error> {
    while connection.advance().await? {
        if connection.body().events().is_none_or(|events| events.name() == b"message") {
            return Ok(true);
        }
    }
    Ok(false)
}
