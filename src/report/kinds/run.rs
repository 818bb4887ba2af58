//! A load test.

use super::{compare, measurement, processes, timeline};
use crate::{
    report::outline::{Cell, Log, Outline, Table, Tone},
    result::{Judgement, Run, Setup, Status},
};

pub fn describe(run: &Run, outline: &mut Outline) {
    let measured = &run.measurement;
    outline.title = format!("run {}", run.setup.name).into();
    outline.headline = headline(run).into();
    super::describe_target(&run.target, outline);
    outline.fact("load", load(&run.setup, run.each_repetition().len()));
    if let Some(shard) = run.shard {
        let (index, count) = (shard.index, shard.count);
        outline.fact("shard", format!("{index}/{count}; `mcpvolley merge` judges the whole test"));
    }
    outline.fact("calls", measurement::totals(measured));
    measurement::figures(measured, outline);

    thresholds(&run.thresholds, outline);
    if let Some(comparison) = &run.baseline {
        compare::sections(comparison, "Against the baseline", outline);
    }
    processes::faults(&measured.faults, outline.section("Faults"));
    outline.section("Errors").table(measurement::errors(measured));
    measurement::latency(measured, run.setup.open_loop, outline.section("Latency"));
    timeline::charts(measured, outline.section("Over time"));
    processes::resources(measured, outline.section("Resources of the target"));
    outline.section("By call").table(measurement::calls(measured));
    outline.section("By replica").table(measurement::replicas(measured));
    outline.section("Repetitions").page_only().table(measurement::repetitions(&run.repetitions));
    outline.section("Events").page_only().table(measurement::events(measured));

    outline.data = Some(timeline::data(run));
    outline.logs.push(Log {
        tag: None,
        start: measured.start(),
        intervals: measured.series.clone(),
    });
}

/// `500/s for 10s, open loop, 5 times`.
pub fn load(setup: &Setup, repetitions: usize) -> String {
    let times = if repetitions > 1 { format!(", {repetitions} times") } else { String::new() };
    format!("{}, {} loop{times}", setup.load, if setup.open_loop { "open" } else { "closed" })
}

/// A section, and a test case for each threshold.
pub fn thresholds(judgements: &[Judgement], outline: &mut Outline) {
    let mut table = Table::new(["threshold", "observed", "result", ""]);
    for judgement in judgements {
        let Judgement { threshold, status, note, .. } = judgement;
        let note = note.as_deref().unwrap_or_default();
        table.row([
            Cell::text(threshold.to_string()),
            observed(judgement),
            Cell::text(status.to_string()).tone(*status),
            Cell::text(note).tone(Tone::Muted),
        ]);
        outline.case(threshold.to_string(), (*status).into(), finding(judgement));
    }
    outline.section("Thresholds").table(table);
}

fn observed(judgement: &Judgement) -> Cell {
    Cell::number(judgement.threshold.metric().unit(), judgement.observed.map(|reading| reading.0))
}

/// `observed 61 ms`, or why nothing was.
fn finding(judgement: &Judgement) -> String {
    let seen = judgement.observed.map(|_| format!("observed {}", observed(judgement).text));
    seen.into_iter().chain(judgement.note.clone()).collect::<Vec<_>>().join("; ")
}

fn headline(run: &Run) -> String {
    let worst = Judgement::worst(&run.thresholds);
    let deciding = run.thresholds.iter().filter(|judgement| judgement.status == worst);
    let name = |judgement: &Judgement| match (judgement.observed, &judgement.note) {
        (_, Some(why)) if worst == Status::Inconclusive => {
            format!("{} ({why})", judgement.threshold)
        }
        (Some(_), _) => format!("{} ({})", judgement.threshold, observed(judgement).text),
        (None, _) => format!("{} (no data)", judgement.threshold),
    };
    let named = super::first_few(deciding.map(name).collect());
    let thresholds = match worst {
        _ if run.thresholds.is_empty() => "No threshold was set.".to_owned(),
        Status::Passed => format!("Met {named}."),
        Status::Failed => format!("Missed {named}."),
        _ => format!("Cannot decide {named}."),
    };
    match &run.baseline {
        Some(comparison) if comparison.verdict.status() >= worst => {
            format!("{} {thresholds}", compare::headline(comparison))
        }
        Some(comparison) => format!("{thresholds} {}", compare::headline(comparison)),
        None => thresholds,
    }
}
