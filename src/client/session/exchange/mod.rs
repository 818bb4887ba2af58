//! One request, and every message up to its reply.

mod refusal;
mod resume;

use std::{
    future::poll_fn,
    rc::Rc,
    time::{Duration, Instant},
};

use self::refusal::refusal;
pub use self::{
    refusal::demand,
    resume::{DEFAULT_RETRY, resume_from},
};
use super::Session;
use crate::{
    client::{RequestError, Trace},
    protocol::{
        Failure, Revision,
        call::Call,
        reply::{Ending, Message, numeric_id},
        route::split_batch,
    },
    result::Event,
    transport::{self, Incoming, Link, Request},
    wire::{Head, Media},
    workload::Vars,
};

pub struct Exchange<'a> {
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
    /// Sends the call's next request, reads up to its reply, and gives that to `conclude`. `now` spares a reading of the clock.
    pub async fn run<T>(
        &mut self,
        call: &mut Call,
        mut now: Instant,
        conclude: impl FnOnce(&mut Call, Ending<'_>, Option<&Head>, &mut Vars) -> T,
    ) -> Result<T, RequestError> {
        let (mirrored, body) = call.request(&self.session.dialect, self.id);
        let headers = [
            self.session.headers(),
            if self.session.dialect.revision().is_modern() { mirrored } else { &[] },
        ];
        let mut refusals = 0;
        let mut incoming;
        loop {
            let reservation = match self.link.reserve_now(now) {
                Some(reservation) => reservation,
                None => Box::pin(self.link.reserve()).await.inspect(|_| now = Instant::now())?,
            };
            self.trace.visits.push(self.replica);
            (self.trace.sent_at, self.trace.in_flight) = (Some(now), Some(self.id));
            incoming = self.link.send(reservation, self.id, &Request::post(&headers, body));
            let mut taken = poll_fn(|context| incoming.poll_head(context, body)).await;
            if taken.is_ok() && incoming.needs_follow_up() {
                let is_last = refusals + 1 == Link::MAX_ATTEMPTS;
                taken = Box::pin(self.link.follow_up(&mut incoming, now, is_last)).await;
            }
            match taken {
                Ok(()) => break,
                Err(error) => self.take_back(error, &mut refusals)?,
            }
            drop(incoming);
            now = Instant::now();
        }
        if let Some(head) = incoming.head() {
            self.read_head(head)?;
        }
        let thought_before = self.trace.thought;
        let (mut batched, mut resumption) = (Vec::<Vec<u8>>::new(), None);
        let (conclusion, arrived) = loop {
            let from_batch = batched.pop();
            if from_batch.is_none() {
                match poll_fn(|context| incoming.poll_advance(context)).await {
                    Ok(true) => {}
                    _ if let Some(refusal) = refusal(&incoming, b"") => {
                        break (
                            conclude(call, refusal, incoming.head(), self.vars),
                            Instant::now(),
                        );
                    }
                    ended => {
                        incoming =
                            Box::pin(self.resume(incoming, ended.err(), &mut resumption)).await?;
                        continue;
                    }
                }
            }
            let (message, arrived) =
                (from_batch.as_deref().unwrap_or(incoming.message()), incoming.arrived());
            let aside = match self.read(&incoming, message, arrived)? {
                Ok(ending) => break (conclude(call, ending, incoming.head(), self.vars), arrived),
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
        self.finish(incoming, arrived - now, arrived, thought_before);
        Ok(conclusion)
    }

    /// Uncounts a request that the server cannot have acted on, so that it goes again. Any other error stands.
    #[cold]
    fn take_back(
        &mut self,
        error: transport::Error,
        refusals: &mut u32,
    ) -> Result<(), transport::Error> {
        match error {
            transport::Error::Unsent => *refusals += 1,
            transport::Error::Displaced => {}
            _ => return Err(error),
        }
        self.trace.visits.pop();
        self.trace.in_flight = None;
        if *refusals == Link::MAX_ATTEMPTS {
            return Err(transport::Error::Unreachable(error.to_string()));
        }
        Ok(())
    }

    /// Notes the times of a reply, and frees its connection.
    #[inline]
    fn finish(
        &mut self,
        incoming: Incoming,
        took: Duration,
        arrived: Instant,
        thought_before: Duration,
    ) {
        let trace = &mut *self.trace;
        (trace.in_flight, trace.answered_at) = (None, Some(arrived));
        trace.rounds.push(took.saturating_sub(trace.thought - thought_before));
        if let (Incoming::Http(response), Some(http)) = (incoming, self.link.http()) {
            if let Some((began, _)) = response.read_between().filter(|&(began, _)| began != arrived)
            {
                trace.longest_gap = trace.longest_gap.max(arrived - began);
            }
            trace.trailing =
                http.recycle(response, arrived).map(|response| (Rc::clone(http), response));
        }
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
                self.notice(&method, arrived)?;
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
                    .map(|member| member.text())
                    .filter(|member| member.starts_with('{'));
                Err(Aside::Batch(members.map(Vec::from).collect()))
            }
            Err(failure) => return Err(failure),
        })
    }

    fn notice(&mut self, method: &str, arrived: Instant) -> Result<(), Failure> {
        match (method, &self.trace.subscription) {
            ("notifications/subscriptions/acknowledged", Some(subscription)) => {
                subscription.was_acknowledged.set(true);
                self.session.context.count(Event::SubscriptionsOpened)
            }
            // On stdio there is no stream to close, so this may be all that says it is over.
            ("notifications/cancelled", Some(_)) => {
                return Err(Failure::protocol("the server ended it with notifications/cancelled"));
            }
            (_, Some(_)) => self.session.context.count(Event::SubscriptionNotifications),
            ("notifications/progress", None) => {
                self.trace.first_progress_at = self.trace.first_progress_at.or(Some(arrived))
            }
            _ => {}
        }
        Ok(())
    }
}
