//! One exchange over HTTP/1.1, with exactly the headers that a case chose.

use std::{io::Write, sync::Arc, time::Duration};

use tokio::{io::AsyncWriteExt, time::timeout};

use super::{Answer, End, Sent, Wait, answer::Message};
use crate::{
    transport::{self, Endpoint, http1::Connection},
    validate::shortage::outlast,
    wire::{Events, Media},
};

/// How long the end of a stream may trail its response before the connection is given up.
const TRAIL: Duration = Duration::from_millis(100);
const MAX_TEXT_BYTES: usize = 4096;

pub struct Http {
    pub endpoint: Arc<Endpoint>,
    pub(super) connection: Option<Box<Connection>>,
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
        Self { endpoint, connection: None }
    }

    pub async fn exchange(&mut self, sent: &Sent, wait: &Wait) -> Answer {
        let mut answer = Answer::from(End::Hang);
        let mut connection = self.connection.take();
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
                read(connection, sent, wait, &mut answer).await
            });
            exchange.await.unwrap_or(Ok(End::Hang))
        };
        answer.end = match outlast(attempt).await {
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

async fn read(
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
            Message::Request { method, .. } if method != "ping" => return Ok(End::Asked(method)),
            Message::Notification if wait.hears(&text, &mut answer.notices) => {
                return Ok(End::Open);
            }
            Message::Request { .. } | Message::Notification => {}
            Message::Other => {
                other = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].trim().into()
            }
        }
    }
    answer.is_resumable = connection.body().events().and_then(Events::last_id).is_some();
    Ok(End::Text(other))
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
