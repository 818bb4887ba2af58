//! What a search has seen, and the answer that it adds up to.

use std::time::Duration;

use super::rate_selector::bracket;
use crate::{
    analysis::judge,
    load::{Measured, first_of_each},
    result::{Limit, Measurement, Search, Step, StepOutcome, Warning},
    scenario::Plan,
    stats::{Threshold, Unit},
};

pub struct Record {
    pub steps: Vec<Step>,
    /// The pilot's, and then each step's.
    pub measured: Vec<Measured>,
    /// What ended the search, and why if the steps do not say.
    pub ending: (Limit, Option<String>),
    pub warnings: Vec<Warning>,
}

pub struct Found {
    pub search: Search,
    pub at_capacity: Option<Measurement>,
    pub warnings: Vec<Warning>,
}

impl Default for Record {
    fn default() -> Self {
        let ending = (Limit::Unfinished, Some("the search was interrupted".to_owned()));
        Self { steps: Vec::new(), measured: Vec::new(), ending, warnings: Vec::new() }
    }
}

impl Record {
    pub fn conclude(&self, plan: &Plan, step_thresholds: &[Threshold], length: Duration) -> Found {
        let bracket @ [_, high] = bracket(&self.steps);
        let (limit, reason) = (self.ending.0, self.reason(high));
        let mut warnings = self.warnings.clone();
        if limit == Limit::Generator {
            let message =
                format!("The generator gave out first, so the target may sustain more: {reason}.");
            warnings.push(Warning::new("generator_limit", message));
        }
        let best = self.best();
        let (shown, thresholds) = match best {
            Some((_, measured)) => (Some(measured), &plan.thresholds[..]),
            None => (self.measured.last(), step_thresholds),
        };
        let (measurement, doubts) =
            shown.cloned().map(|shown| (shown.measurement, shown.warnings)).unzip();
        // A step is too short to tell a leak from a heap that grows with the rate.
        warnings.extend(doubts.into_iter().flatten().filter(|one| one.code != "memory_growth"));
        let search = Search {
            capacity: best.map_or(0.0, |(step, _)| step.throughput),
            bracket,
            limit,
            reason,
            thresholds: measurement.iter().flat_map(|shown| judge(shown, thresholds)).collect(),
            step_s: length.as_secs_f64(),
            steps: self.steps.clone(),
        };
        let at_capacity = measurement.filter(|_| best.is_some());
        Found { search, at_capacity, warnings: first_of_each(warnings) }
    }

    /// The last sustained step at the rate that is the answer.
    pub fn best(&self) -> Option<(&Step, &Measured)> {
        let [low, _] = bracket(&self.steps);
        let mut steps = self.steps.iter().zip(self.measured.iter().skip(1));
        steps.rfind(|(step, _)| Some(step.rate) == low && step.is_sustained())
    }

    /// `high` is the lowest rate that was too much.
    fn reason(&self, high: Option<f64>) -> String {
        let (limit, why) = &self.ending;
        let fits_limit = |step: &&Step| {
            (step.outcome == StepOutcome::GeneratorGaveOut) == (*limit == Limit::Generator)
        };
        let failures =
            self.steps.iter().filter(|step| Some(step.rate) == high && !step.is_sustained());
        match (why, failures.max_by_key(fits_limit)) {
            (Some(why), _) => why.clone(),
            (_, Some(Step { rate, reason: Some(reason), .. })) => {
                format!("at {}, {reason}", Unit::PerSecond.show(*rate))
            }
            _ => "no higher rate was tried".to_owned(),
        }
    }
}
