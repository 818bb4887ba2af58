//! `tools/call`: one stateless round for a modern client, a whole conversation for a legacy one.

use std::{
    rc::Rc,
    time::{Duration, Instant, SystemTime},
};

use serde_json::{Value, json};

use super::{
    catalog,
    logic::{Call, Step},
    outcome::ToolResult,
    question::{self, Answers, Question},
};
use crate::{
    protocol::classify::Raw,
    server::{
        Request, Server,
        abilities::Abilities,
        message::{Message, Responder, RpcError},
        peer::Peer,
        reply::{Outbox, Reply, Work},
    },
};

/// A wait is reported at the start of each of this many parts.
const PROGRESS_PARTS: u32 = 4;
const ANSWER_TIMEOUT: Duration = Duration::from_secs(600);

/// What is left to do once the request has been read.
struct Plan {
    /// The tool's own work before each step.
    effort: Duration,
    /// As the client wrote it.
    progress_token: Option<String>,
    next: Next,
}

enum Next {
    Respond(Ending),
    Converse(Call, Abilities, Rc<Peer>),
}

enum Ending {
    Done(ToolResult),
    InputRequired(Value),
    Task(Box<Call>, Abilities),
}

impl Server {
    pub fn call_tool(self: &Rc<Self>, request: &Request<'_>) -> Reply {
        self.counters.get().tool_requests += 1;
        let served_at =
            self.workers.as_ref().map(|workers| workers.borrow_mut().admit(Instant::now()));
        let Plan { effort, progress_token, next } =
            self.plan(request).unwrap_or_else(|outcome| Plan {
                effort: Duration::ZERO,
                progress_token: None,
                next: Next::Respond(Ending::Done(outcome)),
            });
        let next = match next {
            Next::Respond(ending)
                if served_at.is_none() && effort.is_zero() && progress_token.is_none() =>
            {
                return Reply::Now(self.respond(request.responder(), ending));
            }
            next => next,
        };

        let (server, unfinished) = (self.clone(), self.counters.unfinished());
        let (id, revision) = (request.fields.id.text().to_owned(), request.revision);
        let streams = progress_token.is_some() || matches!(next, Next::Converse(..));
        let start = served_at.unwrap_or_else(Instant::now);
        Reply::Later(Work::new(streams, async move |outbox| {
            server.exert(start, effort, progress_token, &outbox).await?;
            let ending = match next {
                Next::Respond(ending) => ending,
                Next::Converse(call, client, peer) => {
                    Ending::Done(server.converse(&call, client, &peer, &outbox).await?)
                }
            };
            unfinished.finish();
            Some(server.respond(Responder { id: &id, revision }, ending))
        }))
    }

    fn plan(&self, request: &Request<'_>) -> Result<Plan, ToolResult> {
        let fields = &request.fields;
        let name = catalog::NAMES[fields.tool.expect("the gate refuses an unknown tool")];
        let call = Call::parse(name, fields.arguments.map_or("{}", Raw::text))?;
        let client = if call.is_interactive() { request.abilities() } else { Abilities::default() };
        let modern = request.revision.is_modern();
        let answers = self.answers_so_far(&call, client, request)?;

        let step = call.step(client, &answers);
        if let Step::Ask(questions) = &step {
            questions.iter().try_for_each(|question| question.permitted(client)).map_err(
                |error| {
                    // Before 2026-07-28 there is no error code for it.
                    if modern {
                        ToolResult::RpcError(error)
                    } else {
                        ToolResult::ToolError(error.message)
                    }
                },
            )?;
        }
        if client.tasks && matches!(call, Call::Job { .. }) && fields.request_state.is_none() {
            let next = Next::Respond(Ending::Task(Box::new(call), client));
            return Ok(Plan { effort: Duration::ZERO, progress_token: None, next });
        }

        let effort = call.effort();
        let reports_progress = matches!(call, Call::Sleep { .. } | Call::Job { .. });
        let progress_token =
            fields.progress_token.filter(|_| reports_progress).map(|token| token.text().to_owned());
        let next = match (step, request.peer) {
            (Step::Done(outcome), _) => Next::Respond(Ending::Done(outcome)),
            (Step::Ask(_), Some(peer)) if !modern => Next::Converse(call, client, peer.clone()),
            (Step::Ask(questions), _) => Next::Respond(Ending::InputRequired(json!({
                "inputRequests": question::input_requests(&questions),
                "requestState": self.state_key.seal(&call, &answers, SystemTime::now()),
            }))),
        };
        Ok(Plan { effort, progress_token, next })
    }

