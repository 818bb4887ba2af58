//! The result of a search for the highest rate that a target sustains.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Judgement, Measurement, Status, TargetInfo, Totals};
use crate::stats::Summary;

/// What `capacity` saves.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Capacity {
    /// What was measured.
    pub target: TargetInfo,
    /// The scenario's name, or the tool's.
    pub name: String,
    /// The answer, and the steps that led to it.
    #[serde(flatten)]
    pub search: Search,
    /// The last step at the rate that was found.
    pub at_capacity: Option<Measurement>,
}

/// One search for the highest sustained rate.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Search {
    /// Ok calls per second at the highest sustained rate, or 0 if there was none.
    pub capacity: f64,
    /// The highest offered rate that was sustained, and the lowest above it that was not.
    pub bracket: [Option<f64>; 2],
    /// What ended it.
    pub limit: Limit,
    /// What went wrong just above the capacity, or why the search did not get that far.
    pub reason: String,
    /// Judged at the capacity or, if no rate was sustained, at the last that was tried.
    pub thresholds: Vec<Judgement>,
    /// The length of a step, in seconds. Steps of a mix with a rare call can be longer.
    pub step_s: f64,
    /// In the order in which they ran.
    pub steps: Vec<Step>,
}

/// What ended a search. Unless it is the target, the capacity is only a lower bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// It could not sustain a higher rate.
    Target,
    /// It could not offer a higher rate.
    Generator,
    /// The highest rate that was allowed was sustained.
    MaxRate,
    /// It was interrupted, the steps kept disagreeing or had too few calls, or the target did not recover from one.
    Unfinished,
}

/// One rate that was tried.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    /// Offered calls, or flows, per second.
    pub rate: f64,
    /// Whether the rate was sustained.
    pub outcome: StepOutcome,
    /// Why it was not sustained.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Ok calls per second, without any that only added to a queue.
    pub throughput: f64,
    /// The calls that ended in the second half, as a share of those scheduled in it. If one call of
    /// a mix had a queue of its own, this is that call's share.
    pub completed: f64,
    /// A step ends once it cannot pass, and the calls that it leaves are `cancelled`.
    pub totals: Totals,
    /// Of ok calls.
    pub latency_us: Summary,
    /// How late the generator itself woke.
    pub lag_us: Summary,
}

/// How a step ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepOutcome {
    /// The target kept up, and met the thresholds.
    Sustained,
    /// Its second half completed under 99% of what it scheduled.
    FellBehind,
    /// Latency rose through the step, as it does when a queue grows.
    LatencyClimbed,
    /// A threshold failed.
    MissedThreshold,
    /// It failed through the generator's own limits.
    GeneratorGaveOut,
}

impl Search {
    /// Inconclusive if the generator or an unfinished search left the answer open, or a threshold had no calls behind it.
    pub fn status(&self) -> Status {
        let has_missed = Judgement::worst(&self.thresholds) == Status::Failed;
        match self.limit {
            Limit::Generator | Limit::Unfinished => Status::Inconclusive,
            Limit::MaxRate if has_missed => Status::Inconclusive,
            _ if has_missed || self.bracket[0].is_none() => Status::Failed,
            Limit::Target | Limit::MaxRate => Judgement::worst(&self.thresholds),
        }
    }
}

impl Step {
    /// Whether the target kept up, and met the thresholds.
    pub fn is_sustained(&self) -> bool {
        self.outcome == StepOutcome::Sustained
    }
}
