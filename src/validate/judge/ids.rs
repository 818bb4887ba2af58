//! Whether a response carries the id of its request.

use super::{Exchange, Judge};
use crate::{
    mutate::{Id, Mutation},
    protocol::rules::{Faults, Level, Rule, Trait},
    validate::{
        findings::{ResponseRule, Violation},
        link::End,
    },
};

impl Judge<'_> {
    /// A refusal may lack the id only if the request was too malformed to read it from.
    pub(super) fn refusal_id(&mut self, faults: Faults) {
        let Exchange { answer, planted, .. } = *self.of;
        let is_legible = |rule: Rule| !rule.is(Trait::Clouding) && !rule.is(Trait::AnyCode);
        let End::Response(response) = &answer.end else { return };
        if planted.id.is_none() || !faults.iter().all(is_legible) || self.ceiling() < Level::Must {
            return;
        }
        self.evidence.test(ResponseRule::Id);
        if !self.echoes_id() {
            let level = if response.id.is_some() { Level::Must } else { Level::Should };
            self.wrong_id().at_most(level).because("refusal");
        }
    }

    pub(super) fn echoes_id(&self) -> bool {
        let (End::Response(response), Some(id)) = (&self.of.answer.end, &self.of.planted.id) else {
            return false;
        };
        response.answers(id)
    }

    /// Whether the id is a number that a double cannot hold.
    pub(super) fn is_inexact_id(&self) -> bool {
        let is_long =
            self.of.planted.id.as_ref().is_some_and(|id| id.len() > 15 && !id.starts_with('"'));
        is_long && [Id::Unsafe, Id::Huge].into_iter().any(|id| self.of.step.has(&Mutation::Id(id)))
    }

    pub(super) fn lost_id(&mut self) {
        let ceiling = self.of.planted.ceiling;
        if ceiling > Level::Note
            && !self.of.planted.may_fail
            && !matches!(self.of.answer.end, End::Asked(_))
        {
            self.wrong_id().at_most(ceiling).because("large-integer");
        }
    }

    pub(super) fn wrong_id(&mut self) -> &mut Violation {
        let Exchange { answer, planted, .. } = *self.of;
        let observed = match &answer.end {
            End::Response(response) => {
                format!("the id {}, in {answer}", response.id.as_deref().unwrap_or("null"))
            }
            _ => answer.to_string(),
        };
        let expected =
            format!("a response with the id {}", planted.id.as_deref().unwrap_or_default());
        self.evidence.fail(ResponseRule::Id, &expected, observed)
    }
}
