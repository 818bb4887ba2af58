//! What one case shows. It is never a verdict.

use super::{
    AnswerKind, AnyRule, AnyRules, Cause, Detail, ResponseRule, citation, dismissal::Dismissal,
};
use crate::protocol::{
    Revision,
    rules::{Faults, Level, Reason},
};

/// A broken rule, with the exchange that broke it.
#[derive(Clone, Debug)]
pub struct Violation {
    pub rule: AnyRule,
    pub level: Level,
    pub cause: Cause,
    pub message: String,
    /// The clause that was broken, where the rule's own section is not the one.
    pub section: Option<&'static str>,
    pub expected: String,
    pub observed: String,
    /// The kind of the answer, unless it took several answers to show the violation.
    pub answer: Option<AnswerKind>,
    /// The faults of the request.
    pub faults: Faults,
    /// Whether it is a crash that its request does not cause on a new process.
    pub is_unrepeated: bool,
}

/// For each rule that a case bears on: it held, it was broken, or it was not tested.
#[derive(Debug, Default)]
pub struct Evidence {
    tested: AnyRules,
    pub violations: Vec<Violation>,
    /// Violations that a rule of [`super::triage`] took out.
    pub dismissed: Vec<(Violation, Dismissal)>,
    /// What kept the case from showing anything, and the rules that it was meant to test.
    pub blocked: Option<(Reason, AnyRules)>,
}

impl Evidence {
    /// The evidence of a case that the server did not look at.
    pub fn blocked(reason: Reason, rules: AnyRules) -> Self {
        Self { blocked: Some((reason, rules)), ..Self::default() }
    }

    /// Records that the rule was tested. It held, unless a violation of it is added.
    pub fn test(&mut self, rule: impl Into<AnyRule>) {
        self.tested.insert(rule.into());
    }

    /// Adds a violation, at the rule's own level and with the rule as its cause.
    pub fn fail(
        &mut self,
        rule: impl Into<AnyRule>,
        expected: &str,
        observed: String,
    ) -> &mut Violation {
        let rule = rule.into();
        self.test(rule);
        self.violations.push_mut(Violation::new(rule, expected, observed))
    }

    pub fn absorb(&mut self, other: Self) {
        self.tested = self.tested | other.tested;
        self.violations.extend(other.violations);
        self.dismissed.extend(other.dismissed);
        self.blocked = self.blocked.or(other.blocked);
    }

    /// The rules that held or were broken.
    pub fn tested(&self) -> AnyRules {
        self.tested
    }

    pub fn holds(&self, rule: AnyRule) -> bool {
        let dismissed = self.dismissed.iter().map(|(violation, _)| violation);
        self.tested.contains(rule)
            && self.violations.iter().chain(dismissed).all(|one| one.rule != rule)
    }
}

impl Violation {
    pub fn new(rule: impl Into<AnyRule>, expected: &str, observed: String) -> Self {
        let rule = rule.into();
        Self {
            rule,
            level: rule.level(),
            cause: Cause::Rule(rule),
            message: format!("{}.", rule.summary()),
            section: None,
            expected: expected.to_owned(),
            observed,
            answer: None,
            faults: Faults::NONE,
            is_unrepeated: false,
        }
    }

    pub fn at_most(&mut self, level: Level) -> &mut Self {
        self.level = self.level.min(level);
        self
    }

    /// Tells it apart from other violations of its rule.
    pub fn because(&mut self, detail: impl Into<Detail>) -> &mut Self {
        self.cause = Cause::Detailed(self.rule, detail.into());
        self
    }

    /// The URL of the clause that was broken.
    pub fn address(&self, revision: Revision) -> String {
        match self.section {
            Some(section) => citation::address(section, revision),
            None => self.rule.address(revision),
        }
    }

    pub fn breaks(&self, rule: impl Into<AnyRule>) -> bool {
        self.rule == rule.into()
    }

    /// Whether the server crashed, or stopped answering good requests.
    pub fn is_crash(&self) -> bool {
        self.breaks(ResponseRule::Survive)
    }
}
