//! The earlier rounds of a call, which give a case fresh state.

use serde_json::{Map, Value};

use super::{Peer, WaitPolicy};
use crate::{
    mutate::Base,
    protocol::call::MAX_ECHO_BYTES,
    validate::{
        case::{Step, Twist},
        link::answer_to,
    },
};

impl Peer<'_> {
    /// The request that answers `result`, if that asks for input, and for no more than the limits allow.
    pub fn retry(&self, base: &Base, result: &Value) -> Option<Base> {
        let mut retry = Some(base.clone()).filter(|_| result["resultType"] == "input_required")?;
        let echoed = [&result["requestState"], &result["inputRequests"]];
        if echoed.iter().any(|part| part.to_string().len() > MAX_ECHO_BYTES) {
            return None;
        }
        let params = retry.params.as_object_mut()?;
        params
            .extend(result.get("requestState").map(|state| ("requestState".into(), state.clone())));
        params.extend(responses(result).map(|all| ("inputResponses".into(), all)));
        Some(retry)
    }

    pub(super) async fn later_round(&mut self, step: &Step) -> Option<Base> {
        let mut rounds = self.play(&step.request.base, step.round).await?;
        let mut request = rounds.pop()?;
        let (key, donor) = match &step.twist {
            Some(Twist::StateOf(other)) => {
                ("requestState", self.play(other, step.round).await?.pop()?)
            }
            Some(Twist::StaleResponses) => ("inputResponses", rounds.pop()?),
            _ => return Some(request),
        };
        let swapped = donor.params.get(key).filter(|swapped| **swapped != request.params[key])?;
        request.params[key] = swapped.clone();
        Some(request)
    }

    /// The requests of the rounds up to this one, all but the last of which are sent.
    async fn play(&mut self, base: &Base, round: usize) -> Option<Vec<Base>> {
        let mut rounds = vec![base.clone()];
        for index in 0..round {
            let step = Step::doubtful(rounds[index].clone(), Vec::new());
            let result =
                self.send(&step, &step.request, WaitPolicy::Full).await?.answer.result()?;
            rounds.push(self.retry(base, &result)?);
        }
        Some(rounds)
    }
}

/// A valid answer to each of the `inputRequests` of a result or a task.
pub fn responses(asking: &Value) -> Option<Value> {
    let answer = |(key, request): (&String, &Value)| Some((key.clone(), answer_to(request)?));
    Some(
        asking["inputRequests"]
            .as_object()?
            .iter()
            .filter_map(answer)
            .collect::<Map<_, _>>()
            .into(),
    )
}
