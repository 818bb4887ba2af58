//! The evidence of a whole campaign, counted for each rule.

use std::collections::BTreeMap;

use super::{AnyRule, AnyRules, Evidence};
use crate::{
    protocol::rules::{Numbered, Reason, RuleOutcome},
    result::Coverage,
};

#[derive(Clone, Debug)]
pub struct Tally {
    pub cases: u64,
    /// How many of the cases showed nothing, for each reason.
    pub blocked: BTreeMap<Reason, u64>,
    /// How many of them showed that rules hold, and nothing else.
    pub clean: u64,
    /// In the order of [`AnyRule::all`].
    rules: [Counts; AnyRule::COUNT],
}

#[derive(Clone, Copy, Debug, Default)]
struct Counts {
    tested: u64,
    held: u64,
    /// What kept a case from testing the rule. A rate limit, which bears on the verdict, is never replaced.
    blocked: Option<Reason>,
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            cases: 0,
            clean: 0,
            blocked: BTreeMap::new(),
            rules: [Counts::default(); AnyRule::COUNT],
        }
    }
}

impl Tally {
    pub fn count(&mut self, evidence: &Evidence) {
        self.cases += 1;
        let is_clean = evidence.violations.is_empty() && evidence.blocked.is_none();
        self.clean += u64::from(is_clean && !evidence.tested().is_empty());
        for rule in evidence.tested().iter() {
            let counts = &mut self.rules[rule.index()];
            counts.tested += 1;
            counts.held += u64::from(evidence.holds(rule));
        }
        if let Some((reason, rules)) = evidence.blocked {
            *self.blocked.entry(reason).or_default() += 1;
            for rule in rules.iter() {
                let blocked = &mut self.rules[rule.index()].blocked;
                *blocked = blocked.filter(|known| *known == Reason::RateLimited).or(Some(reason));
            }
        }
    }

    pub fn blocked_cases(&self) -> u64 {
        self.blocked.values().sum()
    }

    /// The reason that blocked the most cases.
    pub fn main_obstacle(&self) -> Option<Reason> {
        self.blocked.iter().max_by_key(|(_, count)| **count).map(|(reason, _)| *reason)
    }

    pub fn any_held(&self) -> bool {
        self.rules.iter().any(|counts| counts.held > 0)
    }

    /// The rules that were never seen to hold, and whose cases this reason blocked.
    pub fn kept_from_testing(&self, reason: Reason) -> impl Iterator<Item = AnyRule> {
        AnyRule::all().filter(move |rule| {
            let counts = self.rules[rule.index()];
            counts.held == 0 && counts.blocked == Some(reason)
        })
    }

    /// Every rule with its outcome. `broken` are those that a finding accounts for.
    pub fn coverage(&self, broken: AnyRules) -> Vec<Coverage> {
        let each = |rule: AnyRule| {
            let Counts { tested, held, blocked } = self.rules[rule.index()];
            let outcome = match (held, tested) {
                _ if broken.contains(rule) => RuleOutcome::Broken,
                (1.., _) => RuleOutcome::Held,
                (0, 1..) => RuleOutcome::NotTested(Reason::NotReproduced),
                (0, 0) => RuleOutcome::NotTested(blocked.unwrap_or(Reason::NotApplicable)),
            };
            let (id, level) = (rule.id().to_owned(), rule.level());
            Coverage { rule: id, level, cases: tested, outcome: Some(outcome) }
        };
        AnyRule::all().map(each).collect()
    }
}
