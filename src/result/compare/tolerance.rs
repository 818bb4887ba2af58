//! How much worse a figure may get before it matters.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How much worse each figure may get, as shares from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, clap::Args)]
#[command(next_help_heading = "Comparison", about = None, long_about = None)]
pub struct Tolerance {
    /// How much worse p50, p90 and throughput may get
    #[arg(long = "tolerance", value_name = "PERCENT", default_value = "5%", value_parser = percent)]
    pub typical: f64,
    /// How much worse p99 and p99.9 may get [default: twice --tolerance]
    #[arg(long = "tail-tolerance", value_name = "PERCENT", value_parser = percent)]
    pub tail: Option<f64>,
    /// How many percentage points the error rate may rise
    #[arg(long = "error-tolerance", value_name = "PERCENT", default_value = "0.1%", value_parser = percent)]
    pub errors: f64,
}

impl Tolerance {
    /// The share for p99 and p99.9: as set, or else twice the typical one.
    pub fn tail(&self) -> f64 {
        self.tail.unwrap_or(2.0 * self.typical)
    }
}

impl Default for Tolerance {
    fn default() -> Self {
        Self { typical: 0.05, tail: None, errors: 0.001 }
    }
}

/// The sign is required, because `0.5` could mean a half or half a percent.
fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let share = number.filter(|number| number.is_finite() && *number > 0.0).map(|n| n / 100.0);
    share.ok_or("write a percentage above zero with its sign, like 5%")
}
