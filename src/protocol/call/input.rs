//! The questions of an `input_required` result, and the round that answers them.

use std::{borrow::Cow, time::Duration};

use super::{Call, Next, echo};
use crate::protocol::{Failure, Raw, dialect::push_members, reply::ResultFields};

/// The most times that one call answers a server's questions.
pub const MAX_INPUT_ROUNDS: u32 = 32;
/// The most questions in one round.
pub const MAX_QUESTIONS: usize = 64;

/// Appends the result for a question's method and params, and returns the think time.
pub trait Answerer:
    FnMut(&str, Option<Raw<'_>>, &mut Vec<u8>) -> Result<Duration, Failure>
{
}
impl<F: FnMut(&str, Option<Raw<'_>>, &mut Vec<u8>) -> Result<Duration, Failure>> Answerer for F {}

impl Call {
    pub(super) fn give_input<'a>(
        &mut self,
        result: &ResultFields<'_>,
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
    pub(super) fn answer(
        &mut self,
        questions: Option<Questions<'_>>,
        mut answerer: impl Answerer,
    ) -> Result<Duration, Failure> {
        count_input_round(&mut self.input_rounds)?;
        let Some(Questions(questions)) = questions else { return Ok(Duration::ZERO) };
        let (out, mut think) = (&mut self.addition, Duration::ZERO);
        out.extend_from_slice(br#""inputResponses":{"#);
        for (key, question) in questions {
            push_members(echo("a question's key", key.text())?.as_bytes(), out);
            out.push(b':');
            think = think.max(answerer(&question.method, question.params, out)?);
        }
        out.push(b'}');
        Ok(think)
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

/// The entries of `inputRequests`, each key as the server spelled it.
pub(super) struct Questions<'a>(pub Vec<(Raw<'a>, Question<'a>)>);

pub(super) struct Question<'a> {
    method: Cow<'a, str>,
    params: Option<Raw<'a>>,
}

impl<'a> Questions<'a> {
    pub fn read(input_requests: Raw<'a>) -> Result<Self, Failure> {
        let (mut questions, mut is_valid) = (Vec::new(), input_requests.is_object());
        input_requests.entries(|key, request| {
            let [method, params] =
                Raw::pick(request.text(), ["method", "params"]).unwrap_or_default();
            match method.and_then(Raw::as_str) {
                Some(method) if questions.len() < MAX_QUESTIONS => {
                    questions.push((key, Question { method, params }));
                }
                _ => is_valid = false,
            }
        });
        is_valid.then_some(Self(questions)).ok_or_else(|| {
            Failure::protocol(format!(
                "invalid inputRequests (expected an object of at most {MAX_QUESTIONS} requests, \
                 each with a method): {}",
                input_requests.text()
            ))
        })
    }
}
