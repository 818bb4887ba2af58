//! The figures that a threshold can be about, with their names and units as users write them.

use super::Unit;

const TIME_UNITS: &[(&str, f64)] =
    &[("us", 1.0), ("µs", 1.0), ("μs", 1.0), ("ms", 1e3), ("s", 1e6), ("m", 6e7), ("min", 6e7)];
const RATE_UNITS: &[(&str, f64)] = &[("", 1.0), ("/s", 1.0), ("rps", 1.0), ("/min", 1.0 / 60.0)];
const SIZE_UNITS: &[(&str, f64)] =
    &[("b", 1.0), ("kb", 1e3), ("mb", 1e6), ("kib", 1024.0), ("mib", 1_048_576.0)];

/// What a threshold limits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Metric {
    /// The latency at a quantile from 0 to 1, in microseconds. `max` is quantile 1.
    Quantile(f64),
    /// The mean latency, in microseconds.
    Mean,
    /// Failed and dropped calls, as a share from 0 to 1.
    ErrorRate,
    /// Ok calls per second.
    Throughput,
    /// Bytes of the target's memory per 1,000 calls.
    MemoryGrowth,
    /// The share of a closed loop's time, from 0 to 1, that its callers spent on calls that timed out.
    TimeoutShare,
    /// Subscriptions that the server never acknowledged.
    UnacknowledgedSubscriptions,
    /// How often a stdio server ended during the run, and had to be started again.
    Restarts,
}

impl Metric {
    /// Of its limits and readings.
    pub fn unit(self) -> Unit {
        match self {
            Self::Quantile(_) | Self::Mean => Unit::Microseconds,
            Self::ErrorRate | Self::TimeoutShare => Unit::Share,
            Self::Throughput => Unit::PerSecond,
            Self::MemoryGrowth => Unit::Bytes,
            Self::UnacknowledgedSubscriptions | Self::Restarts => Unit::Number,
        }
    }

    /// Whether it can be measured for one step of a scenario.
    pub(super) fn is_per_step(self) -> bool {
        matches!(self, Self::Quantile(_) | Self::Mean | Self::ErrorRate | Self::Throughput)
    }

    pub(super) fn named(name: &str) -> Result<Self, String> {
        match name {
            "max" | "p100" => Ok(Self::Quantile(1.0)),
            "median" => Ok(Self::Quantile(0.5)),
            "mean" | "avg" => Ok(Self::Mean),
            "error_rate" => Ok(Self::ErrorRate),
            "throughput" => Ok(Self::Throughput),
            "memory_growth" => Ok(Self::MemoryGrowth),
            "restarts" => Ok(Self::Restarts),
            "timeout_share" => Ok(Self::TimeoutShare),
            "unacknowledged_subscriptions" => Ok(Self::UnacknowledgedSubscriptions),
            _ => name.strip_prefix('p').and_then(quantile).map(Self::Quantile).ok_or(format!(
                "there is no metric `{name}`; use a percentile (p50, p99, p99.9), max, mean, \
                 error_rate, throughput, memory_growth, timeout_share, restarts or unacknowledged_subscriptions"
            )),
        }
    }

    pub(super) fn limit(self, text: &str) -> Result<f64, String> {
        let (units, example) = match self {
            Self::Quantile(_) | Self::Mean => {
                (TIME_UNITS, "a time with its unit, like 50ms or 1.5s")
            }
            Self::ErrorRate | Self::TimeoutShare => {
                (&[("%", 0.01)][..], "a percentage up to 100, like 0.5%")
            }
            Self::UnacknowledgedSubscriptions | Self::Restarts => {
                (&[("", 1.0)][..], "a number, like 0")
            }
            Self::Throughput => (RATE_UNITS, "calls per second, like 500/s"),
            Self::MemoryGrowth => (SIZE_UNITS, "a size per 1,000 calls, like 100kB"),
        };
        let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
        let (number, unit) = text.split_at(end);
        let scale = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit));
        match (number.parse::<f64>(), scale) {
            (Ok(0.0), None) if unit.is_empty() => Ok(0.0),
            // Dividing keeps 7% equal to 7 calls in 100, which multiplying by 0.01 does not.
            (Ok(percent @ 0.0..=100.0), Some(_)) if self.unit() == Unit::Share => {
                Ok(percent / 100.0)
            }
            (Ok(number), Some((_, scale))) if self.unit() != Unit::Share => Ok(number * scale),
            _ => Err(format!("the limit must be {example}")),
        }
    }
}

/// `99`, `99.9`, `(95)` as k6 writes it, and `999` for 99.9.
fn quantile(digits: &str) -> Option<f64> {
    let digits = digits.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(digits);
    if !digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        return None;
    }
    let nines = digits.starts_with("99") && !digits.contains('.');
    let quantile: f64 =
        if nines { format!("0.{digits}") } else { format!("{digits}e-2") }.parse().ok()?;
    (quantile > 0.0 && quantile <= 1.0).then_some(quantile)
}
