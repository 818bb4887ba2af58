//! `subscriptions/listen` streams, held beside the load.

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Client, Error, Trace, session::exchange::DEFAULT_RETRY, subscription::Subscription};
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
    ) -> Result<(), Error> {
        let params = json!({"notifications": filter});
        let give_up = Instant::now() + self.context.time_limit();
        let subscriptions: Vec<Rc<Subscription>> = (0..streams).map(|_| Rc::default()).collect();
        for group in subscriptions.chunks(OPENING_GROUP) {
            for subscription in group {
                let call = Call::of("subscriptions/listen", &params);
                let held = Rc::clone(self).hold(Rc::clone(subscription), call, until.clone());
                tokio::task::spawn_local(held);
            }
            while group.iter().any(|one| one.is_opening()) && Instant::now() < give_up {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            if let Some(why) = group.iter().find_map(|one| one.shortage()) {
                return Err(self.context.error(why));
            }
        }
        self.subscriptions.replace(subscriptions);
        Ok(())
    }

    /// Ends the account of a run's subscriptions, by counting those that were never open.
    pub fn count_unacknowledged(&self) {
        let subscriptions = self.subscriptions.take();
        for subscription in subscriptions.iter().filter(|one| !one.was_acknowledged.get()) {
            self.context.count(Event::SubscriptionsUnacknowledged);
            let why = subscription.ended.borrow().as_ref().map_or_else(
                || "the server did not answer".to_owned(),
                |error| self.context.quote(&Failure::from(error.clone())),
            );
            let message = format!(
                "A subscription was never open: {why}. A server must begin each one with \
                 notifications/subscriptions/acknowledged. If it offers none, take [listen] out of the scenario."
            );
            self.context.note("subscriptions_unacknowledged", message);
        }
    }

    async fn hold(
        self: Rc<Self>,
        subscription: Rc<Subscription>,
        mut call: Call,
        until: CancellationToken,
    ) {
        let mut trace = Trace { subscription: Some(Rc::clone(&subscription)), ..Trace::default() };
        let mut session = None;
        let listen_forever = async {
            loop {
                let ended = async {
                    let session =
                        session.insert(self.replicas[self.take_turn()].check_out().await?);
                    Box::pin(session.request(&mut call, &mut trace, |ending, _| ending.failure()))
                        .await
                };
                let why = ended.await.map_or_else(
                    |error| error,
                    |failure| {
                        failure.unwrap_or_else(|| Failure::protocol("the server ended it")).into()
                    },
                );
                if subscription.was_acknowledged.get() {
                    self.context.count(Event::SubscriptionsLost);
                    let why = self.context.quote(&Failure::from(why.clone()));
                    self.context.note(
                        "subscriptions_lost",
                        format!("A subscription did not last the run, and was opened again: {why}"),
                    );
                }
                subscription.ended.replace(Some(why));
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
