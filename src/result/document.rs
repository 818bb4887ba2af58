//! What results of every kind share.

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use super::{Ab, Capacity, Probe, Run, Scale, compare::Compared};

/// The version of the saved format that this build writes.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Document {
    pub format: u32,
    pub status: Status,
    /// The version of mcpvolley that wrote this.
    pub mcpvolley: String,
    /// RFC 3339.
    pub created: String,
    pub machine: Machine,
    pub warnings: Vec<Warning>,
    #[serde(flatten)]
    pub body: Body,
}

impl Document {
    pub fn new(body: Body, status: Status, warnings: Vec<Warning>) -> Self {
        Self {
            format: FORMAT,
            status,
            mcpvolley: env!("CARGO_PKG_VERSION").to_owned(),
            created: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            machine: Machine::this(),
            warnings,
            body,
        }
    }

    /// The JSON Schema of saved results.
    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(Self)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Body {
    Probe(Box<Probe>),
    Check(Box<super::Validation>),
    Fuzz(Box<super::Validation>),
    Replay(Box<super::Validation>),
    Run(Box<Run>),
    Capacity(Box<Capacity>),
    Scale(Box<Scale>),
    Compare(Compared),
    Ab(Box<Ab>),
}

/// How a command ended. Of two, the greater is the one to report.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Inconclusive,
    Failed,
    Interrupted,
}

impl Status {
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
    pub code: String,
    pub message: String,
}

impl Warning {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }
}

/// The machine that generated the load.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Machine {
    pub os: String,
    pub arch: String,
    pub cpu: String,
    pub cores: usize,
}

impl Machine {
    fn this() -> Self {
        let system =
            System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        let cpus = system.as_ref().map(System::cpus).unwrap_or_default();
        Self {
            os: std::env::consts::OS.to_owned(),
            arch: std::env::consts::ARCH.to_owned(),
            cpu: cpus.first().map(|cpu| cpu.brand().to_owned()).unwrap_or_default(),
            cores: cpus.len(),
        }
    }
}
