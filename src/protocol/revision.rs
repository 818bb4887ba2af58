//! The published revisions of the protocol, and the two eras they fall into.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A published revision. Later revisions compare greater.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub enum Revision {
    /// With the HTTP+SSE transport.
    #[serde(rename = "2024-11-05")]
    V2024_11_05,
    /// Brought Streamable HTTP, and batches.
    #[serde(rename = "2025-03-26")]
    V2025_03_26,
    /// Brought the version header and elicitation, and dropped batches.
    #[serde(rename = "2025-06-18")]
    V2025_06_18,
    /// The last with a handshake and sessions.
    #[serde(rename = "2025-11-25")]
    V2025_11_25,
    /// Stateless: each request carries its own version and capabilities.
    #[serde(rename = "2026-07-28")]
    V2026_07_28,
}

impl Revision {
    /// Oldest first.
    pub const ALL: [Self; 5] = [
        Self::V2024_11_05,
        Self::V2025_03_26,
        Self::V2025_06_18,
        Self::V2025_11_25,
        Self::V2026_07_28,
    ];
    /// The newest that this build speaks.
    pub const LATEST: Self = Self::V2026_07_28;
    /// The newest that opens with `initialize`.
    pub const LATEST_LEGACY: Self = Self::V2025_11_25;

    /// Its date, as messages carry it.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    /// The revision with exactly this date, if one was published.
    pub fn find(date: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|revision| revision.as_str() == date)
    }

    /// Whether it does without `initialize`.
    pub fn is_modern(self) -> bool {
        self > Self::LATEST_LEGACY
    }

    /// Modern or legacy, and never dual.
    pub fn era(self) -> Era {
        if self.is_modern() { Era::Modern } else { Era::Legacy }
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A text that is not the date of a published revision.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an MCP revision; they are {known}", known = Revision::ALL.map(Revision::as_str).join(", "))]
pub struct UnknownRevision(String);

impl FromStr for Revision {
    type Err = UnknownRevision;

    fn from_str(date: &str) -> Result<Self, Self::Err> {
        Self::find(date).ok_or_else(|| UnknownRevision(date.to_owned()))
    }
}

/// Modern requests carry their own metadata; legacy ones follow an `initialize` handshake.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Era {
    /// Revisions from 2026-07-28 on.
    Modern,
    /// Revisions up to 2025-11-25.
    Legacy,
    /// A server that speaks both.
    Dual,
}

impl fmt::Display for Era {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Modern => "modern",
            Self::Legacy => "legacy",
            Self::Dual => "dual",
        })
    }
}
