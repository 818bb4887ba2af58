//! Lists, resources, prompts and completion.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::{DECOY, FeatureCheck, Flow, not_applicable};
use crate::{
    mutate::Base,
    protocol::{call::MAX_PAGES, code, negotiate::strings, rules::Level::*},
    stats::Unit,
    validate::{findings::ResponseRule, link::Answer},
};

/// A list's capability, its method, the member that holds it, and the one that identifies an item.
type List = (&'static str, &'static str, &'static str, &'static str);

pub(super) const TOOLS: List = ("tools", "tools/list", "tools", "name");
const PROMPTS: List = ("prompts", "prompts/list", "prompts", "name");
const RESOURCES: List = ("resources", "resources/list", "resources", "uri");
const TEMPLATES: List =
    ("resources", "resources/templates/list", "resourceTemplates", "uriTemplate");
const MAX_ITEMS: usize = 100_000;

impl FeatureCheck<'_, '_> {
    pub(super) async fn discovery(&mut self) -> Flow {
        if self.is_modern() {
            let listed = strings(
                &self.result(Base::new("server/discover", json!({}))).await?["supportedVersions"],
            );
            let is_listed = listed.iter().any(|date| date == self.peer.subject.revision.as_str());
            let seen = (!is_listed).then(|| format!("supportedVersions is {listed:?}"));
            self.require(
                ResponseRule::Versions,
                (Must, "discover"),
                "the version that is being spoken",
                seen,
            )?;
        }
        let mut counts = Vec::new();
        for list in [TOOLS, PROMPTS, RESOURCES, TEMPLATES] {
            // A server with resources need not have templates.
            if self.offers(list.0).is_ok()
                && (list != TEMPLATES
                    || self.peer.result(&Base::new(list.1, json!({}))).await.is_some())
            {
                counts.push(format!("{} {}", self.list(list).await?.len(), list.2));
            }
        }
        Ok(counts.join(", "))
    }

    /// Every item of a list, from all its pages.
    pub(super) async fn list(&mut self, (_, method, member, key): List) -> Flow<Vec<Value>> {
        let (mut items, mut names, mut cursors) = (Vec::new(), HashSet::new(), HashSet::new());
        let (mut params, mut scope) = (json!({}), None);
        while cursors.len() < MAX_PAGES as usize && items.len() < MAX_ITEMS {
            let mut page = self.result(Base::new(method, params)).await?;
            let first = scope.get_or_insert_with(|| page["cacheScope"].clone());
            let seen = (*first != page["cacheScope"] && self.is_modern())
                .then(|| format!("{first}, then {}", page["cacheScope"]));
            self.require(
                ResponseRule::CacheHints,
                (Must, "pages"),
                "one cacheScope on every page",
                seen,
            )?;
            for item in page
                .get_mut(member)
                .and_then(Value::as_array_mut)
                .map(std::mem::take)
                .unwrap_or_default()
            {
                let is_whole =
                    item[key].is_string() && (member != "tools" || item["inputSchema"].is_object());
                let seen = (!is_whole).then(|| format!("the item {} of {method}", item[key]));
                self.require(
                    ResponseRule::Shape,
                    (Must, "item"),
                    "its name or address, and a tool's inputSchema",
                    seen,
                )?;
                let seen = (!names.insert(item[key].to_string()))
                    .then(|| format!("{} twice in {method}", item[key]));
                self.require(ResponseRule::Pages, (Should, "repeats"), "each item once", seen)?;
                items.push(item);
            }
            let Some(cursor) = page["nextCursor"].as_str() else { break };
            let seen = (!cursors.insert(cursor.to_owned()))
                .then(|| format!("a cursor of {method} comes twice"));
            self.require(ResponseRule::Pages, (Should, "repeats"), "a list that ends", seen)?;
            params = json!({"cursor": cursor});
        }
        // A server that has no pages has no use for a cursor.
        if !cursors.is_empty() {
            let answer = self.attempt(Base::new(method, json!({"cursor": DECOY}))).await?;
            let seen = (answer.code() != Some(code::INVALID_PARAMS)).then(|| answer.to_string());
            self.require(
                ResponseRule::Pages,
                (Should, "cursor"),
                "error -32602 for a cursor that was never issued",
                seen,
            )?;
        }
        Ok(items)
    }

