//! Calls: through all their rounds, when they fail, with progress, and when they are given up.

use serde_json::{Value, json};

use super::{FeatureCheck, Flow, Halt, not_applicable, untested};
use crate::{
    json_schema,
    mutate::{Base, Extra, Mutation},
    protocol::{
        Revision,
        rules::{Level::*, Reason},
    },
    stats::Unit,
    validate::{
        case::{Step, Twist},
        findings::{ResponseRule, Untested},
        link::Answer,
        peer::WaitPolicy,
    },
};

impl FeatureCheck<'_, '_> {
    pub(super) async fn calls(&mut self) -> Flow {
        let (profile, corpus) = (self.peer.profile, self.corpus()?);
        let (mut served, mut failures) = (0, Vec::<Untested>::new());
        for base in profile.calls() {
            let corpus_entry = corpus.calls().find(|corpus_entry| corpus_entry.base == base);
            let is_named =
                profile.tool(&base).is_some_and(|tool| profile.named.contains_key(&tool.name));
            // A tool that was slow or failed in calibration gets the whole timeout if it matters.
            let has_waited = failures.iter().any(|why| why.reason == Reason::TimedOut);
            if corpus_entry.is_none()
                && !is_named
                && (corpus.calls().next().is_some() || served > 0 || has_waited)
            {
                continue;
            }
            let round = corpus_entry.map_or(0, |corpus_entry| corpus_entry.rounds - 1);
            let last = Step { round, ..Step::doubtful(base.clone(), Vec::new()) };
            let answer = match self.send(&last, WaitPolicy::Full).await {
                Err(Halt::Untested(why)) => {
                    failures.push(why);
                    continue;
                }
                answer => answer?,
            };
            match answer.result().filter(|one| one["isError"] != true && one["content"].is_array())
            {
                Some(result) => {
                    (served, self.has_served) = (served + 1, true);
                    self.output(&base, &result)?;
                }
                None => failures.push(answer.failure("tools/call")),
            }
        }
        // Calls count as hanging only if all of them did.
        let telling =
            failures.iter().find(|why| why.reason != Reason::TimedOut).or(failures.first());
        match (served, telling) {
            (0, None) => Err(self.no_tool()),
            (0, Some(why)) if why.reason == Reason::RequestFailed => Err(untested(
                why.reason,
                "every call ended in an error; give arguments with --tool and --args",
            )),
            (0, Some(why)) => Err(why.clone().into()),
            (_, None) => Ok(format!("{} served", Unit::count(served, "tool"))),
            _ => Ok(format!(
                "{} served, and {} got an error or no answer",
                Unit::count(served, "tool"),
                failures.len()
            )),
        }
    }

    fn output(&mut self, base: &Base, result: &Value) -> Flow<()> {
        // The schemas are those of the newest revision, and an older one may wrap the same content.
        let spoken = self.peer.subject.revision;
        let is_listed = spoken == self.peer.profile.probed.survey.info.protocol
            && spoken >= Revision::V2025_06_18;
        let schema = self
            .peer
            .profile
            .tool(base)
            .and_then(|tool| tool.output_schema.as_ref())
            .filter(|_| is_listed);
        let Some(validator) = schema.and_then(|schema| json_schema::compile(schema, false).ok())
        else {
            return Ok(());
        };
        let seen = match result.get("structuredContent") {
            None => Some("no structuredContent".to_owned()),
            Some(content) => validator.validate(content).err().map(|error| {
                format!("structuredContent{}: {}", error.instance_path(), error.masked())
            }),
        };
        let name = base.params["name"].as_str().unwrap_or_default();
        self.require(
            ResponseRule::Output,
            (Must, "content"),
            &format!("what the outputSchema of {name} describes"),
            seen,
        )
    }

    pub(super) async fn failures(&mut self) -> Flow {
        let calls: Vec<_> = self.corpus()?.calls().map(|corpus_entry| &corpus_entry.base).collect();
        let first = (*calls.first().ok_or_else(|| self.no_tool())?).clone();
        let unknown = self
            .send(&Step::with(first, vec![Mutation::Tool(String::new())]), WaitPolicy::Full)
            .await?;
        let seen = (class(&unknown) == "success")
            .then(|| "a successful result for a tool that does not exist".to_owned());
        self.require(ResponseRule::Failure, (Should, "tool"), "error -32602", seen)?;
        let mut detail = format!("an unknown tool gives {}", class(&unknown));
        let profile = self.peer.profile;
        let requires = |base: &&&Base| {
            profile.tool(base).is_some_and(|tool| tool.input_schema["required"][0].is_string())
        };
        if let Some(base) = calls.iter().find(requires) {
            let bare =
                Base::new("tools/call", json!({"name": base.params["name"], "arguments": {}}));
            let step = Step { twist: Some(Twist::InvalidArguments), ..Step::plain(bare) };
            detail += &format!(
                ", a missing argument {}",
                class(&self.send(&step, WaitPolicy::Full).await?)
            );
        }
        Ok(detail)
    }

    pub(super) async fn progress(&mut self) -> Flow {
        let mut count = 0;
        for corpus_entry in self.corpus()?.calls() {
            let step = Step::doubtful(
                corpus_entry.base.clone(),
                vec![Mutation::Extra(Extra::ProgressToken)],
            );
            let answer = self.send(&step, WaitPolicy::Attentive { subscribes: false }).await?;
            let events =
                answer.notices.iter().filter(|notice| notice["method"] == "notifications/progress");
            // On a shared channel, an earlier call's progress may still be arriving.
            let (token, is_shared) = (self.peer.last_id(), !self.peer.subject.http);
            let mut last = f64::NEG_INFINITY;
            for event in events
                .map(|event| &event["params"])
                .filter(|one| !is_shared || one["progressToken"] == token)
            {
                let now = event["progress"].as_f64().unwrap_or(f64::NEG_INFINITY);
                let is_wrong = event["progressToken"] != token || now <= last;
                let seen = is_wrong.then(|| {
                    format!(
                        "progress {} for the token {}",
                        event["progress"], event["progressToken"]
                    )
                });
                self.require(
                    ResponseRule::Progress,
                    (Must, "events"),
                    &format!("the token {token}, and more progress than before"),
                    seen,
                )?;
                (last, count) = (now, count + 1);
            }
        }
        if count == 0 {
            Err(not_applicable("no tool that may be called reports progress"))
        } else {
            Ok(Unit::count(count, "event"))
        }
    }

    pub(super) async fn disconnect(&mut self) -> Flow {
        let good = self.good_base()?;
        self.peer.abandon(&Step::plain(good.clone())).await;
        let answer = self.attempt(good).await?;
        // The tool may decline to run twice, but something must be served.
        if answer.result().is_none() {
            self.result(self.corpus()?.entries[0].base.clone()).await?;
        }
        Ok(format!(
            "a request is served after one that was {}",
            if self.peer.subject.http { "disconnected" } else { "cancelled" }
        ))
    }
}

/// The error class that a load test would count this answer in.
fn class(answer: &Answer) -> &'static str {
    match (answer.result(), answer.code()) {
        _ if answer.is_tool_error() => "tool_error",
        (Some(_), _) => "success",
        (_, Some(_)) => "rpc_error",
        _ if answer.status() >= Some(300) => "http_status",
        _ => "no answer",
    }
}
