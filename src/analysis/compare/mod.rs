//! Whether a new run is slower than a base. The unit of evidence is the repetition or a block of
//! consecutive calls, because slow calls come in clusters.

mod advice;
mod change;
mod figure;
mod kind;
mod releases;
mod sample;
mod scale;
mod schemas;
mod test;

use serde_json::{Map, Value};

pub use self::{
    advice::protocol_doubt,
    test::{ALLOWANCE, FALSE_PASS_RATE},
};
use super::workload;
use crate::result::{
    Body, Document, Run, Warning,
    compare::{Change, Comparison, Method, Side, Tolerance, Verdict},
};

/// With fewer repetitions a side, their spread says too little about the noise.
pub const MIN_REPETITIONS: usize = 5;
/// The chance that any interval of a comparison wrongly lies on the worse side of zero.
pub const FALSE_ALARM_RATE: f64 = 0.005;
/// Welch intervals aim at a rate that is this many times lower.
const DRIFT_RESERVE: f64 = 3.0;

/// Why two results cannot be compared.
#[derive(Debug, thiserror::Error)]
pub enum Incomparable {
    /// One of them is of another kind.
    #[error("only two results of `run` or `merge`, or two of `check`, can be compared")]
    NotARun,
    /// They measured different things, as the text says.
    #[error("the workloads differ, base against new: {0}")]
    Workload(String),
}

/// The run in a saved result, if one of this workload can be compared with it.
pub fn base_for<'a>(
    saved: &'a Document,
    workload: &Map<String, Value>,
) -> Result<&'a Run, Incomparable> {
    let Body::Run(run) = &saved.body else { return Err(Incomparable::NotARun) };
    match workload::difference(&run.setup.workload, workload) {
        Some(difference) => Err(Incomparable::Workload(difference)),
        None => Ok(run),
    }
}

impl Comparison {
    /// Compares runs that were measured apart.
    pub fn independent(base: &Run, new: &Run, tolerance: Tolerance) -> Self {
        Self::by(Method::Welch, base, new, tolerance)
    }

    /// Compares runs whose nth repetitions were measured back to back, so that drift cancels.
    /// A last repetition without a partner is left out of the intervals.
    pub fn paired(base: &Run, new: &Run, tolerance: Tolerance) -> Self {
        Self::by(Method::Paired, base, new, tolerance)
    }

    /// Compares saved results of one workload, and names what else differs between them.
    pub fn of_results(
        base: &Document,
        new: &Document,
        tolerance: Tolerance,
    ) -> Result<(Self, Vec<Warning>), Incomparable> {
        let Body::Run(new_run) = &new.body else { return Err(Incomparable::NotARun) };
        let base_run = base_for(base, &new_run.setup.workload)?;
        let mut comparison = Self::independent(base_run, new_run, tolerance);
        let sides = [(base, base_run), (new, new_run)];
        if let Some(advice) = advice::complete_first(sides)
            && comparison.verdict != Verdict::Regressed
        {
            (comparison.verdict, comparison.advice) = (Verdict::Inconclusive, Some(advice));
        }
        Ok((comparison, advice::doubts(sides)))
    }

    fn by(method: Method, base: &Run, new: &Run, tolerance: Tolerance) -> Self {
        let fewest = base.each_repetition().len().min(new.each_repetition().len());
        let method = if fewest < MIN_REPETITIONS { Method::Allowance } else { method };
        let groups = figure::all([base, new], method != Method::Allowance, tolerance);
        // Bonferroni: the figures that can raise an alarm share the risk.
        let figures = groups.iter().flat_map(|group| &group.figures);
        let tests = figures.filter(|figure| figure.can_raise_alarm).count();
        // Between runs that were measured apart, some drift goes unseen and adds alarms of its own.
        let reserve = if method == Method::Welch { DRIFT_RESERVE } else { 1.0 };
        let risk = FALSE_ALARM_RATE / reserve / tests.max(1) as f64;
        let mut changes = Vec::new();
        for group in groups {
            let judge = |figure| Change::of(figure, &group, method, tolerance, risk);
            changes.extend(group.figures.iter().map(judge));
        }

        let verdict = Verdict::of(&changes);
        let mut comparison = Self {
            verdict,
            method,
            tolerance,
            setup: new.setup.clone(),
            base: Side::of(base),
            new: Side::of(new),
            changes,
            advice: None,
        };
        comparison.advice = (verdict == Verdict::Inconclusive).then(|| advice::next(&comparison));
        comparison
    }
}

impl Verdict {
    fn of(changes: &[Change]) -> Self {
        let worst = changes.iter().filter_map(|change| change.verdict).max();
        match worst {
            Some(Self::Improved) if changes.iter().any(Change::is_more_errors) => Self::Unchanged,
            worst => worst.unwrap_or(Self::Inconclusive),
        }
    }
}

impl Side {
    fn of(run: &Run) -> Self {
        Self {
            target: run.target.clone(),
            started: run.measurement.started.clone(),
            repetitions: run.each_repetition().len(),
            totals: run.measurement.totals,
            latency_us: run.measurement.latency_us.clone(),
        }
    }
}
