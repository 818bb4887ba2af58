//! What `check`, `fuzz` and `replay` found.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Release, TargetInfo};
use crate::protocol::rules::{Level, RuleOutcome};

/// What `check`, `fuzz` and `replay` save.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Validation {
    /// What was tested.
    pub target: TargetInfo,
    /// How many cases were sent, apart from second tries.
    pub cases: u64,
    /// The length of the whole command, in seconds.
    pub elapsed_s: f64,
    /// The seed of `fuzz`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// The tools that the user named, with their arguments. `replay` may call these too.
    pub named_tools: BTreeMap<String, Value>,
    /// Whether plain HTTP refusals were put down to a proxy.
    pub behind_proxy: bool,
    /// The firmest first.
    pub findings: Vec<Finding>,
    /// From `replay`: the ids of the findings that did not come back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fixed: Vec<String>,
    /// The ids of wrong answers that are not findings of their own, each with the reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub dismissed: BTreeMap<String, String>,
    /// Every rule, and what the evidence says about it.
    pub rules: Vec<Coverage>,
    /// What was left out, and why.
    pub untested: Vec<String>,
    /// The lines of `untested` that a pass cannot do without.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_evidence: Vec<String>,
    /// From `check`, when there are replicas to tell apart or they gave themselves away.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<Audit>,
    /// From `check`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<Release>,
}

/// One cause of wrong answers, seen twice, or a crash.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// Names the cause, and is the same from run to run.
    pub id: String,
    /// The id of the rule that is broken.
    pub rule: String,
    /// How firmly the specification forbids it.
    pub level: Level,
    /// What is wrong, for people.
    pub message: String,
    /// The address of the section of the specification.
    pub specification: String,
    /// The answers that are allowed.
    pub expected: String,
    /// The answer that came.
    pub observed: String,
    /// Shell commands that send the smallest request, or sequence, that shows it.
    pub reproducer: String,
    /// Whether the user's list holds it, so that it does not fail the command.
    pub accepted: bool,
    /// Whether it is a crash that no new process repeated, so that `replay` cannot show it fixed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unrepeated: bool,
    /// What `replay` sends.
    pub case: Value,
}

impl Finding {
    /// The reproducer, unless pasting it could run a server's text. The first release left a
    /// header's name unquoted when its value was empty or was the session's id.
    pub fn safe_reproducer(&self) -> &str {
        static UNQUOTED_NAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"-H '[^\s'\\]*'[^\s"\\]*;'|-H "[^\s"]*[$`!][^\s"]*: \$S""#)
                .expect("the pattern is valid")
        });
        match UNQUOTED_NAME.is_match(&self.reproducer) {
            true => {
                "echo 'The saved command is not safe to paste. mcpvolley replay writes a safe one.'"
            }
            false => &self.reproducer,
        }
    }

    /// Whether the server crashed or stopped answering good requests, which fails at any level.
    pub fn is_crash(&self) -> bool {
        self.rule == "crash"
    }

    /// Whether replicas cannot stand in for each other. That breaks no MUST, and fails the audit.
    pub fn fails_audit(&self) -> bool {
        matches!(&*self.rule, "replicas-disagree" | "state-not-shared" | "needs-affinity")
            && self.level > Level::Note
    }

    /// Whether it fails a command that has no `--fail-on`.
    pub(crate) fn fails_by_default(&self) -> bool {
        (self.level == Level::Must || self.is_crash() || self.fails_audit()) && !self.accepted
    }
}

/// How often one rule was put to the test, and how it fared.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    /// The rule's id.
    pub rule: String,
    /// The firmest that a finding under it usually is.
    pub level: Level,
    /// Zero if nothing could test it.
    pub cases: u64,
    /// Whether it held, was broken, or was not tested and why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<RuleOutcome>,
}

/// Whether any replica can take any request.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Audit {
    /// Inconclusive unless a failure or a crossing was seen.
    pub status: super::Status,
    /// How many replicas were told apart.
    pub replicas: usize,
    /// How often what one replica issued or said was put to another.
    pub crossings: u64,
    /// The diagnosis, with its remedy.
    pub message: String,
}
