//! A call that has become a task: polled to its result, and updated with answers.

use std::{collections::HashSet, time::Duration};

use serde::Deserialize;
use serde_json::json;

use super::{Answerer, Call, Next, echo, input::Questions};
use crate::protocol::{
    ErrorClass, Failure, Raw,
    reply::{Ending, ResultFields, RpcError},
};

/// For a task that suggests no interval.
const DEFAULT_POLL_INTERVAL: Duration = Duration::from_millis(500);
const POLL_INTERVAL_MS: (f64, f64) = (1.0, 3_600_000.0);

#[derive(Debug)]
pub struct Task {
    pub id: String,
    interval: Duration,
    answered: HashSet<String>,
}

impl Call {
    pub(super) fn accept_task<'a>(
        &mut self,
        handle: &ResultFields<'_>,
    ) -> Result<Next<'a>, Failure> {
        let state = handle.read::<TaskState>()?;
        let interval = state.interval().unwrap_or(DEFAULT_POLL_INTERVAL);
        self.become_request("tasks/get", &json!({"taskId": echo("taskId", &state.task_id)?}));
        self.task = Some(Box::new(Task { id: state.task_id, interval, answered: HashSet::new() }));
        Ok(Next::Wait(if state.status == TaskStatus::Working { interval } else { Duration::ZERO }))
    }

    pub(super) fn follow_task<'a>(
        &mut self,
        reply: &ResultFields<'a>,
        answerer: impl Answerer,
    ) -> Result<Next<'a>, Failure> {
        let task = self.task.as_mut().expect("only a task is followed");
        let params = json!({"taskId": task.id});
        if self.method == "tasks/update" {
            let interval = task.interval;
            self.become_request("tasks/get", &params);
            return Ok(Next::Wait(interval));
        }
        let state = reply.read::<TaskState>()?;
        task.interval = state.interval().unwrap_or(task.interval);
        let [result, error] = Raw::pick(reply.json(), ["result", "error"]).unwrap_or_default();
        match (state.status, result, error, reply.input_requests) {
            _ if state.task_id != task.id => {
                Err(Failure::protocol("tasks/get described another task"))
            }
            (TaskStatus::Working, ..) => Ok(Next::Wait(task.interval)),
            (TaskStatus::Completed, Some(result), ..) => {
                Ok(Next::Done(Ending::Result(ResultFields::parse(result.text())?)))
            }
            (TaskStatus::Failed, _, Some(error), _) => {
                Ok(Next::Done(Ending::Error(RpcError::read(error)?)))
            }
            (TaskStatus::Cancelled, ..) => {
                Err(Failure::new(ErrorClass::ToolError, "the server cancelled the task"))
            }
            (TaskStatus::InputRequired, .., Some(questions)) => {
                // An update is eventually consistent, so a poll may repeat a question that has its answer.
                let mut questions = Questions::read(questions)?;
                questions.0.retain(|(key, _)| task.answered.insert(key.text().to_owned()));
                if questions.0.is_empty() {
                    return Ok(Next::Wait(task.interval));
                }
                self.become_request("tasks/update", &params);
                self.answer(Some(questions), answerer).map(Next::Think)
            }
            _ => Err(Failure::protocol(format!(
                "the task lacks what its status requires: {}",
                reply.json()
            ))),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TaskState {
    task_id: String,
    status: TaskStatus,
    poll_interval_ms: Option<f64>,
}

impl TaskState {
    fn interval(&self) -> Option<Duration> {
        self.poll_interval_ms.map(|ms| {
            Duration::from_secs_f64(ms.clamp(POLL_INTERVAL_MS.0, POLL_INTERVAL_MS.1) / 1000.0)
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum TaskStatus {
    Working,
    InputRequired,
    Completed,
    Failed,
    Cancelled,
}
