//! What results of every kind share.

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use super::{
    Ab, Capacity, Probe, Run, Scale,
    compare::Compared,
    findings::Validation,
    status::{Status, Warning},
};

/// The version of the saved format that this build writes.
pub const FORMAT: u32 = 1;

/// One saved result, of any kind.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Document {
    /// The version of the saved format.
    pub format: u32,
    /// What the exit code says.
    pub status: Status,
    /// The version of mcpvolley that wrote this.
    pub mcpvolley: String,
    /// RFC 3339.
    pub created: String,
    /// Where it was measured.
    pub machine: Machine,
    /// Doubts about the measurement, and likely causes.
    pub warnings: Vec<Warning>,
    /// The variables that stand for secrets in the findings' cases. `replay` needs them exported.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<String>,
    /// What is particular to the command.
    #[serde(flatten)]
    pub body: Body,
}

impl Document {
    /// A result of this build, on this machine, made now.
    pub fn new(body: Body, status: Status, warnings: Vec<Warning>) -> Self {
        Self {
            format: FORMAT,
            status,
            mcpvolley: env!("CARGO_PKG_VERSION").to_owned(),
            created: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            machine: Machine::this(),
            warnings,
            variables: Vec::new(),
            body,
        }
    }

    /// The JSON Schema of saved results.
    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(Self)
    }
}

/// The part of a result that depends on its `kind`, which is the command.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Body {
    /// What a target offers.
    Probe(Box<Probe>),
    /// The fixed suite, and the release record.
    Check(Box<super::Validation>),
    /// A campaign of planted faults.
    Fuzz(Box<super::Validation>),
    /// Earlier findings, tried again.
    Replay(Box<super::Validation>),
    /// A load test, or its shards merged.
    Run(Box<Run>),
    /// The highest sustained rate.
    Capacity(Box<Capacity>),
    /// Capacity against the number of replicas.
    Scale(Box<Scale>),
    /// Two saved results against each other.
    Compare(Compared),
    /// Two live targets against each other.
    Ab(Box<Ab>),
}

/// The machine that generated the load.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Machine {
    /// Such as `linux`.
    pub os: String,
    /// Such as `x86_64`.
    pub arch: String,
    /// The processor's brand.
    pub cpu: String,
    /// Logical processors.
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

impl Body {
    /// The body of `check`, `fuzz` or `replay`.
    pub fn validation(&self) -> Option<&Validation> {
        match self {
            Self::Check(found) | Self::Fuzz(found) | Self::Replay(found) => Some(found),
            _ => None,
        }
    }
}
