//! Tells which of the messages on a shared channel answers a case, or that none will.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use tokio::time::{Instant, timeout, timeout_at};

use super::{
    Answer, Copies, End, Http, Sent, Wait, answer::Message, http::next_message, process::Process,
};
use crate::{
    protocol::rules::Reason,
    targets::Program,
    transport::{self, Endpoint, http1::Connection},
    validate::{findings::Untested, shortage::retry_if_exhausted},
};

/// How many unanswered ids are remembered, so that a late answer is not taken for another's.
const MAX_ABANDONED: usize = 512;
const ALIVE: &str = "\"alive-";

pub struct Shared {
    channel: Channel,
    alive: String,
    nudges: u64,
    abandoned: VecDeque<String>,
}

enum Channel {
    Process(Box<Process>),
    Events { stream: Box<Connection>, posts: Http },
}

impl Shared {
    pub async fn process(
        program: &Program,
        alive: String,
        copies: &Copies,
    ) -> Result<Self, Untested> {
        let permit = copies.admit().await;
        let failed =
            |error| transport::Error::opening(format!("start {}", program.words[0]), &error);
        let process = retry_if_exhausted(async || Process::spawn(program).map_err(failed)).await;
        let mut process = process.map_err(|error| Untested::new(Reason::ServerDown, error))?;
        process.permit = Some(permit);
        Ok(Self::new(Channel::Process(Box::new(process)), alive))
    }

    pub async fn events(
        endpoint: &Arc<Endpoint>,
        alive: String,
        limit: Duration,
    ) -> Result<Self, Untested> {
        let mut http = Http::new(Arc::clone(endpoint));
        let headers = vec![("Accept".to_owned(), b"text/event-stream".to_vec())];
        let stream = http.open_stream(headers, limit).await;
        let mut stream = stream.map_err(|answer| answer.failure("GET"))?;
        let late = Untested::new(Reason::TimedOut, "no endpoint event came in time");
        let first = timeout(limit, stream.advance()).await.or(Err(late))?;
        first.map_err(|error| Untested::new(Reason::RequestFailed, error))?;
        let posts = endpoint.follow(&String::from_utf8_lossy(stream.body().message()));
        let foreign = Untested::new(Reason::OwnLimit, "the endpoint event leads to another origin");
        let posts = Http::new(Arc::new(posts.ok_or(foreign)?));
        Ok(Self::new(Channel::Events { stream, posts }, alive))
    }

    fn new(channel: Channel, alive: String) -> Self {
        Self { channel, alive, nudges: 0, abandoned: VecDeque::new() }
    }

    pub async fn exchange(&mut self, sent: &Sent, wait: &Wait) -> Answer {
        if let Some(refusal) = self.channel.write(&sent.body, wait).await {
            return refusal;
        }
        let mut answer = Answer::from(End::Hang);
        answer.end = self.listen(wait, &mut answer).await;
        if !matches!(answer.end, End::Response(_) | End::Exited { .. }) {
            self.give_up(wait);
        }
        if matches!(answer.end, End::Open) {
            self.cancel(wait).await;
        }
        answer
    }

    pub async fn abandon(&mut self, sent: &Sent, wait: &Wait) {
        self.channel.write(&sent.body, wait).await;
        self.cancel(wait).await;
        self.give_up(wait);
    }

