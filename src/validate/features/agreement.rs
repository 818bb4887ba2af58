//! Whether every replica offers the same versions, capabilities and tools.

use serde_json::{Value, json};

use super::{FeatureCheck, Flow, catalogue::TOOLS, unsendable};
use crate::{
    mutate::{Base, Form, Mutation},
    protocol::{negotiate::strings, rules::Level::*},
    validate::{case::Step, findings::ResponseRule, peer::WaitPolicy},
};

const SAME_BUILD: &str = "They probably run different builds or settings: finish the rollout, or \
    give all the same configuration.";

impl FeatureCheck<'_, '_> {
    pub(super) async fn agreement(&mut self) -> Flow {
        let mut first = None;
        for endpoint in self.endpoints() {
            if self.peer.subject.session.is_some() {
                self.peer.part().await;
                self.peer.move_to(&endpoint);
                self.peer.greet().await.map_err(|answer| answer.failure("initialize"))?;
            }
            self.peer.move_to(&endpoint);
            let (replica, offer) = self.offer().await?;
            let (first_replica, first_offer) =
                first.get_or_insert_with(|| (replica.clone(), offer.clone()));
            self.spread.cross(first_replica, &replica);
            let mut differs = ["versions", "capabilities", "tools"]
                .into_iter()
                .find(|part| first_offer[part] != offer[part]);
            let listed = |offer: &Value| {
                Vec::from_iter(
                    offer["tools"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .map(|tool| tool["name"].clone()),
                )
            };
            // A description may change over time, and a legacy session may be offered its own.
            let are_apart = first_replica.is_some() && *first_replica != replica;
            if differs == Some("tools")
                && listed(first_offer) == listed(&offer)
                && (!are_apart || self.offer().await?.1 != offer)
            {
                differs = None;
            }
            // A list must not vary by connection, but it may change at any time, as in a rollout.
            let level = if are_apart || self.is_modern() { Should } else { Note };
            let names =
                [&*first_replica, &replica].map(|name| name.as_deref().unwrap_or("a connection"));
            let seen = differs
                .map(|part| format!("the {part} differ between {} and {}", names[0], names[1]));
            self.diagnose(
                ResponseRule::Agreement,
                (level, differs.unwrap_or_default()),
                "the same from each",
                seen,
                SAME_BUILD,
            )?;
        }
        Ok(String::new())
    }

    /// Who answered, and its versions, capabilities and tools.
    async fn offer(&mut self) -> Flow<(Option<String>, Value)> {
        let handshake = Form::Handshake {
            asks: self.peer.subject.revision.to_string(),
            headers: false,
            meta: false,
        };
        let hello = match self.is_modern() {
            true => Step::plain(Base::new("server/discover", json!({}))),
            false => Step::with(Base::new("ping", json!({})), vec![Mutation::Form(handshake)]),
        };
        // A replica of another era refuses this, which is a difference like any other.
        let judged = self.peer.ask(&hello, WaitPolicy::Full).await.ok_or_else(unsendable)?;
        if judged.obstacle().is_some() || judged.answer.status().is_none_or(|status| status >= 500)
        {
            return Err(judged.failure("a request to a replica").into());
        }
        let (replica, hello) =
            (self.replica(&judged.answer), judged.answer.result().unwrap_or_default());
        let mut versions = strings(&hello["supportedVersions"]);
        versions.extend(hello["protocolVersion"].as_str().map(str::to_owned));
        versions.sort();
        let mut tools = Vec::new();
        if hello["capabilities"]["tools"].is_object() {
            tools = self.list(TOOLS).await?;
            tools.sort_by_key(|tool| tool["name"].to_string());
        }
        Ok((
            replica,
            json!({"versions": versions, "capabilities": hello["capabilities"], "tools": tools}),
        ))
    }
}
