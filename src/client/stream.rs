//! A legacy session's GET stream, on which some servers put the questions of a call.

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Context, exchange::DEFAULT_RETRY};
use crate::transport::{Channel, Http, Request, Verb, pump};

const OPENING_PATIENCE: Duration = Duration::from_secs(1);

/// What the server has done about GET so far.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Streams {
    #[default]
    Prompt,
    /// It sends no head until it has an event.
    Silent,
    Refused,
}

/// Holds the stream for as long as the server allows. `opening` is dropped at its first answer.
pub(super) async fn hold(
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
        if let Ok(mut stream) = fetched {
            if !stream.head().is_success() || stream.body().events().is_none() {
                if stream.head().status == 405 {
                    context.streams.set(Streams::Refused);
                }
                return http.drain(stream).await;
            }
            let _ = pump(&mut stream, &channel).await;
            if let Some(events) = stream.body().events() {
                retry = events.retry();
                resumption = events.last_id().map_or(resumption, resume_from);
            }
            http.recycle(stream, Instant::now());
        }
        tokio::time::sleep(retry.unwrap_or(DEFAULT_RETRY).max(DEFAULT_RETRY / 10)).await;
    }
}

/// Waits for a stream to be `opened`: a server drops a question that it has no stream for.
pub(super) async fn await_opening(context: &Context, opened: &CancellationToken) {
    if context.streams.get() == Streams::Prompt
        && tokio::time::timeout(OPENING_PATIENCE, opened.cancelled()).await.is_err()
    {
        context.streams.set(Streams::Silent);
    }
}

/// The header line that asks for the events after this one.
pub(super) fn resume_from(id: &[u8]) -> Vec<u8> {
    [b"Last-Event-ID: ", id, b"\r\n"].concat()
}
