//! One call as a state machine: its `input_required` rounds, its pages and its task polls.

use std::{collections::HashSet, fmt, time::Duration};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::{Value, json, value::RawValue};

use super::{
    Dialect, Failure, Raw,
    dialect::{members, push_members, standard_headers},
    reply::{Ending, Outcome, ResultType, RpcError, Text},
};

/// The most times that one call answers a server's questions.
pub const MAX_INPUT_ROUNDS: u32 = 32;
/// The most questions in one round.
pub const MAX_QUESTIONS: usize = 64;
/// The most that a state, cursor, task id or question's key may hold: every call in flight keeps copies.
const MAX_ECHO_BYTES: usize = 1 << 20;
pub const MAX_PAGES: u32 = 10_000;
/// For a task that suggests no interval.
const DEFAULT_POLL_INTERVAL: Duration = Duration::from_millis(500);
const POLL_INTERVAL_MS: (f64, f64) = (1.0, 3_600_000.0);

/// Appends the result for a question's method and params, and returns the think time.
pub trait Answerer:
    FnMut(&str, Option<&RawValue>, &mut Vec<u8>) -> Result<Duration, Failure>
{
}
impl<F: FnMut(&str, Option<&RawValue>, &mut Vec<u8>) -> Result<Duration, Failure>> Answerer for F {}

/// The buffers are reused from call to call, so a plain one allocates nothing.
#[derive(Debug, Default)]
pub struct Call {
    method: String,
    params: Vec<u8>,
    headers: Vec<u8>,
    /// What this round adds to `params`: answers and state, or a cursor.
    addition: Vec<u8>,
    options: CallOptions,
    input_rounds: u32,
    pages: u32,
    echoes_state: bool,
    task: Option<Box<Task>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CallOptions {
    /// Follow `nextCursor` to the last page.
    pub paginate: bool,
    pub progress: bool,
    /// The client declared the tasks extension.
    pub tasks: bool,
}

#[derive(Debug)]
struct Task {
    id: String,
    interval: Duration,
    answered: HashSet<String>,
}

/// What follows a reply.
#[derive(Debug)]
pub enum Next<'a> {
    Done(Ending<'a>),
    /// Send the next round after this think time, which is not the server's.
    Think(Duration),
    /// Send the next round after this wait, which the server asked for.
    Wait(Duration),
}

impl Call {
    /// Begins a call, and returns the buffers for the members of its params and for its header lines.
    #[inline]
    pub fn begin(&mut self, method: &str, options: CallOptions) -> (&mut Vec<u8>, &mut Vec<u8>) {
        method.clone_into(&mut self.method);
        self.params.clear();
        self.headers.clear();
        self.addition.clear();
        (self.options, self.input_rounds, self.pages, self.echoes_state, self.task) =
            (options, 0, 0, false, None);
        (&mut self.params, &mut self.headers)
    }

    /// A call whose params are known as a value.
    pub fn of(method: &str, params: &Value) -> Self {
        let mut call = Self::default();
        call.become_request(method, params);
        call
    }

    fn become_request(&mut self, method: &str, params: &Value) {
        method.clone_into(&mut self.method);
        self.params = members(params).into_bytes();
        self.headers = standard_headers(method, params).into_bytes();
        self.addition.clear();
        (self.options.progress, self.echoes_state) = (false, false);
    }

    /// Appends this round's request.
    #[inline]
    pub fn write(&self, dialect: &Dialect, id: u64, out: &mut Vec<u8>) {
        dialect.write_request(
            id,
            &self.method,
            [&self.params, &self.addition],
            self.options.progress,
            out,
        );
    }

    /// The header lines that mirror this round's request.
    pub fn headers(&self) -> &[u8] {
        &self.headers
    }

    pub fn echoes_state(&self) -> bool {
        self.echoes_state
    }

    /// The task that this call has become.
    pub fn task_id(&self) -> Option<&str> {
        self.task.as_ref().map(|task| task.id.as_str())
    }

