//! A subscription to all that the server advertises.

use serde_json::{Map, Value, json};

use super::{FeatureCheck, Flow, not_applicable};
use crate::{
    mutate::Base,
    protocol::{meta, rules::Level::*},
    validate::{case::Step, findings::ResponseRule, link::End, peer::WaitPolicy},
};

impl FeatureCheck<'_, '_> {
    pub(super) async fn subscriptions(&mut self) -> Flow {
        let mut filter = Map::new();
        for list in ["tools", "prompts", "resources"] {
            let changes = self.peer.capabilities[list]["listChanged"] == true && self.is_modern();
            filter.extend(changes.then(|| (format!("{list}ListChanged"), json!(true))));
        }
        let mut uri = None;
        if self.peer.capabilities["resources"]["subscribe"] == true {
            uri = self.first_page("resources").await?.first().map(|first| first["uri"].clone());
            filter
                .extend(uri.clone().map(|uri| ("resourceSubscriptions".to_owned(), json!([uri]))));
        }
        if filter.is_empty() {
            return Err(not_applicable("the server advertises nothing to subscribe to"));
        }
        if self.is_modern() {
            return self.listen(filter).await;
        }
        for method in ["resources/subscribe", "resources/unsubscribe"] {
            let answer = self.attempt(Base::new(method, json!({"uri": uri}))).await?;
            answer.result().ok_or_else(|| answer.failure(method))?;
        }
        Ok("subscribed and unsubscribed".to_owned())
    }

    async fn listen(&mut self, filter: Map<String, Value>) -> Flow {
        let listen =
            Step::plain(Base::new("subscriptions/listen", json!({"notifications": filter})));
        let answer = self.send(&listen, WaitPolicy::Attentive { subscribes: true }).await?;
        // An error that has not ended the feature is a fair one, such as a missing capability.
        if answer.error().is_some() {
            return Err(answer.failure("subscriptions/listen").into());
        }
        let first = answer.notices.last().filter(|_| matches!(answer.end, End::Open));
        let seen = match first {
            None => Some(answer.to_string()),
            Some(first) if first["method"] != "notifications/subscriptions/acknowledged" => {
                Some(format!("{} first", first["method"]))
            }
            Some(first)
                if first["params"]["_meta"][meta::SUBSCRIPTION_ID] != self.peer.last_id() =>
            {
                Some("an acknowledgment without the request's id".to_owned())
            }
            Some(_) => None,
        };
        self.require(
            ResponseRule::Subscribe,
            (Must, "acknowledgment"),
            "an acknowledgment first, with the request's id",
            seen,
        )?;
        let granted = first
            .and_then(|first| first["params"]["notifications"].as_object())
            .into_iter()
            .flatten();
        let granted: Vec<_> = granted
            .filter(|(_, on)| **on == true || on.get(0).is_some())
            .map(|(name, _)| name.as_str())
            .collect();
        let unasked = granted
            .iter()
            .find(|name| !filter.contains_key(**name))
            .map(|name| format!("{name} is granted"));
        self.require(
            ResponseRule::Subscribe,
            (Should, "filter"),
            "a subset of the filter",
            unasked,
        )?;
        Ok(format!(
            "acknowledged: {}",
            if granted.is_empty() { "nothing".to_owned() } else { granted.join(", ") }
        ))
    }
}