    pub(super) async fn first_page(&mut self, capability: &str) -> Flow<Vec<Value>> {
        self.offers(capability)?;
        let page = self.result(Base::new(&format!("{capability}/list"), json!({}))).await?;
        Ok(page[capability].as_array().cloned().unwrap_or_default())
    }

    pub(super) async fn resources(&mut self) -> Flow {
        let mut read = 0;
        for resource in self.first_page("resources").await?.iter().take(3) {
            let answer =
                self.attempt(Base::new("resources/read", json!({"uri": resource["uri"]}))).await?;
            let Some(result) = answer.result() else { continue };
            let is_whole = |one: &Value| {
                one["uri"].is_string() && (one["text"].is_string() || one["blob"].is_string())
            };
            let is_whole = result["contents"].as_array().into_iter().flatten().all(is_whole);
            let seen = (!is_whole).then(|| "contents that lack them".to_owned());
            self.require(
                ResponseRule::Shape,
                (Must, "contents"),
                "a uri, and text or a blob",
                seen,
            )?;
            (read, self.has_served) = (read + 1, true);
        }
        let answer = self
            .attempt(Base::new("resources/read", json!({"uri": format!("{DECOY}://missing")})))
            .await?;
        let is_empty = answer.result().is_some_and(|result| result["contents"] == json!([]));
        let level = if self.is_modern() { Must } else { Should };
        self.require(
            ResponseRule::Resources,
            (level, "empty"),
            "an error",
            is_empty.then(|| "empty contents".to_owned()),
        )?;
        // The scheme may be refused before anything is looked up. -32002 has a rule of its own.
        let is_wrong = self.is_modern()
            && answer.code().is_some_and(|code| code != code::INVALID_PARAMS && code != -32002);
        self.require(
            ResponseRule::Resources,
            (Should, "code"),
            "error -32602",
            is_wrong.then(|| answer.to_string()),
        )?;
        tried(read, "read", &answer)
    }

    pub(super) async fn prompts(&mut self) -> Flow {
        let mut served = 0;
        for prompt in self.first_page("prompts").await?.iter().take(3) {
            let arguments = prompt["arguments"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|one| one["required"] == true);
            let arguments: Map<_, _> = arguments
                .filter_map(|one| Some((one["name"].as_str()?.to_owned(), json!("1"))))
                .collect();
            let base =
                Base::new("prompts/get", json!({"name": prompt["name"], "arguments": arguments}));
            served += u64::from(self.attempt(base).await?.result().is_some());
            self.has_served = served > 0;
        }
        let answer = self.attempt(Base::new("prompts/get", json!({"name": DECOY}))).await?;
        let seen = answer.result().map(|_| format!("{answer} for the prompt {DECOY}"));
        self.require(ResponseRule::Failure, (Should, "prompt"), "error -32602", seen)?;
        tried(served, "served", &answer)
    }

    pub(super) async fn completion(&mut self) -> Flow {
        self.offers("completions")?;
        let prompts = self.first_page("prompts").await?;
        let prompt = prompts.iter().find(|prompt| prompt["arguments"][0].is_object());
        let prompt = prompt.ok_or_else(|| not_applicable("no prompt has an argument"))?;
        let reference = json!({"type": "ref/prompt", "name": prompt["name"]});
        let argument = json!({"name": prompt["arguments"][0]["name"], "value": ""});
        let answer = self
            .attempt(Base::new(
                "completion/complete",
                json!({"ref": reference, "argument": argument}),
            ))
            .await?;
        let result = answer.result().ok_or_else(|| answer.failure("it"))?;
        let values =
            result["completion"]["values"].as_array().map(Vec::len).filter(|count| *count <= 100);
        let seen = values.is_none().then(|| "none, or more".to_owned());
        self.require(
            ResponseRule::Shape,
            (Must, "completion"),
            "completion.values, with at most 100",
            seen,
        )?;
        Ok(Unit::count(values.unwrap_or_default() as u64, "value"))
    }
}

/// Refusing what is missing does not show that resources or prompts work.
fn tried(count: u64, done: &str, missing: &Answer) -> Flow {
    let missing = format!("a missing one gets {}", missing.kind());
    match count {
        0 => Err(not_applicable(format!("the server lists none that could be {done}; {missing}"))),
        _ => Ok(format!("{count} {done}; {missing}")),
    }
}
