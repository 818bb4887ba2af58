//! What a test can show about a rule, and why it may show nothing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the evidence says about one rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RuleOutcome {
    /// It was tested, and no finding breaks it.
    Held,
    /// A finding breaks it.
    Broken,
    /// No case showed anything about it.
    NotTested(Reason),
}

/// Why something was not tested.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The server refused the credentials, or their scope.
    Unauthorized,
    /// A rate limit or a quota refused the request.
    RateLimited,
    /// The server did not know a session that it had opened.
    SessionLost,
    /// No answer came within the timeout, or the server answered 408.
    TimedOut,
    /// The server could not be reached.
    ServerDown,
    /// A request that had to succeed first got an error.
    RequestFailed,
    /// The call is too slow to be sent many times.
    TooSlow,
    /// No tool that could show it may be called.
    NoToolAllowed,
    /// The server, its transport or the command gave it nothing to work on.
    NotApplicable,
    /// A wrong answer did not come back on a second try.
    NotReproduced,
    /// This machine, or one of mcpvolley's own limits, was in the way.
    OwnLimit,
}

impl Reason {
    /// A few words that fit after "the cases were" or "the rules were".
    pub fn describe(self) -> &'static str {
        match self {
            Self::Unauthorized => "refused for their credentials",
            Self::RateLimited => "refused by a rate limit or quota",
            Self::SessionLost => "refused for an unknown session",
            Self::TimedOut => "not answered in time",
            Self::ServerDown => "not sent, as the server was down",
            Self::RequestFailed => "held up by an earlier request that failed",
            Self::TooSlow => "too slow",
            Self::NoToolAllowed => "in need of a tool that may be called",
            Self::NotApplicable => {
                "left out, as they need another transport, era, tool or command, or more cases"
            }
            Self::NotReproduced => "broken once, and not on a second try",
            Self::OwnLimit => "past a limit of mcpvolley or this machine",
        }
    }

    /// Whether the server turned the request away without looking at it.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::Unauthorized | Self::RateLimited | Self::SessionLost)
    }

    /// Whether there was something to test, and the server refused it or never answered.
    pub fn is_obstacle(self) -> bool {
        self.is_refusal() || matches!(self, Self::TimedOut | Self::ServerDown)
    }
}
