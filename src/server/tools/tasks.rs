//! The tasks extension. A task is a call and a time: nothing runs between two polls.

use std::time::{Duration, Instant, SystemTime};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    logic::{Call, Step},
    question::{self, Answers},
};
use crate::{
    protocol::Revision,
    server::{abilities::Abilities, counters::Counters, message::RpcError, store::Store},
};

const MAX_TASKS: usize = 100_000;
const LIFETIME: Duration = Duration::from_secs(600);
const POLL_INTERVAL_MS: u64 = 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Params {
    task_id: String,
    #[serde(default)]
    input_responses: Map<String, Value>,
}

pub struct Tasks {
    store: Store<Task>,
    counters: Counters,
}

struct Task {
    call: Call,
    client: Abilities,
    answers: Answers,
    created: Instant,
    created_at: SystemTime,
    /// When the client last changed the task.
    touched: Instant,
    working_until: Instant,
    cancelled: bool,
    counted: bool,
}

impl Tasks {
    pub fn new(counters: Counters) -> Self {
        Self { store: Store::new(MAX_TASKS), counters }
    }

    pub fn create(&mut self, call: Call, client: Abilities, now: Instant) -> Value {
        let task = Task {
            working_until: now + call.effort(),
            call,
            client,
            answers: Answers::new(),
            created: now,
            created_at: SystemTime::now(),
            touched: now,
            cancelled: false,
            counted: false,
        };
        let mut handle = task.describe("working", now);
        handle["taskId"] = self.store.insert(task).into();
        handle
    }

    pub fn get(&mut self, params: Params, now: Instant) -> Result<Value, RpcError> {
        let task = find(&mut self.store, &params.task_id, now)?;
        let mut state = match task.step(now) {
            None => {
                task.describe(if task.cancelled { "cancelled" } else { "working" }, task.touched)
            }
            Some(Step::Ask(questions)) => task.settled(
                "input_required",
                "inputRequests",
                question::input_requests(&questions),
            ),
            Some(Step::Done(outcome)) => {
                if !std::mem::replace(&mut task.counted, true) {
                    outcome.count(&mut self.counters.get());
                }
                match outcome.result(Revision::LATEST) {
                    Ok(result) => {
                        let mut state = task.settled("completed", "result", json!(result));
                        state["result"]["resultType"] = "complete".into();
                        state
                    }
                    Err(error) => {
                        let mut state = task.settled("failed", "error", json!(error));
                        state["statusMessage"] = error.message.as_str().into();
                        state
                    }
                }
            }
        };
        state["taskId"] = params.task_id.into();
        Ok(state)
    }

    pub fn update(&mut self, params: Params, now: Instant) -> Result<Value, RpcError> {
        let task = find(&mut self.store, &params.task_id, now)?;
        if let Some(Step::Ask(questions)) = task.step(now) {
            question::absorb(&questions, &params.input_responses, &mut task.answers)?;
            if questions.iter().all(|question| task.answers.contains_key(question.key)) {
                (task.touched, task.working_until) = (now, now + task.call.effort());
            }
        }
        Ok(json!({}))
    }

    pub fn cancel(&mut self, params: Params, now: Instant) -> Result<Value, RpcError> {
        let task = find(&mut self.store, &params.task_id, now)?;
        if !task.cancelled && !matches!(task.step(now), Some(Step::Done(_))) {
            (task.cancelled, task.touched) = (true, now);
            self.counters.get().cancelled += 1;
        }
        Ok(json!({}))
    }
}

fn find<'a>(store: &'a mut Store<Task>, id: &str, now: Instant) -> Result<&'a mut Task, RpcError> {
    (store.get(id).filter(|task| now < task.created + LIFETIME))
        .ok_or_else(|| RpcError::invalid_params("unknown or expired task"))
}

impl Task {
    /// `None` while it works, and once it is cancelled.
    fn step(&self, now: Instant) -> Option<Step> {
        (!self.cancelled && now >= self.working_until)
            .then(|| self.call.step(self.client, &self.answers))
    }

    fn settled(&self, status: &str, member: &str, value: Value) -> Value {
        let mut state = self.describe(status, self.working_until);
        state[member] = value;
        state
    }

    fn describe(&self, status: &str, updated: Instant) -> Value {
        let timestamp = |at: Instant| {
            humantime::format_rfc3339_millis(self.created_at + (at - self.created)).to_string()
        };
        json!({
            "status": status,
            "createdAt": timestamp(self.created),
            "lastUpdatedAt": timestamp(updated),
            "ttlMs": LIFETIME.as_millis(),
            "pollIntervalMs": POLL_INTERVAL_MS,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_works_for_its_time_is_counted_once_and_expires() {
        let (counters, start) = (Counters::default(), Instant::now());
        let mut tasks = Tasks::new(counters.clone());
        let job = Call::parse("job", r#"{"ms": 100}"#).unwrap();
        let handle = tasks.create(job, Abilities::default(), start);
        let mut status = |ms| {
            let params = Params::deserialize(&handle).unwrap();
            tasks
                .get(params, start + Duration::from_millis(ms))
                .map(|state| state["status"].clone())
        };
        assert_eq!(status(99).unwrap(), "working");
        assert_eq!(status(100).unwrap(), "completed");
        assert_eq!(status(599_999).unwrap(), "completed");
        assert!(status(600_000).is_err());
        assert_eq!(counters.get().ok, 1);
    }
}
