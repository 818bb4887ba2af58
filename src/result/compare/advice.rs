//! What stands in the way of a verdict, and what to do about it.

use super::{Change, Comparison, Method, Verdict, figure::MIN_BEYOND};
use crate::{
    result::{Document, Machine, Run, Status, Warning},
    stats::Unit,
};

const MAX_SUGGESTED: f64 = 100.0;

/// What to run after an inconclusive comparison.
pub fn next(comparison: &Comparison) -> String {
    let Comparison { changes, method, .. } = comparison;
    let open = || changes.iter().filter(|change| change.verdict == Some(Verdict::Inconclusive));
    let noted = |note| open().any(|change| change.note.as_deref() == Some(note));
    if !changes.iter().any(Change::is_judged_latency) {
        return format!(
            "No percentile could be judged: even the median needs {} ok calls in every \
             repetition. Run both sides for longer.",
            2 * MIN_BEYOND
        );
    }
    if noted(Change::GENERATOR) {
        return "The verdict turns on the generator's own lag or dropped calls. Run again with more \
                --threads, a lower --rate or a quieter machine."
            .into();
    }
    if noted(Change::TIMED_OUT) {
        return "Calls timed out or were dropped, which hides their latency. Run \
                both with a lower load or a longer --timeout."
            .into();
    }
    if *method == Method::Allowance {
        return "Run both sides with --repeat 10, so that the noise is measured.".into();
    }
    let repetitions = comparison.base.repetitions.min(comparison.new.repetitions) as f64;
    let factor = open().filter_map(shortfall).fold(1.5, f64::max);
    let needed = (repetitions * factor).min(MAX_SUGGESTED.max(2.0 * repetitions)).ceil();
    let other = match method {
        Method::Paired => "use longer blocks",
        _ => "use `mcpvolley ab`, which cancels the machine's drift",
    };
    format!("Run both sides with --repeat {needed}, or {other}.")
}

/// How many times more repetitions would decide a change, if its estimate stays where it is.
fn shortfall(change: &Change) -> Option<f64> {
    let [low, high] = change.interval?;
    let worsening = change.estimate? * if change.unit == Unit::PerSecond { -1.0 } else { 1.0 };
    let room = worsening.max(2.0 * change.tolerance - worsening);
    Some(((high - low) / 2.0 / room).powi(2))
}

/// What differs between two results, apart from the server under test.
pub fn doubts(sides: [(&Document, &Run); 2]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let [base, new] = sides.map(|(document, _)| {
        let Machine { os, arch, cpu, cores } = &document.machine;
        format!("{cores} x {cpu}, {os} {arch}")
    });
    if base != new {
        let message = format!(
            "The base was measured on another machine ({base}, against {new}), so this also \
             compares the machines. `mcpvolley ab` measures both servers on one."
        );
        warnings.push(Warning::new("different_machine", message));
    }
    warnings.extend(protocol_doubt(sides.map(|(_, run)| run)));
    for (name, (document, run)) in ["base", "new"].into_iter().zip(sides) {
        let interrupted = (document.status == Status::Interrupted).then_some("was interrupted");
        if let Some(reason) = interrupted.or(run.shard.map(|_| "is one shard")) {
            let message = format!("The {name} run {reason}, so it is only a part of its test.");
            warnings.push(Warning::new("partial_result", message));
        }
    }
    warnings
}

#[doc(hidden)]
pub fn protocol_doubt(runs: [&Run; 2]) -> Option<Warning> {
    let [base, new] =
        runs.map(|run| format!("{} over {}", run.target.protocol, run.target.transport));
    let message = format!("The base spoke {base}, and the new run {new}.");
    (base != new).then(|| Warning::new("different_protocol", message))
}
