//! What became of one threshold.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Status;
use crate::stats::{Reading, Threshold};

/// One threshold, held against a measurement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    /// As the user wrote it.
    pub threshold: Threshold,
    /// Inconclusive without data, or when only the generator is to blame.
    pub status: Status,
    /// Microseconds, a share from 0 to 1, calls per second or bytes. Null without data.
    pub observed: Option<Reading>,
    /// What a reader needs beside the figure, such as why it is inconclusive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Judgement {
    /// Passed, if there are none.
    pub fn worst(judgements: &[Self]) -> Status {
        judgements.iter().map(|judgement| judgement.status).max().unwrap_or(Status::Passed)
    }
}
