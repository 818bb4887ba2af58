//! What was not tested, why, and how to get it tested.

use std::fmt;

use super::AnyRule;
use crate::protocol::{
    Revision,
    rules::{Level, Reason},
};

/// Why something was not tested: a reason for the verdict, and a few words for people.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Untested {
    pub reason: Reason,
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub subject: Subject,
    pub why: Untested,
}

/// What was not tested. Only [`super::decide`] says whether a pass can do without it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    /// All the rules, or all that the campaign had not reached.
    Suite,
    /// The good request that shows that the server was still serving at the end.
    Survival,
    /// Rules that had cases, none of which got through.
    Rules(Vec<AnyRule>),
    /// A revision that the server says it speaks.
    Revision(Revision),
    /// A tool that the user named.
    NamedTool(String),
    /// Every tool that was tried.
    Calls,
    /// Every tool that was tried, if each of their calls got an internal error.
    BrokenCalls,
    /// The faulty requests that would have started from one valid request.
    Mutations {
        of: String,
        revision: Revision,
        is_named: bool,
    },
    Feature(String),
    /// The flows of the scenario that the user gave.
    Scenario,
    /// The audit that the user asked for, as a whole.
    Audit,
    AuditPart(String),
    /// A saved finding that was to be replayed.
    Finding(String),
    /// A wrong answer that was seen once, and could not be tried again.
    SecondTry {
        id: String,
        level: Level,
        is_crash: bool,
    },
}

impl Untested {
    pub fn new(reason: Reason, detail: impl ToString) -> Self {
        Self { reason, detail: detail.to_string() }
    }

    pub fn of(self, subject: Subject) -> Gap {
        Gap { subject, why: self }
    }
}

impl Gap {
    fn remedy(&self) -> Option<&'static str> {
        let is_tool = matches!(self.subject, Subject::NamedTool(_) | Subject::Calls);
        Some(match self.why.reason {
            Reason::Unauthorized => {
                "Give credentials that allow these requests, with --bearer-env or -H."
            }
            Reason::RateLimited => {
                "Raise the rate limit or quota for this client, or test a deployment that has none."
            }
            Reason::SessionLost => {
                "Route each session to the worker that opened it, or test a single worker."
            }
            Reason::TimedOut => "Look in the server's log for a hang, or raise --timeout.",
            Reason::ServerDown => "Run the command again when the server is up.",
            Reason::TooSlow if is_tool => "Give it arguments that make it faster, with --args.",
            Reason::RequestFailed if self.subject == Subject::BrokenCalls => {
                "Look in the server's log for the cause, or give a tool arguments that work, with \
                --tool and --args."
            }
            Reason::RequestFailed if self.subject == Subject::Calls => {
                "Give a tool arguments that work, with --tool and --args."
            }
            Reason::RequestFailed if is_tool => "Give it arguments that work, with --args.",
            Reason::NoToolAllowed => "Name one with --tool.",
            _ => return None,
        })
    }
}

impl fmt::Display for Untested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}.", self.subject, self.why.detail.trim_end_matches('.'))?;
        self.remedy().map_or(Ok(()), |remedy| write!(f, " {remedy}"))
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Suite => f.write_str("The suite"),
            Self::Survival => f.write_str("The good request that ends the campaign"),
            Self::Rules(rules) => {
                let ids: Vec<_> = rules.iter().map(|rule| rule.id()).collect();
                write!(
                    f,
                    "The {} {}",
                    if ids.len() == 1 { "rule" } else { "rules" },
                    ids.join(", ")
                )
            }
            Self::Revision(revision) => write!(f, "The revision {revision}"),
            Self::NamedTool(name) => write!(f, "The tool {name:.60}"),
            Self::Calls | Self::BrokenCalls => f.write_str("Tool calls"),
            Self::Mutations { of, revision, .. } => {
                write!(f, "Mutations of {of:.60} in {revision}")
            }
            Self::Feature(name) => write!(f, "The feature {name}"),
            Self::Scenario => f.write_str("The scenario"),
            Self::Audit => f.write_str("The statelessness audit"),
            Self::AuditPart(name) => write!(f, "The audit's {name}"),
            Self::Finding(id) => write!(f, "The finding {id}"),
            Self::SecondTry { id, level, .. } => write!(f, "A possible {level} finding, {id}"),
        }
    }
}