    /// Takes the reply to this round, and prepares the next.
    #[inline]
    pub fn advance<'a>(
        &mut self,
        ending: Ending<'a>,
        answerer: impl Answerer,
    ) -> Result<Next<'a>, Failure> {
        let Ending::Result(result) = ending else { return Ok(Next::Done(ending)) };
        match result.result_type.unwrap_or(ResultType::Complete) {
            ResultType::Complete if self.task.is_some() => self.follow_task(&result, answerer),
            ResultType::Complete
                if result.content.is_none()
                    && result.is_error != Some(true)
                    && self.method == "tools/call" =>
            {
                Err(Failure::protocol(format!("a tool's result has no content: {}", result.json())))
            }
            ResultType::Complete if self.options.paginate => self.turn_page(result),
            ResultType::Complete => Ok(Next::Done(Ending::Result(result))),
            ResultType::InputRequired
                if matches!(&*self.method, "tools/call" | "prompts/get" | "resources/read") =>
            {
                self.give_input(&result, answerer)
            }
            ResultType::InputRequired => {
                Err(Failure::protocol(format!("{} may not ask for input", self.method)))
            }
            ResultType::Task if self.options.tasks && self.method == "tools/call" => {
                self.accept_task(&result)
            }
            ResultType::Task => Err(Failure::protocol(
                "the server returned a task that this request does not allow",
            )),
        }
    }

    fn give_input<'a>(
        &mut self,
        result: &Outcome<'_>,
        answerer: impl Answerer,
    ) -> Result<Next<'a>, Failure> {
        if result.input_requests.is_none() && result.request_state.is_none() {
            return Err(Failure::protocol(
                "input_required came with neither inputRequests nor requestState",
            ));
        }
        self.addition.clear();
        let questions = result.input_requests.map(Questions::read).transpose()?;
        let think = self.answer(questions, answerer)?;
        self.echoes_state = result.request_state.is_some();
        if let Some(state) = result.request_state.map(Raw::text) {
            if !state.starts_with('"') {
                return Err(Failure::protocol(format!("requestState is not a string: {state}")));
            }
            push_members(br#""requestState":"#, &mut self.addition);
            self.addition.extend_from_slice(echo("requestState", state)?.as_bytes());
        }
        Ok(Next::Think(think))
    }

    /// Writes `inputResponses`. Questions are put together, so the slowest answer sets the think time.
    fn answer(
        &mut self,
        questions: Option<Questions<'_>>,
        mut answerer: impl Answerer,
    ) -> Result<Duration, Failure> {
        count_input_round(&mut self.input_rounds)?;
        let Some(Questions(questions)) = questions else { return Ok(Duration::ZERO) };
        let (out, mut think) = (&mut self.addition, Duration::ZERO);
        out.extend_from_slice(br#""inputResponses":{"#);
        for (key, question) in questions {
            push_members(echo("a question's key", key.get())?.as_bytes(), out);
            out.push(b':');
            think = think.max(answerer(&question.method.0, question.params, out)?);
        }
        out.push(b'}');
        Ok(think)
    }

    fn turn_page<'a>(&mut self, result: Outcome<'a>) -> Result<Next<'a>, Failure> {
        let Some(cursor) = next_cursor(&result, &mut self.pages)? else {
            return Ok(Next::Done(Ending::Result(result)));
        };
        self.addition = members(&json!({"cursor": echo("nextCursor", &cursor)?})).into_bytes();
        Ok(Next::Think(Duration::ZERO))
    }

    fn accept_task<'a>(&mut self, handle: &Outcome<'_>) -> Result<Next<'a>, Failure> {
        let state = handle.read::<TaskState>()?;
        let interval = state.interval().unwrap_or(DEFAULT_POLL_INTERVAL);
        self.become_request("tasks/get", &json!({"taskId": echo("taskId", &state.task_id)?}));
        self.task = Some(Box::new(Task { id: state.task_id, interval, answered: HashSet::new() }));
        Ok(Next::Wait(if state.status == TaskStatus::Working { interval } else { Duration::ZERO }))
    }

    fn follow_task<'a>(
        &mut self,
        reply: &Outcome<'a>,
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
        match (state.status, state.result, state.error, reply.input_requests) {
            _ if state.task_id != task.id => {
                Err(Failure::protocol("tasks/get described another task"))
            }
            (TaskStatus::Working, ..) => Ok(Next::Wait(task.interval)),
            (TaskStatus::Completed, Some(result), ..) => {
                Ok(Next::Done(Ending::Result(Outcome::parse(result.get())?)))
            }
            (TaskStatus::Failed, _, Some(error), _) => Ok(Next::Done(Ending::Error(error))),
            (TaskStatus::Cancelled, ..) => {
                Err(Failure::new(super::ErrorClass::ToolError, "the server cancelled the task"))
            }
            (TaskStatus::InputRequired, .., Some(questions)) => {
                // An update is eventually consistent, so a poll may repeat a question that has its answer.
                let mut questions = Questions::read(questions)?;
                questions.0.retain(|(key, _)| task.answered.insert(key.get().to_owned()));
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

/// Counts one more request for input against the limit, which holds in either era.
pub fn count_input_round(rounds: &mut u32) -> Result<(), Failure> {
    *rounds += 1;
    if *rounds > MAX_INPUT_ROUNDS {
        return Err(Failure::protocol(format!(
            "the server asked for input more than {MAX_INPUT_ROUNDS} times"
        )));
    }
    Ok(())
}

/// A server's text that is to go back to it.
fn echo<'a>(name: &str, text: &'a str) -> Result<&'a str, Failure> {
    if text.len() > MAX_ECHO_BYTES {
        let limit = MAX_ECHO_BYTES >> 20;
        return Err(Failure::protocol(format!("{name} passes the limit of {limit} MiB")));
    }
    Ok(text)
}

/// The cursor of the page after this one, counting pages against the limit.
pub fn next_cursor(page: &Outcome<'_>, pages: &mut u32) -> Result<Option<String>, Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        next_cursor: Option<String>,
    }
    *pages += 1;
    match page.read::<Page>()?.next_cursor {
        Some(_) if *pages == MAX_PAGES => {
            Err(Failure::protocol(format!("the list passes the limit of {MAX_PAGES} pages")))
        }
        cursor => Ok(cursor),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TaskState<'a> {
    task_id: String,
    status: TaskStatus,
    poll_interval_ms: Option<f64>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<RpcError<'a>>,
}

impl TaskState<'_> {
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

/// The entries of `inputRequests`, each key as the server spelled it.
struct Questions<'a>(Vec<(&'a RawValue, Question<'a>)>);

#[derive(Deserialize)]
struct Question<'a> {
    #[serde(borrow)]
    method: Text<'a>,
    params: Option<&'a RawValue>,
}

impl<'a> Questions<'a> {
    fn read(input_requests: Raw<'a>) -> Result<Self, Failure> {
        let json = input_requests.text();
        serde_json::Deserializer::from_str(json)
            .deserialize_map(Self(Vec::new()))
            .map_err(|error| Failure::protocol(format!("invalid inputRequests ({error}): {json}")))
    }
}

impl<'a> Visitor<'a> for Questions<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object of at most {MAX_QUESTIONS} requests")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(entry) = entries.next_entry()? {
            if self.0.len() == MAX_QUESTIONS {
                return Err(serde::de::Error::invalid_length(MAX_QUESTIONS + 1, &self));
            }
            self.0.push(entry);
        }
        Ok(self)
    }
}
