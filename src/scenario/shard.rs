//! One of several generators that share a test, and the moment at which they start.

use std::{fmt, str::FromStr, time::SystemTime};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::error::{Error, Result, refuse};

/// One of several generators that share a test: it sends the flows `index`, `index + count`, …
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// From 0.
    pub index: u64,
    /// How many generators there are.
    pub count: u64,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |text: &str| text.trim().parse().ok();
        match text.split_once('/').and_then(|(i, n)| number(i).zip(number(n))) {
            Some((index, count)) if index < count && count <= 100_000 => Ok(Self { index, count }),
            _ => refuse!("a shard is I/N, with I from 0 to N-1 and N up to 100000, such as 0/4"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// An RFC 3339 time, with any offset from UTC.
#[derive(Clone, Copy, Debug)]
pub struct Moment(pub SystemTime);

impl FromStr for Moment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match chrono::DateTime::parse_from_rfc3339(text) {
            Ok(time) => Ok(Self(time.into())),
            Err(_) => refuse!("{text:?} is not a time with a zone, such as 2027-01-31T09:00:00Z"),
        }
    }
}
