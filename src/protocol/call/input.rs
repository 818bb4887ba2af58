//! The questions of an `input_required` result, and the round that answers them.

use std::{fmt, time::Duration};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{Call, Next, echo};
use crate::protocol::{
    Failure, Raw,
    dialect::push_members,
    reply::{Outcome, Text},
};

/// The most times that one call answers a server's questions.
pub const MAX_INPUT_ROUNDS: u32 = 32;
/// The most questions in one round.
pub const MAX_QUESTIONS: usize = 64;

/// Appends the result for a question's method and params, and returns the think time.
pub trait Answerer:
    FnMut(&str, Option<&RawValue>, &mut Vec<u8>) -> Result<Duration, Failure>
{
}
impl<F: FnMut(&str, Option<&RawValue>, &mut Vec<u8>) -> Result<Duration, Failure>> Answerer for F {}

impl Call {
    pub(super) fn give_input<'a>(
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
            push_members(echo("a question's key", key.get())?.as_bytes(), out);
            out.push(b':');
            think = think.max(answerer(&question.method.0, question.params, out)?);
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
pub(super) struct Questions<'a>(pub Vec<(&'a RawValue, Question<'a>)>);

#[derive(Deserialize)]
pub(super) struct Question<'a> {
    #[serde(borrow)]
    method: Text<'a>,
    params: Option<&'a RawValue>,
}

impl<'a> Questions<'a> {
    pub fn read(input_requests: Raw<'a>) -> Result<Self, Failure> {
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
