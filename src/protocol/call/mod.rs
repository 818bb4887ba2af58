//! One call as a state machine: its `input_required` rounds, its pages and its task polls.

mod input;
mod task;

use std::time::Duration;

pub use input::{Answerer, MAX_INPUT_ROUNDS, MAX_QUESTIONS, count_input_round};
use serde::Deserialize;
use serde_json::{Value, json};
use task::Task;

use super::{
    Dialect, Failure,
    dialect::{BEFORE_ID, members, open_params, push_members, standard_headers},
    reply::{Ending, ResultFields, ResultType},
};

/// The most that a state, cursor, task id or question's key may hold: every call in flight keeps copies.
pub const MAX_ECHO_BYTES: usize = 1 << 20;
pub const MAX_PAGES: u32 = 10_000;
/// Enough for the start of a request, with the longest id.
const ROOM_FOR_ID: usize = BEFORE_ID.len() + 20;

/// The buffers are reused from call to call, so a plain one allocates nothing.
#[derive(Debug, Default)]
pub struct Call {
    method: String,
    /// Room for the id, then the method and params. Each round completes it in place, as params may be large.
    request: Vec<u8>,
    /// Where the params end that every round sends, once one has been written.
    params_end: Option<usize>,
    headers: Vec<u8>,
    /// What this round adds to the params: answers and state, or a cursor.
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
        (self.options, self.input_rounds, self.pages, self.task) = (options, 0, 0, None);
        self.open_request(method);
        (&mut self.request, &mut self.headers)
    }

    #[inline]
    fn open_request(&mut self, method: &str) {
        method.clone_into(&mut self.method);
        self.request.resize(ROOM_FOR_ID, 0);
        open_params(method, &mut self.request);
        self.headers.clear();
        self.addition.clear();
        (self.params_end, self.echoes_state) = (None, false);
    }

    /// A call whose params are known as a value.
    pub fn of(method: &str, params: &Value) -> Self {
        let mut call = Self::default();
        call.become_request(method, params);
        call
    }

    fn become_request(&mut self, method: &str, params: &Value) {
        self.open_request(method);
        self.request.extend_from_slice(members(params).as_bytes());
        self.headers = standard_headers(method, params).into_bytes();
        self.options.progress = false;
    }

    /// The header lines that mirror this round's request, and its body.
    #[inline]
    pub fn request(&mut self, dialect: &Dialect, id: u64) -> (&[u8], &[u8]) {
        let (request, mut digits) = (&mut self.request, itoa::Buffer::new());
        let id = digits.format(id).as_bytes();
        request.truncate(*self.params_end.get_or_insert(request.len()));
        push_members(&self.addition, request);
        dialect.close_params(self.options.progress.then_some(id), request);
        let body = &mut request[ROOM_FOR_ID - id.len() - BEFORE_ID.len()..];
        body[..BEFORE_ID.len()].copy_from_slice(BEFORE_ID);
        body[BEFORE_ID.len()..][..id.len()].copy_from_slice(id);
        (&self.headers, body)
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

    fn turn_page<'a>(&mut self, result: ResultFields<'a>) -> Result<Next<'a>, Failure> {
        let Some(cursor) = next_cursor(&result, &mut self.pages)? else {
            return Ok(Next::Done(Ending::Result(result)));
        };
        self.addition = members(&json!({"cursor": echo("nextCursor", &cursor)?})).into_bytes();
        Ok(Next::Think(Duration::ZERO))
    }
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
pub fn next_cursor(page: &ResultFields<'_>, pages: &mut u32) -> Result<Option<String>, Failure> {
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
