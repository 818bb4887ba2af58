//! One request, and every message up to its reply.

use std::{
    borrow::Cow,
    rc::Rc,
    time::{Duration, Instant},
};

use super::{Fault, Trace, session::Session, stream::resume_from};
use crate::{
    protocol::{
        Failure, Revision,
        reply::{Ending, Message, numeric_id},
        route::split_batch,
    },
    result::Event,
    scenario::Vars,
    transport::{self, Incoming, Link, Request, Verb},
    wire::{Head, Media},
};

/// How often one legacy reply may be resumed on another connection.
const MAX_RESUMPTIONS: u32 = 1000;
/// The wait before reconnecting to an event stream that names none.
pub(super) const DEFAULT_RETRY: Duration = Duration::from_secs(1);

pub(super) struct Exchange<'a> {
    pub session: &'a Session,
    /// The session's own link, unless affinity is off.
    pub link: &'a Link,
    /// The replica to count the request on, unless its reply names one.
    pub replica: usize,
    pub id: u64,
    pub trace: &'a mut Trace,
    pub vars: &'a mut Vars,
}

/// What is left to do about a message that is not the reply.
enum Aside {
    Nothing,
    Answer(Vec<u8>),
    Batch(Vec<Vec<u8>>),
}

impl Exchange<'_> {
    /// Sends a request, and gives its reply to `conclude`. `now` spares a reading of the clock.
    #[inline]
    pub async fn run<T>(
        mut self,
        mut now: Instant,
        mirrored: &[u8],
        body: &[u8],
        conclude: impl FnOnce(Ending<'_>, Option<&Head>, &mut Vars) -> T,
    ) -> Result<T, Fault> {
        let headers = [self.session.headers(), mirrored];
        let request = Request::post(&headers, body);
        let mut refusals = 0;
        let mut incoming = loop {
            let reservation = match self.link.reserve_now(now) {
                Some(reservation) => reservation,
                None => Box::pin(self.link.reserve()).await.inspect(|_| now = Instant::now())?,
            };
            self.trace.visits.push(self.replica);
            self.trace.sent_at = Some(now);
            self.trace.in_flight = Some(self.id);
            match self.link.send(reservation, self.id, &request).await {
                Err(unsent @ (transport::Error::Unsent | transport::Error::Displaced)) => {
                    self.trace.visits.pop();
                    self.trace.in_flight = None;
                    refusals += u32::from(matches!(unsent, transport::Error::Unsent));
                    if refusals == Link::MAX_ATTEMPTS {
                        return Err(transport::Error::Unreachable(unsent.to_string()).into());
                    }
                }
                sent => break sent?,
            }
        };
        if let Some(head) = incoming.head() {
            self.read_head(head)?;
        }
        let thought_before = self.trace.thought;
        let (mut batched, mut resumption) = (Vec::<Vec<u8>>::new(), None);
        let (conclusion, arrived) = loop {
            let from_batch = batched.pop();
            if from_batch.is_none() {
                match incoming.advance().await {
                    Ok(true) => {}
                    _ if let Some(refusal) = refusal(&incoming, b"") => {
                        break (conclude(refusal, incoming.head(), self.vars), Instant::now());
                    }
                    ended => {
                        incoming =
                            Box::pin(self.resume(incoming, ended.err(), &mut resumption)).await?;
                        continue;
                    }
                }
            }
            let arrived = incoming.arrived();
            let aside = match self.read(
                &incoming,
                from_batch.as_deref().unwrap_or(incoming.message()),
                arrived,
            )? {
                Ok(ending) => break (conclude(ending, incoming.head(), self.vars), arrived),
                Err(aside) => aside,
            };
            match aside {
                Aside::Nothing => {}
                Aside::Answer(question) => {
                    Box::pin(self.session.answer(&question, self.vars, Some(self.trace))).await?
                }
                Aside::Batch(messages) => batched.extend(messages.into_iter().rev()),
            }
        };
        self.trace.in_flight = None;
        self.trace.answered_at = Some(arrived);
        self.trace.rounds.push((arrived - now).saturating_sub(self.trace.thought - thought_before));
        if let (Incoming::Http(response), Some(http)) = (incoming, self.link.http()) {
            if let Some(first_bytes_at) = response.first_bytes_at() {
                self.trace.longest_gap = self.trace.longest_gap.max(arrived - first_bytes_at);
            }
            self.trace.trailing =
                http.recycle(response, arrived).map(|response| (Rc::clone(http), response));
        }
        Ok(conclusion)
    }

    #[inline]
    fn read_head(&mut self, head: &Head) -> Result<(), Failure> {
        let context = &self.session.context;
        if let Some(header) = &context.target.replica_header
            && let Some(replica) = head.get(header).and_then(|name| context.name_replica(name))
            && let Some(visit) = self.trace.visits.last_mut()
        {
            *visit = replica;
        }
        if head.status == 404 && self.session.is_remembered() {
            self.session.lost.set(true);
            self.trace.events.push(Event::SessionsLost);
        }
        if head.is_success() && head.media == Media::Other {
            let media = head.get("content-type").unwrap_or("missing");
            return Err(Failure::protocol(format!(
                "HTTP {} is neither JSON nor an event stream: its Content-Type is {media}",
                head.status
            )));
        }
        Ok(())
    }

    /// The reply, if this message is it.
    #[inline]
    fn read<'m>(
        &mut self,
        incoming: &'m Incoming,
        message: &'m [u8],
        arrived: Instant,
    ) -> Result<Result<Ending<'m>, Aside>, Failure> {
        if incoming
            .response()
            .and_then(|response| response.body().events())
            .is_some_and(|events| events.name() != b"message")
        {
            return Ok(Err(Aside::Nothing));
        }
        let revision = self.session.dialect.revision();
        Ok(match Message::parse(message) {
            // A server that could not read the id leaves it out, or makes one up.
            Ok(Message::Error { id, error })
                if id.and_then(|id| numeric_id(id.text())).is_none_or(|id| id == self.id) =>
            {
                Ok(Ending::Error(error))
            }
            _ if let Some(refusal) = refusal(incoming, message) => Ok(refusal),
            Ok(Message::Result { id, result }) if numeric_id(id.text()) == Some(self.id) => {
                Ok(Ending::Result(result))
            }
            Ok(Message::Result { id, .. } | Message::Error { id: Some(id), .. }) => {
                return Err(Failure::protocol(format!(
                    "the reply has the id {}, not {}",
                    id.text(),
                    self.id
                )));
            }
            Ok(Message::Error { id: None, error }) => Ok(Ending::Error(error)),
            Ok(Message::Notification { method, .. }) => {
                self.notice(&method, arrived);
                Err(Aside::Nothing)
            }
            Ok(Message::Request { method, .. }) if revision.is_modern() => {
                return Err(Failure::protocol(format!(
                    "the server sent the request {method}, which {revision} forbids"
                )));
            }
            Ok(Message::Request { .. }) => Err(Aside::Answer(message.to_vec())),
            Err(_)
                if revision == Revision::V2025_03_26
                    && let Some(batch) = split_batch(message) =>
            {
                let members = batch
                    .iter()
                    .map(|member| member.get())
                    .filter(|member| member.starts_with('{'));
                Err(Aside::Batch(members.map(Vec::from).collect()))
            }
            Err(failure) => return Err(failure),
        })
    }

    fn notice(&mut self, method: &str, arrived: Instant) {
        match method {
            "notifications/subscriptions/acknowledged" if self.trace.listens => {
                self.session.context.count(Event::SubscriptionsOpened)
            }
            _ if self.trace.listens => self.session.context.count(Event::SubscriptionNotifications),
            "notifications/progress" => {
                self.trace.first_progress_at = self.trace.first_progress_at.or(Some(arrived))
            }
            _ => {}
        }
    }

    /// Carries on with a stream that ended before its reply, where a legacy server has given an event id to resume from.
    async fn resume(
        &self,
        ended: Incoming,
        error: Option<transport::Error>,
        last: &mut Option<Resumption>,
    ) -> Result<Incoming, Fault> {
        let is_invalid = matches!(error, Some(transport::Error::Invalid(_)));
        let fault = error.map_or_else(
            || Failure::protocol("the reply ended without a response").into(),
            Fault::from,
        );
        let events = ended.response().and_then(|response| response.body().events());
        let (Some(events), Some(http), false) =
            (events, self.link.http(), is_invalid || self.session.dialect.revision().is_modern())
        else {
            return Err(fault);
        };
        if let Some(id) = events.last_id() {
            last.get_or_insert_default().header = resume_from(id);
        }
        let Some(last) = last.as_mut().filter(|last| last.count < MAX_RESUMPTIONS) else {
            return Err(fault);
        };
        (last.count, last.retry) = (last.count + 1, events.retry().or(last.retry));
        if let Incoming::Http(response) = ended {
            http.recycle(response, Instant::now());
        }
        tokio::time::sleep(last.retry.unwrap_or(DEFAULT_RETRY)).await;
        match http.fetch(&Request::bare(Verb::Get, &[self.session.headers(), &last.header])).await {
            Ok(stream) if stream.head().is_success() && stream.body().events().is_some() => {
                Ok(Incoming::Http(stream))
            }
            _ => Err(fault),
        }
    }
}

#[derive(Default)]
struct Resumption {
    header: Vec<u8>,
    retry: Option<Duration>,
    count: u32,
}

/// The ending of a reply outside 2xx, with what the server asks for or says.
#[inline]
fn refusal<'m>(incoming: &Incoming, body: &'m [u8]) -> Option<Ending<'m>> {
    let head = incoming.head().filter(|head| !head.is_success())?;
    let body = String::from_utf8_lossy(page_title(body).unwrap_or(body).trim_ascii());
    Some(Ending::Status(head.status, demand(head).map_or(body, Cow::Owned)))
}

/// A proxy's error page says all that it has to say in its title.
fn page_title(body: &[u8]) -> Option<&[u8]> {
    const OPENING: &[u8] = b"<title>";
    let rest = &body[memchr::memmem::find(body, OPENING)? + OPENING.len()..];
    Some(&rest[..memchr::memmem::find(rest, b"</title>")?])
}

/// What a refusal asks of the client.
pub(super) fn demand(head: &Head) -> Option<String> {
    match head.status {
        300..=399 => head.get("location").map(|location| format!("(a redirect to {location})")),
        401 | 403 => head
            .get("www-authenticate")
            .map(|challenge| format!("(the server asks for: {challenge})")),
        _ => None,
    }
}
