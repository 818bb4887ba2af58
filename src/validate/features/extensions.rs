//! The tasks extension and MCP Apps, for clients that declare them and for those that do not.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{DECOY, FeatureCheck, Flow, advertised, catalogue::TOOLS, not_applicable, untested};
use crate::{
    mutate::{Base, Declared, Mutation},
    protocol::{
        code,
        meta::{self, APP_MIME_TYPE},
        rules::{Level::*, Reason},
    },
    validate::{
        case::Step,
        findings::ResponseRule,
        link::Answer,
        peer::{WaitPolicy, responses},
    },
};

/// A task that outlasts this is cancelled.
const TASK_TIMEOUT: Duration = Duration::from_secs(3);
/// How many pages of tools are searched for one that has an app.
const MAX_APP_PAGES: usize = 100;

impl FeatureCheck<'_, '_> {
    pub(super) async fn tasks(&mut self) -> Flow {
        advertised(meta::TASKS_EXTENSION, &self.peer.capabilities["extensions"])?;
        let answer = self.attempt(Base::new("tasks/get", json!({"taskId": DECOY}))).await?;
        let seen = (answer.code() != Some(code::INVALID_PARAMS)).then(|| answer.to_string());
        self.require(
            ResponseRule::Tasks,
            (Must, "unknown"),
            "error -32602 for a task that does not exist",
            seen,
        )?;
        let declared = Mutation::Extension { id: meta::TASKS_EXTENSION.to_owned(), valid: true };
        for corpus_entry in self.corpus()?.calls() {
            let start = Step::doubtful(corpus_entry.base.clone(), vec![declared.clone()]);
            let Some(task) = self.start_task(&start).await? else { continue };
            let status = self.follow(&task).await?;
            let undeclared = Step::doubtful(
                Base::new("tasks/get", task),
                vec![Mutation::Capabilities(Declared::Nothing)],
            );
            let answer = self.send(&undeclared, WaitPolicy::Full).await?;
            // A finished task may have expired since, and either error is then right.
            let is_refused = matches!(
                answer.code(),
                Some(code::MISSING_CLIENT_CAPABILITY | code::INVALID_PARAMS)
            );
            self.require(
                ResponseRule::Extensions,
                (Must, "tasks-get"),
                "error -32021 for tasks/get",
                (!is_refused).then(|| answer.to_string()),
            )?;
            if let Some(second) = self.start_task(&start).await? {
                self.attempt(Base::new("tasks/cancel", second)).await?;
            }
            return Ok(format!("a task was polled until it was {status}, and another cancelled"));
        }
        Err(untested(Reason::NoToolAllowed, "no tool that may be called starts a task"))
    }

    /// The params that name the task, if the call starts one.
    async fn start_task(&mut self, start: &Step) -> Flow<Option<Value>> {
        let result = self.send(start, WaitPolicy::Full).await?.result();
        let Some(handle) = result.filter(|result| result["resultType"] == "task") else {
            return Ok(None);
        };
        let seen = (!handle["taskId"].is_string()).then(|| "a task without one".to_owned());
        self.require(ResponseRule::Tasks, (Must, "handle"), "a taskId", seen)?;
        Ok(Some(json!({"taskId": handle["taskId"]})))
    }

    async fn follow(&mut self, task: &Value) -> Flow {
        let give_up = Instant::now() + TASK_TIMEOUT;
        loop {
            let answer = self.attempt(Base::new("tasks/get", task.clone())).await?;
            // A balancer that does not route by `Mcp-Name` loses tasks through no fault of the server's.
            let lost =
                answer.code().map(|_| format!("{answer}; behind a balancer, route by Mcp-Name"));
            self.require(
                ResponseRule::Tasks,
                (Should, "lost"),
                "the task that was just started",
                lost,
            )?;
            let state = answer.result().ok_or_else(|| answer.failure("tasks/get"))?;
            let status = state["status"].as_str().unwrap_or_default();
            let is_whole = match status {
                "working" | "cancelled" => true,
                "input_required" => state["inputRequests"].is_object(),
                "completed" => state["result"].is_object(),
                "failed" => state["error"].is_object(),
                _ => false,
            };
            let seen = (!is_whole)
                .then(|| format!("a task with the status {} and without it", state["status"]));
            self.require(
                ResponseRule::Tasks,
                (Must, "state"),
                "the member that a task's status calls for",
                seen,
            )?;
            if !matches!(status, "working" | "input_required") {
                return Ok(status.to_owned());
            }
            if let Some(answers) = responses(&state) {
                self.attempt(Base::new(
                    "tasks/update",
                    json!({"taskId": task["taskId"], "inputResponses": answers}),
                ))
                .await?;
            }
            let pause = Duration::from_millis(
                state["pollIntervalMs"].as_u64().unwrap_or(100).clamp(10, 3_600_000),
            );
            if Instant::now() + pause > give_up {
                self.attempt(Base::new("tasks/cancel", task.clone())).await?;
                return Ok("given up".to_owned());
            }
            tokio::time::sleep(pause).await;
        }
    }

    pub(super) async fn apps(&mut self) -> Flow {
        self.offers("tools")?;
        let seen =
            page_of(&self.list(TOOLS).await?).map(|uri| format!("a tool names the page {uri}"));
        self.require(ResponseRule::Extensions, (Should, "apps"), "tools without _meta.ui", seen)?;
        advertised(meta::APPS_EXTENSION, &self.peer.capabilities["extensions"])?;
        if !self.is_modern() {
            return Err(not_applicable("pages are asked for only in 2026-07-28"));
        }
        let (mut params, mut page) = (json!({}), None);
        for _ in 0..MAX_APP_PAGES {
            let listing =
                self.as_host(Base::new("tools/list", params)).await?.result().unwrap_or_default();
            page = listing["tools"].as_array().and_then(|tools| page_of(tools));
            params = json!({"cursor": listing["nextCursor"]});
            if page.is_some() || !params["cursor"].is_string() {
                break;
            }
        }
        let uri = page.ok_or_else(|| not_applicable("no tool names a page"))?;
        let answer = self.as_host(Base::new("resources/read", json!({"uri": uri}))).await?;
        let is_page = answer
            .result()
            .is_some_and(|result| result["contents"][0]["mimeType"] == APP_MIME_TYPE);
        self.require(
            ResponseRule::Shape,
            (Should, "app"),
            &format!("a resource of the type {APP_MIME_TYPE}"),
            (!is_page).then(|| answer.to_string()),
        )?;
        Ok("a page is served, and named only to a client that declares it".to_owned())
    }

    async fn as_host(&mut self, base: Base) -> Flow<Answer> {
        let capabilities =
            json!({"extensions": {meta::APPS_EXTENSION: {"mimeTypes": [APP_MIME_TYPE]}}});
        let declared = Mutation::Capabilities(Declared::Exactly(capabilities.to_string()));
        self.send(&Step::doubtful(base, vec![declared]), WaitPolicy::Full).await
    }
}

fn page_of(tools: &[Value]) -> Option<String> {
    tools.iter().find_map(|tool| Some(tool["_meta"]["ui"]["resourceUri"].as_str()?.to_owned()))
}
