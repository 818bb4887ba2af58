//! What a message gets in return, in a form that every transport can carry.

use futures_util::future::{LocalBoxFuture, join_all};
use tokio::sync::mpsc;

use super::message::Message;

/// Where the messages that precede a response go. It is bounded, so a slow reader slows the work.
pub type Outbox = mpsc::Sender<Message>;

pub enum Reply {
    /// To a notification or a response.
    Nothing,
    Now(Message),
    Later(Work),
}

/// A response that takes time. Dropping it cancels it.
pub struct Work {
    /// Whether other messages may precede the response.
    pub streams: bool,
    start: Box<dyn FnOnce(Outbox) -> LocalBoxFuture<'static, Option<Message>>>,
}

impl Work {
    pub fn new(streams: bool, work: impl AsyncFnOnce(Outbox) -> Option<Message> + 'static) -> Self {
        Self { streams, start: Box::new(|outbox| Box::pin(async { work(outbox).await })) }
    }

    /// The response, or `None` if the request was cancelled.
    pub async fn run(self, outbox: Outbox) -> Option<Message> {
        (self.start)(outbox).await
    }

    /// Runs in the background until the response is in `outbox`, or nobody reads that any more.
    pub fn spawn(self, outbox: Outbox) {
        tokio::task::spawn_local(async move {
            let response = tokio::select! {
                biased;
                response = self.run(outbox.clone()) => response,
                () = outbox.closed() => None,
            };
            if let Some(response) = response {
                outbox.send(response).await.ok();
            }
        });
    }
}

impl Reply {
    /// The replies to a batch's members as one.
    pub fn batch(replies: impl Iterator<Item = Self>) -> Self {
        let (mut ready, mut pending) = (Vec::new(), Vec::new());
        for reply in replies {
            match reply {
                Self::Nothing => {}
                Self::Now(response) => ready.push(response),
                Self::Later(work) => pending.push(work),
            }
        }
        if pending.is_empty() {
            return Message::batch(ready.into_iter()).map_or(Self::Nothing, Self::Now);
        }
        Self::Later(Work::new(pending.iter().any(|work| work.streams), async |outbox| {
            let late = join_all(pending.into_iter().map(|work| work.run(outbox.clone()))).await;
            Message::batch(ready.into_iter().chain(late.into_iter().flatten()))
        }))
    }
}
