//! How a command ended, and the doubts about it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a command ended. Of two, the greater is the one to report.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Exit code 0.
    Passed,
    /// Exit code 3: the generator fell short, or the data cannot decide.
    Inconclusive,
    /// Exit code 1: a threshold, a finding or a regression.
    Failed,
    /// Exit code 130: the result is partial.
    Interrupted,
}

impl Status {
    /// What the command line exits with.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Passed => 0,
            Self::Failed => 1,
            Self::Inconclusive => 3,
            Self::Interrupted => 130,
        }
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A doubt about a measurement, or a likely cause, with its remedy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    /// Its name for scripts, such as `nagle_stall`.
    pub code: String,
    /// For people.
    pub message: String,
}

impl Warning {
    #[doc(hidden)]
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }
}