    async fn listen(&mut self, wait: &Wait, answer: &mut Answer) -> End {
        let limit = Instant::now() + wait.limit;
        let mut nudge = wait.nudge;
        let mut until = nudge.map_or(limit, |(after, _)| limit - wait.limit + after);
        let (mut awaited, mut is_alive, mut stray) = (None, false, None);
        // A reply with a strange id may be a late one to an earlier request, so the right one is awaited.
        let trusts_strays = self.abandoned.is_empty();
        loop {
            let is_due = nudge.is_some_and(|(after, _)| after.is_zero() || stray.is_some());
            let line =
                if is_due { None } else { timeout_at(until, self.channel.next()).await.ok() };
            let text = match line {
                Some(Ok(line)) => String::from_utf8_lossy(line),
                Some(Err(end)) => return end,
                None if nudge.take().is_some() => {
                    self.nudges += 1;
                    let id = awaited.insert(format!("{ALIVE}{}\"", self.nudges));
                    let request = format!(r#"{{"jsonrpc":"2.0","id":{id},{}"#, self.alive);
                    let refusal = self.channel.write(request.as_bytes(), wait).await;
                    // With the good request turned away, a silence cannot be told from a hang.
                    if let Some(refusal) = refusal.filter(|one| one.obstacle().is_some()) {
                        answer.head = refusal.head;
                        return stray.unwrap_or(refusal.end);
                    }
                    until = limit.max(Instant::now() + wait.nudge_limit.max(wait.limit / 2));
                    continue;
                }
                None => {
                    answer.is_stalled = awaited.is_some() && !is_alive;
                    return stray.unwrap_or(if is_alive { End::Silence } else { End::Hang });
                }
            };
            match Message::read(&text) {
                Message::Response(response) if wait.ids.iter().any(|id| response.answers(id)) => {
                    return End::Response(response);
                }
                Message::Response(response) if awaited.is_some() && response.id == awaited => {
                    let grace = wait.nudge.unwrap_or_default().1;
                    if stray.is_some() && trusts_strays || grace.is_zero() {
                        return stray.unwrap_or(End::Silence);
                    }
                    (is_alive, until) = (true, Instant::now() + grace);
                }
                Message::Response(response) => match &response.id {
                    Some(id) if id.starts_with(ALIVE) || self.abandoned.contains(id) => {}
                    _ if !wait.has_id || is_alive && trusts_strays => {
                        return End::Response(response);
                    }
                    _ => stray = Some(End::Response(response)),
                },
                Message::Batch => return End::Batch,
                Message::Request { id, method } => {
                    if let Some(response) = wait.respond(&id, &text) {
                        if let Some(refusal) = self.channel.write(&response.body, wait).await {
                            answer.head = refusal.head;
                            return refusal.end;
                        }
                    } else {
                        let refusal = r#""error":{"code":-32601,"message":"Method not found"}"#;
                        let outcome = if method == "ping" { r#""result":{}"# } else { refusal };
                        let reply = format!(r#"{{"jsonrpc":"2.0","id":{id},{outcome}}}"#);
                        self.channel.write(reply.as_bytes(), wait).await;
                        if method != "ping" {
                            return End::Asked(method);
                        }
                    }
                }
                Message::Notification if wait.hears(&text, &mut answer.notices) => {
                    return End::Open;
                }
                Message::Other if !text.trim().is_empty() => {
                    answer.noise.get_or_insert_with(|| text.into_owned());
                }
                Message::Notification | Message::Other => {}
            }
            // A server that never stops talking must not put off the limit.
            if Instant::now() > until.max(limit) {
                return stray.unwrap_or(End::Hang);
            }
        }
    }

    async fn cancel(&mut self, wait: &Wait) {
        let Some(id) = wait.ids.first() else { return };
        let line = format!(
            r#"{{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{id}}}}}"#
        );
        self.channel.write(line.as_bytes(), wait).await;
    }

    fn give_up(&mut self, wait: &Wait) {
        self.abandoned.extend(wait.ids.iter().cloned());
        self.abandoned.drain(..self.abandoned.len().saturating_sub(MAX_ABANDONED));
    }
}

impl Channel {
    /// Returns the answer to a POST that was not accepted.
    async fn write(&mut self, message: &[u8], wait: &Wait) -> Option<Answer> {
        match self {
            Self::Process(process) => {
                process.write(message);
                None
            }
            Self::Events { posts, .. } => {
                let headers = vec![("Content-Type".to_owned(), b"application/json".to_vec())];
                let sent = Sent { verb: "POST", headers, body: message.to_vec() };
                let answer = Box::pin(posts.exchange(&sent, wait)).await;
                answer.head.as_ref().is_none_or(|head| !head.is_success()).then_some(answer)
            }
        }
    }

    async fn next(&mut self) -> Result<&[u8], End> {
        match self {
            Self::Process(process) => process.next().await,
            Self::Events { stream, .. } => match next_message(stream).await {
                Ok(true) => Ok(stream.body().message()),
                Ok(false) => Err(End::Lost("the server ended the event stream".to_owned())),
                Err(error) => Err(End::Lost(error.to_string())),
            },
        }
    }
}
