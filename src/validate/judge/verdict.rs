//! What a judgement gives: the rules that were put to the test, and those that were broken.

use crate::{
    protocol::rules::{Faults, Level},
    validate::duty::{Clause, Duty},
};

#[derive(Clone, Debug)]
pub struct Violation {
    pub clause: Clause,
    pub level: Level,
    /// Equal for violations that one bug is likely to explain.
    pub cause: String,
    pub message: String,
    pub expected: String,
    pub observed: String,
    /// The kind of the answer, and the faults of the request.
    pub signature: String,
    pub faults: Faults,
}

#[derive(Debug, Default)]
pub struct Verdict {
    /// A bit for each [`Clause`] that was put to the test.
    pub tested: u128,
    pub violations: Vec<Violation>,
    /// Whether the server put the request off, so that nothing was learned.
    pub is_evaded: bool,
}

const _: () = assert!(Clause::COUNT <= u128::BITS as usize);

impl Verdict {
    pub fn test(&mut self, clause: Clause) {
        self.tested |= 1 << clause.index();
    }

    /// Adds a violation that has a cause of its own.
    pub fn fail(&mut self, duty: Duty, expected: &str, observed: String) -> &mut Violation {
        let clause = Clause::Duty(duty);
        self.test(clause);
        self.violations.push_mut(Violation {
            clause,
            level: clause.level(),
            cause: clause.id().to_owned(),
            message: format!("{}.", clause.summary()),
            expected: expected.to_owned(),
            observed,
            signature: String::new(),
            faults: Faults::NONE,
        })
    }

    pub fn absorb(&mut self, other: Self) {
        self.tested |= other.tested;
        self.violations.extend(other.violations);
        self.is_evaded |= other.is_evaded;
    }
}

impl Violation {
    pub fn at_most(&mut self, level: Level) -> &mut Self {
        self.level = self.level.min(level);
        self
    }

    /// Tells it apart from other violations of its rule.
    pub fn because(&mut self, detail: &str) -> &mut Self {
        self.cause = format!("{}/{detail}", self.clause.id());
        self
    }
}
