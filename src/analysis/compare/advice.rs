//! What stands in the way of a verdict, and what to do about it.

use super::MIN_REPETITIONS;
use crate::result::{
    Document, Machine, Run, Status, Warning,
    compare::{Change, Comparison, Method, Verdict},
};

const MAX_SUGGESTED: f64 = 100.0;
/// What is asked for when an interval has no end, so that nothing better can be computed.
const DEFAULT_SHORTFALL: f64 = 3.0;

/// What to run after an inconclusive comparison.
pub fn next(comparison: &Comparison) -> String {
    let Comparison { changes, method, .. } = comparison;
    let open = || changes.iter().filter(|change| change.verdict == Some(Verdict::Inconclusive));
    let with_note = |note| open().filter(move |change| change.note.as_deref() == Some(note));
    let noted = |note| with_note(note).next().is_some();
    let repetitions = comparison.base.repetitions.min(comparison.new.repetitions) as f64;
    if let Some(empty) = with_note(Change::NO_CALLS).next() {
        let side = if empty.base.is_none() { "base" } else { "new" };
        let of_call = empty.call.as_ref().map(|call| format!(" of `{call}`")).unwrap_or_default();
        return format!(
            "The {side} run has no ok call{of_call}, so there is no latency to compare. If the \
             calls failed or were cancelled, correct that. If none was made, run for longer."
        );
    }
    let shortfalls = with_note(Change::TOO_FEW).filter_map(|one| Some((one, one.shortfall?)));
    if let Some((thinnest, factor)) = shortfalls.max_by(|a, b| a.1.total_cmp(&b.1)) {
        return format!(
            "There are too few calls to judge {}: a side needs 20 for p50, 100 for p90 and 1,000 \
             for p99. Run both sides at least {} times as long, or with --repeat {} or more.",
            thinnest.name(),
            (factor * 10.0).ceil() / 10.0,
            (repetitions * factor).ceil(),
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
    if noted(Change::TOO_BRIEF) {
        return format!(
            "A side's calls fall in too few intervals to show how its latency varies. Run both \
             sides for 2 s or more, or with --repeat {MIN_REPETITIONS} or more."
        );
    }
    if *method == Method::Allowance {
        return "Run both sides with --repeat 10, so that the noise is measured.".into();
    }
    let factor = open().map(|one| one.shortfall.unwrap_or(DEFAULT_SHORTFALL)).fold(1.5, f64::max);
    let needed = (repetitions * factor).min(MAX_SUGGESTED.max(2.0 * repetitions)).ceil();
    let other = match method {
        Method::Paired => "use longer blocks",
        _ => "use `mcpvolley ab`, which cancels the machine's drift",
    };
    format!("Run both sides with --repeat {needed}, or {other}.")
}

/// What to do if a result is only a part of its test, since the missing part could hold a regression.
pub fn complete_first(sides: [(&Document, &Run); 2]) -> Option<String> {
    let (name, reason, remedy) = partial(sides).next()?;
    Some(format!("The {name} run {reason}, so the comparison cannot pass. {remedy}"))
}

/// The name of each side that is not a whole test, why, and the remedy.
fn partial(
    sides: [(&Document, &Run); 2],
) -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    ["base", "new"].into_iter().zip(sides).filter_map(|(name, (document, run))| {
        if document.status == Status::Interrupted {
            return Some((name, "was interrupted", "Run it again to its end."));
        }
        run.shard.map(|_| (name, "is one shard", "Join its shards with `mcpvolley merge`."))
    })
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
    for (name, reason, _) in partial(sides) {
        let message = format!("The {name} run {reason}, so it is only a part of its test.");
        warnings.push(Warning::new("partial_result", message));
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
