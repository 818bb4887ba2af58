//! The rule table: every fault that a request can have, and the answers that it permits.

mod outcome;
mod set;
mod table;

use std::fmt;

pub use outcome::{Reason, RuleOutcome};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use set::{Numbered, RuleSet, words_for};
pub use table::Rule;

/// How firmly the specification asks for something. Firmer levels compare greater.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// The specification is silent, so any reasonable answer passes.
    Note,
    /// A SHOULD, wording with no keyword, or JSON-RPC 2.0.
    Should,
    /// Any other answer is clearly forbidden.
    Must,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Note => "note",
            Self::Should => "should",
            Self::Must => "must",
        })
    }
}

/// One row of the table.
#[derive(Debug)]
pub struct Row {
    /// Its name in findings, such as `version-mismatch`.
    pub id: &'static str,
    /// How firmly the refusal is owed.
    pub level: Level,
    /// A path under `https://modelcontextprotocol.io/specification/`.
    pub section: &'static str,
    /// What is wrong with the request.
    pub summary: &'static str,
    /// The HTTP statuses of a refusal. The classifier answers with the first.
    pub statuses: &'static [u16],
    /// The JSON-RPC codes of a refusal. The classifier answers with the first that the era has.
    pub codes: &'static [i64],
    /// Its exceptions, if any.
    pub traits: &'static [Trait],
}

/// A way in which a rule departs from "refuse with one of these statuses and codes".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    /// A refusal may carry any code, or no JSON-RPC error at all.
    AnyCode,
    /// The classifier reports the fault and still accepts the request.
    Tolerated,
    /// Servers may read such a request differently, so its other faults bind no more than this one.
    Clouding,
    /// On stdio there is no request to answer, and the classifier's refusal has no body.
    Unanswered,
}

impl Rule {
    /// Its name in findings, such as `version-mismatch`.
    pub fn id(self) -> &'static str {
        self.row().id
    }

    /// How firmly its refusal is owed.
    pub fn level(self) -> Level {
        self.row().level
    }

    /// Whether its row has this trait.
    pub fn is(self, wanted: Trait) -> bool {
        self.row().traits.contains(&wanted)
    }

    /// The rule with this id.
    pub fn find(id: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|rule| rule.id() == id)
    }

    /// Whether this refusal answers the fault. `status` is `None` on stdio, and `code` is `None`
    /// when no JSON-RPC error came back.
    pub fn permits(self, status: Option<u16>, code: Option<i64>) -> bool {
        let row = self.row();
        let code_fits = match (status, code) {
            (_, Some(code)) => self.is(Trait::AnyCode) || row.codes.contains(&code),
            (Some(status), None) => self.is(Trait::AnyCode) && status >= 400,
            (None, None) => self.is(Trait::Unanswered),
        };
        code_fits && status.is_none_or(|status| row.statuses.contains(&status))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}

impl Numbered for Rule {
    fn index(self) -> usize {
        self as usize
    }

    fn at(index: usize) -> Self {
        Self::ALL[index]
    }
}

/// The set of rules that one request breaks. It lists them in order of precedence.
pub type Faults = RuleSet<Rule, { words_for(Rule::ALL.len()) }>;

impl Faults {
    /// The fault that the classifier answers, or `None` when it accepts the request.
    pub fn decisive(self) -> Option<Rule> {
        self.iter().find(|rule| !rule.is(Trait::Tolerated))
    }

    /// Whether this refusal answers any of the faults: the specification gives them no order.
    pub fn permit(self, status: Option<u16>, code: Option<i64>) -> bool {
        self.iter().any(|rule| rule.permits(status, code))
    }

    /// The rule, and so the level, that a server breaks by an answer that is not permitted: the
    /// weakest clouding fault, or else the firmest fault.
    pub fn binding(self) -> Option<Rule> {
        let clouding = self.iter().filter(|rule| rule.is(Trait::Clouding));
        clouding
            .min_by_key(|rule| rule.level())
            .or_else(|| self.iter().min_by_key(|rule| std::cmp::Reverse(rule.level())))
    }
}
