//! The capabilities that a workload has its client declare.

use serde_json::{Value, json};

use super::syntax::{Question, Tables};
use crate::protocol::meta;

pub fn capabilities(tables: &Tables) -> Value {
    let (client, mut all) = (&tables.client, json!({}));
    if client.elicitation != Some(false) {
        all["elicitation"]["form"] = json!({});
    }
    if tables.answer.iter().any(|answer| answer.to == Question::Url) {
        all["elicitation"]["url"] = json!({});
    }
    for (name, switch) in [("sampling", client.sampling), ("roots", client.roots)] {
        if switch != Some(false) {
            all[name] = json!({});
        }
    }
    if client.tasks {
        all["extensions"][meta::TASKS_EXTENSION] = json!({});
    }
    if client.apps {
        all["extensions"][meta::APPS_EXTENSION] = json!({"mimeTypes": [meta::APP_MIME_TYPE]});
    }
    client.extensions.iter().for_each(|(name, settings)| all["extensions"][name] = json!(settings));
    client.capabilities.iter().for_each(|(name, settings)| all[name] = json!(settings));
    all
}
