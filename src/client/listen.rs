//! `subscriptions/listen` streams, held beside the load.

use std::{rc::Rc, time::Instant};

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Client, Trace, exchange::DEFAULT_RETRY};
use crate::{
    protocol::{Failure, call::Call},
    result::Event,
};

/// Streams open in groups, so that they do not overflow the server's accept queue.
const OPENING_GROUP: usize = 100;

impl Client {
    /// Opens `streams` subscriptions, each of which is held, and opened again when lost, until `until`.
    pub async fn listen(
        self: &Rc<Self>,
        streams: usize,
        filter: &serde_json::Value,
        until: &CancellationToken,
    ) {
        let params = json!({"notifications": filter});
        let settled = || {
            let events = &self.context.journal.borrow().events;
            [Event::SubscriptionsOpened, Event::SubscriptionsLost]
                .iter()
                .filter_map(|event| events.get(event))
                .sum::<u64>()
        };
        let (before, give_up) = (settled(), Instant::now() + self.context.patience());
        for opened in 1..=streams {
            tokio::task::spawn_local(Rc::clone(self).hold(
                opened % self.replicas.len(),
                Call::of("subscriptions/listen", &params),
                until.clone(),
            ));
            while (opened % OPENING_GROUP == 0 || opened == streams)
                && settled() < before + opened as u64
                && Instant::now() < give_up
            {
                tokio::time::sleep(std::time::Duration::from_millis(1)).await;
            }
        }
    }

    async fn hold(self: Rc<Self>, replica: usize, mut call: Call, until: CancellationToken) {
        let mut trace = Trace { listens: true, ..Trace::default() };
        let mut session = None;
        let listen_forever = async {
            loop {
                let ended = async {
                    let session = session.insert(self.replicas[replica].check_out().await?);
                    Box::pin(session.request(&mut call, &mut trace, |ending, _| ending.failure()))
                        .await
                };
                let why = ended.await.unwrap_or_else(|fault| Some(Failure::from(fault)));
                let why = why.map_or_else(
                    || "the server ended it".to_owned(),
                    |failure| self.context.quote(&failure),
                );
                self.context.count(Event::SubscriptionsLost);
                self.context.note(
                    "subscriptions_lost",
                    format!("A subscription did not last the run, and was opened again: {why}"),
                );
                trace.restart();
                tokio::time::sleep(DEFAULT_RETRY).await;
            }
        };
        until.run_until_cancelled::<_>(listen_forever).await;
        if let (Some(session), Some(id)) = (session, trace.in_flight) {
            self.cancel(session, id, "the run has ended");
        }
    }
}
