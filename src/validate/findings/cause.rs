//! The identity of a finding. Its `Display` is the id that results and `--accept` lists hold.

use std::{borrow::Cow, fmt};

use super::AnyRule;
use crate::protocol::rules::Rule;

const INVALID_MESSAGE: &str = "invalid-message";
const REFUSAL: &str = "refusal";

/// Equal for violations that one bug is likely to explain.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// A rule that can be broken in one way, such as `result-type`.
    Rule(AnyRule),
    /// One of the ways to break a rule, such as `origin/served`.
    Detailed(AnyRule, Detail),
    /// A message that is not JSON-RPC gets no reply, whatever is wrong with it.
    InvalidMessageUnanswered,
    /// A refusal has the right code, and this wrong HTTP status.
    WrongStatus(u16),
    /// A refusal should have had the code `expected`.
    WrongError { expected: i64, got: AnswerKind },
}

/// What tells a cause from the others of its rule.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// A request that should have been refused was served.
    Served,
    Unanswered,
    /// The wrong answer was of this kind.
    Answer(AnswerKind),
    /// The process ended, with a status such as `exit status: 3`.
    Exit(String),
    /// The server no longer takes connections.
    Unreachable,
    /// The server takes good requests, and no longer serves them.
    Unresponsive,
    /// The server took no connections for a while, and then served again.
    Restarted,
    /// A word on which no decision depends, such as the name of a method.
    Label(Cow<'static, str>),
}

/// The kind of an answer, without anything that differs from one request to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AnswerKind {
    pub status: Option<u16>,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Result,
    /// A JSON-RPC error with this code.
    Error(i64),
    /// A request from the server.
    Request,
    /// A stream that stays open.
    Stream,
    /// An HTTP body that holds no response.
    Plain,
    Silence,
    Closed,
    Exit,
}

impl Cause {
    /// Whether an id can begin with this, up to its first slash.
    pub fn is_family(name: &str) -> bool {
        let mut codes = Rule::ALL.iter().flat_map(|rule| rule.row().codes);
        [INVALID_MESSAGE, REFUSAL].contains(&name)
            || AnyRule::find(name).is_some()
            || codes.any(|code| name == format!("{REFUSAL}{code}"))
    }

    /// Whether a faulty request was refused, but in the wrong way.
    pub fn is_wrong_refusal(&self) -> bool {
        matches!(self, Self::WrongStatus(_) | Self::WrongError { .. })
    }
}

impl AnswerKind {
    pub fn is_unanswered(self) -> bool {
        matches!(self.ending, Ending::Silence | Ending::Closed | Ending::Exit)
    }
}

impl From<&'static str> for Detail {
    fn from(label: &'static str) -> Self {
        Self::Label(label.into())
    }
}

impl From<String> for Detail {
    fn from(label: String) -> Self {
        Self::Label(label.into())
    }
}

impl From<AnswerKind> for Detail {
    fn from(kind: AnswerKind) -> Self {
        Self::Answer(kind)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rule(rule) => f.write_str(rule.id()),
            Self::Detailed(rule, detail) => write!(f, "{}/{detail}", rule.id()),
            Self::InvalidMessageUnanswered => write!(f, "{INVALID_MESSAGE}/{}", Detail::Unanswered),
            Self::WrongStatus(status) => write!(f, "{REFUSAL}/{status}"),
            Self::WrongError { expected, got } => write!(f, "{REFUSAL}{expected}/{got}"),
        }
    }
}

impl fmt::Display for Detail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Served => f.write_str("served"),
            Self::Unanswered => f.write_str("unanswered"),
            Self::Answer(kind) => kind.fmt(f),
            Self::Exit(status) => f.write_str(&status.replace(": ", " ").replace(' ', "-")),
            Self::Unreachable => f.write_str("unreachable"),
            Self::Unresponsive => f.write_str("unresponsive"),
            Self::Restarted => f.write_str("restarted"),
            Self::Label(label) => f.write_str(label),
        }
    }
}

impl fmt::Display for AnswerKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(status) = self.status {
            write!(f, "{status}:")?;
        }
        f.write_str(match self.ending {
            Ending::Error(code) => return write!(f, "{code}"),
            Ending::Result => "result",
            Ending::Request => "request",
            Ending::Stream => "stream",
            Ending::Plain => "plain",
            Ending::Silence => "silence",
            Ending::Closed => "closed",
            Ending::Exit => "exit",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{super::ResponseRule, *};

    #[test]
    fn each_kind_of_cause_has_the_id_that_saved_results_hold() {
        let kind = |status, ending| AnswerKind { status, ending };
        let detailed = |rule: ResponseRule, detail| Cause::Detailed(rule.into(), detail);
        for (cause, id) in [
            (Cause::Rule(ResponseRule::Stdout.into()), "stdout-noise"),
            (Cause::Detailed(Rule::Origin.into(), Detail::Served), "origin/served"),
            (Cause::InvalidMessageUnanswered, "invalid-message/unanswered"),
            (Cause::WrongStatus(200), "refusal/200"),
            (
                Cause::WrongError { expected: -32020, got: kind(Some(400), Ending::Error(-32600)) },
                "refusal-32020/400:-32600",
            ),
            (
                detailed(ResponseRule::Serve, kind(None, Ending::Silence).into()),
                "valid-request/silence",
            ),
            (
                detailed(ResponseRule::Survive, Detail::Exit("signal: 6 (SIGABRT)".into())),
                "crash/signal-6-(SIGABRT)",
            ),
            (detailed(ResponseRule::Shape, "tools/call".into()), "result-shape/tools/call"),
        ] {
            assert_eq!(cause.to_string(), id);
            assert!(Cause::is_family(id.split('/').next().unwrap()), "{id}");
        }
        assert!(!Cause::is_family("refusals") && !Cause::is_family("orgin"));
    }
}
