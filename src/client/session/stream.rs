//! A legacy session's GET stream. Hosts hold one, and some servers put the questions of a call on it.

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    Session,
    answer::answer_all,
    exchange::{DEFAULT_RETRY, resume_from},
};
use crate::{
    client::{Context, context::Streams},
    result::Event,
    transport::{self, Channel, Http, Link, Request, Verb, pump},
};

const OPENING_TIMEOUT: Duration = Duration::from_secs(1);

impl Session {
    /// Opens the stream, and waits a little for it: a server drops a question that it has no stream for.
    pub async fn open_stream(self: &Rc<Self>) {
        let context = &self.context;
        let Link::Http(http) = &self.link else { return };
        if !context.target.session.stream || context.streams.get() == Streams::NotOffered {
            return;
        }
        let ((channel, questions), answered) = (Channel::new(), CancellationToken::new());
        let (headers, opening) = (self.headers.clone(), answered.clone().drop_guard());
        self.keep(hold(Rc::clone(context), Rc::clone(http), headers, channel, opening));
        self.keep(answer_all(Rc::downgrade(self), questions));
        if context.streams.get() == Streams::Prompt
            && tokio::time::timeout(OPENING_TIMEOUT, answered.cancelled()).await.is_err()
        {
            context.streams.set(Streams::Silent);
        }
    }
}

/// Holds the stream for as long as the server allows. `opening` is dropped at its first answer.
async fn hold(
    context: Rc<Context>,
    http: Rc<Http>,
    headers: Vec<u8>,
    channel: Rc<Channel>,
    opening: DropGuard,
) {
    let (mut opening, mut resumption) = (Some(opening), Vec::new());
    loop {
        let fetched = http.fetch(&Request::bare(Verb::Get, &[&headers, &resumption])).await;
        opening.take();
        let mut retry = None;
        match fetched {
            Ok(refusal) if !refusal.head().is_success() || refusal.body().events().is_none() => {
                match refusal.head().status {
                    405 => context.streams.set(Streams::NotOffered),
                    status => refused(&context, format!("HTTP {status} and no event stream")),
                }
                return http.drain(refusal).await;
            }
            Ok(mut stream) => {
                context.count(Event::SessionStreamsOpened);
                if let Err(transport::Error::Invalid(why)) = pump(&mut stream, &channel).await {
                    refused(&context, why);
                }
                if let Some(events) = stream.body().events() {
                    retry = events.retry();
                    resumption = events.last_id().map_or(resumption, resume_from);
                }
                http.recycle(stream, Instant::now());
            }
            Err(transport::Error::Exhausted(why)) => context.note(
                "local_resources",
                format!("A session's GET stream could not be opened: {why}."),
            ),
            Err(error) => refused(&context, error.to_string()),
        }
        tokio::time::sleep(retry.unwrap_or(DEFAULT_RETRY).max(DEFAULT_RETRY / 10)).await;
    }
}

fn refused(context: &Context, why: String) {
    context.count(Event::SessionStreamsRefused);
    let message = format!(
        "A session's GET stream could not be opened or read ({}), so the server carried less than \
         real hosts would put on it. It must answer GET with an event stream, or with HTTP 405.",
        context.quote(&why)
    );
    context.note("stream_refused", message);
}