    /// The answers of earlier rounds, and this round's to the questions that those left open.
    fn answers_so_far(
        &self,
        call: &Call,
        client: Abilities,
        request: &Request<'_>,
    ) -> Result<Answers, RpcError> {
        let Some(state) = &request.fields.request_state else { return Ok(Answers::new()) };
        let mut answers = self.state_key.open(call, state, SystemTime::now())?;
        if let (Step::Ask(questions), Some(responses)) =
            (call.step(client, &answers), request.fields.input_responses)
        {
            let responses =
                serde_json::from_str(responses.text()).map_err(RpcError::invalid_params)?;
            question::absorb(&questions, &responses, &mut answers)?;
        }
        Ok(answers)
    }

    /// Waits until `effort` after `start`. `None` if the client is gone.
    async fn exert(
        &self,
        start: Instant,
        effort: Duration,
        token: Option<String>,
        outbox: &Outbox,
    ) -> Option<()> {
        if let Some(token) = token {
            for part in 0..PROGRESS_PARTS {
                self.timer.sleep_until(start + effort * part / PROGRESS_PARTS).await;
                let params = format!(
                    r#"{{"progressToken":{token},"progress":{part},"total":{PROGRESS_PARTS}}}"#
                );
                outbox.send(Message::notification("notifications/progress", params)).await.ok()?;
            }
        }
        self.timer.sleep_until(start + effort).await;
        Some(())
    }

    /// Puts the tool's questions to a legacy client as requests. `None` if the client is gone.
    async fn converse(
        &self,
        call: &Call,
        client: Abilities,
        peer: &Peer,
        outbox: &Outbox,
    ) -> Option<ToolResult> {
        let mut answers = Answers::new();
        loop {
            let questions = match call.step(client, &answers) {
                Step::Ask(questions) => questions,
                Step::Done(outcome) => return Some(outcome),
            };
            for question in questions {
                match ask(&question, peer, outbox).await? {
                    Ok(answer) => answers.insert(question.key.to_owned(), answer),
                    Err(cause) => return Some(ToolResult::ToolError(cause)),
                };
            }
            self.timer.sleep_until(Instant::now() + call.effort()).await;
        }
    }

    fn respond(&self, responder: Responder<'_>, ending: Ending) -> Message {
        match ending {
            Ending::Done(outcome) => {
                outcome.count(&mut self.counters.get());
                match outcome.result(responder.revision) {
                    Ok(result) => responder.complete(&result),
                    Err(error) => responder.error(error),
                }
            }
            Ending::InputRequired(result) => {
                self.counters.get().input_required += 1;
                responder.result("input_required", &result)
            }
            Ending::Task(call, client) => {
                self.counters.get().tasks += 1;
                responder
                    .result("task", &self.tasks.borrow_mut().create(*call, client, Instant::now()))
            }
        }
    }
}

/// The answer, or why there is none. `None` if the client is gone.
async fn ask(question: &Question, peer: &Peer, outbox: &Outbox) -> Option<Result<Value, String>> {
    let method = question.method();
    let response = peer.ask(outbox, method, question.params(peer.handshake.get()?.revision));
    let Ok(response) = tokio::time::timeout(ANSWER_TIMEOUT, response).await else {
        return Some(Err(format!("the client did not answer {method}")));
    };
    let answer = question.read(&response?).ok().flatten();
    Some(
        answer.ok_or_else(|| {
            format!("the client refused {method}, or did not give what it asks for")
        }),
    )
}
