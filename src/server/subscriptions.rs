//! Change notifications. The lists never change; the clock resource does, every second.

use std::{
    rc::Rc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::{
    message::{Message, RpcError},
    peer::Peer,
    reply::Work,
    resources::{self, CLOCK_URI},
};
use crate::protocol::{Revision, meta};

const UPDATED: &str = "notifications/resources/updated";

#[derive(Deserialize)]
pub struct Params {
    notifications: Filter,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Filter {
    #[serde(default)]
    resource_subscriptions: Vec<String>,
}

/// Serves `subscriptions/listen` until the client ends it.
pub fn listen(id: &str, params: Params) -> Work {
    let mut uris = params.notifications.resource_subscriptions;
    uris.retain(|uri| resources::contents(uri).is_some());
    uris.sort_unstable();
    uris.dedup();
    let wants_clock = uris.iter().any(|uri| uri == CLOCK_URI);
    let honoured = if uris.is_empty() { json!({}) } else { json!({"resourceSubscriptions": uris}) };
    let acknowledgement =
        tagged(id, "notifications/subscriptions/acknowledged", "notifications", &honoured);
    let id = id.to_owned();
    Work::new(true, async move |outbox| {
        outbox.send(acknowledgement).await.ok()?;
        if !wants_clock {
            return std::future::pending().await;
        }
        loop {
            clock_change().await;
            outbox.send(tagged(&id, UPDATED, "uri", &CLOCK_URI.into())).await.ok()?;
        }
    })
}

/// Serves the legacy `resources/subscribe`.
pub fn subscribe(peer: &Rc<Peer>, uri: &str, revision: Revision) -> Result<Value, RpcError> {
    resources::read(uri, revision)?;
    if uri == CLOCK_URI {
        let listener = Rc::downgrade(peer);
        let mut reporter = JoinSet::new();
        reporter.spawn_local(async move {
            loop {
                clock_change().await;
                let Some(peer) = listener.upgrade() else { break };
                peer.notify(Message::notification(UPDATED, json!({"uri": CLOCK_URI})));
            }
        });
        peer.clock_reporter.set(Some(reporter));
    }
    Ok(json!({}))
}

pub fn unsubscribe(peer: &Peer, uri: &str) -> Value {
    if uri == CLOCK_URI {
        peer.clock_reporter.take();
    }
    json!({})
}

async fn clock_change() {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    tokio::time::sleep(Duration::from_secs(now.as_secs() + 1) - now).await;
}

fn tagged(id: &str, method: &str, member: &str, value: &Value) -> Message {
    let key = meta::SUBSCRIPTION_ID;
    Message::notification(
        method,
        format_args!(r#"{{"_meta":{{"{key}":{id}}},"{member}":{value}}}"#),
    )
}
