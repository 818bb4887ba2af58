//! Answers to a server's questions: one script for modern rounds and legacy requests alike.

use std::{
    rc::{Rc, Weak},
    time::{Duration, Instant},
};

use serde_json::json;
use tokio::task::JoinSet;

use super::Session;
use crate::{
    client::{Context, RequestError, Trace},
    protocol::{Failure, Raw, call::count_input_round, code, reply::Message},
    result::Event,
    transport::{Question, Questions, Request},
    workload::{Answers, Vars},
};

/// The most answers that one session has under way over HTTP, where each takes a connection.
const MAX_POSTED_ANSWERS: usize = 16;

impl Context {
    /// Appends the result for a question, and returns the think time.
    #[inline]
    pub fn answer(
        &self,
        method: &str,
        params: Option<Raw<'_>>,
        vars: &mut Vars,
        out: &mut Vec<u8>,
    ) -> Result<Duration, Failure> {
        match &*self.script.borrow() {
            Some(script) => script.answers.answer(method, params, vars, out),
            None => Answers::default().answer(method, params, vars, out),
        }
    }
}

impl Session {
    /// Answers a legacy server's request, after its think time. `trace` is that of the call it belongs to, if known.
    pub(super) async fn answer(
        &self,
        question: &[u8],
        vars: &mut Vars,
        mut trace: Option<&mut Trace>,
    ) -> Result<(), RequestError> {
        let Message::Request { id, method, params } = Message::parse(question)? else {
            return Ok(());
        };
        let id = id.text();
        let mut reply = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":"#).into_bytes();
        let answered = match &*method {
            "ping" => {
                reply.extend_from_slice(b"{}");
                Ok(Duration::ZERO)
            }
            method => {
                trace.iter_mut().try_for_each(|trace| count_input_round(&mut trace.questions))?;
                self.context.answer(method, params, vars, &mut reply)
            }
        };
        reply.push(b'}');
        match answered {
            Ok(Duration::ZERO) => {}
            Ok(think) => {
                match trace {
                    Some(trace) => trace.think(think),
                    None => self.context.count(Event::UnattributedThinkTime),
                }
                self.context.timer.sleep_until(Instant::now() + think).await;
            }
            Err(failure) => {
                let error = json!({"code": code::METHOD_NOT_FOUND, "message": failure.detail});
                reply = format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#).into_bytes();
            }
        }
        self.tell(&Request::post(&[self.headers()], &reply)).await
    }
}

/// Answers the questions that reach a session outside any one call's stream.
pub(super) async fn answer_all(session: Weak<Session>, mut questions: Questions) {
    let (mut open, mut count) = (JoinSet::new(), 0);
    while let (Some(question), Some(session)) = (questions.recv().await, session.upgrade()) {
        while open.try_join_next().is_some() {}
        let limit = session.link.http().map_or(usize::MAX, |_| MAX_POSTED_ANSWERS);
        open.spawn_local(answer_alone(session, question, count));
        count += 1;
        if open.len() == limit {
            open.join_next().await;
        }
    }
}

async fn answer_alone(session: Rc<Session>, question: Question, number: u64) {
    let mut vars = Vars::default();
    if let Some(script) = &*session.context.script.borrow() {
        script.begin(number, &mut vars);
    }
    // The call that waits for this answer reports the failure, as its own.
    let _ = session.answer(&question.message, &mut vars, None).await;
}
