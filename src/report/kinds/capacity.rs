//! A search for the highest sustained rate.

use super::{measurement, processes, run};
use crate::{
    report::outline::{Axis, Cell, Chart, Log, Mark, Outline, Table, Tone},
    result::{Capacity, Limit, Search, Status, Step, StepOutcome},
    stats::{Summary, Unit},
};

pub fn describe(capacity: &Capacity, outline: &mut Outline) {
    let search = &capacity.search;
    outline.title = format!("capacity {}", capacity.name).into();
    outline.headline = headline(search).into();
    super::describe_target(&capacity.target, outline);
    let steps = Unit::count(search.steps.len() as u64, "step");
    outline.fact("search", format!("{steps} of {}, open loop", Unit::Seconds.show(search.step_s)));
    outline.fact("bracket", bracket(search));
    outline.figure("capacity", found(search));
    outline.case("capacity", search.status().into(), headline(search));

    let mut by_rate: Vec<_> = (1..).zip(&search.steps).collect();
    by_rate.sort_by(|a, b| a.1.rate.total_cmp(&b.1.rate));
    let steps: Vec<_> = by_rate.iter().map(|(_, step)| *step).collect();
    let section = outline.section("Latency against rate");
    section.chart(latency_chart(&steps)).chart(throughput_chart(&steps)).table(table(&by_rate));
    run::thresholds(&search.thresholds, outline);
    if let Some(measured) = &capacity.at_capacity {
        for (name, quantile) in [("p50", 0.5), ("p99", 0.99)] {
            outline.figure(name, Cell::microseconds(measured.latency_us.quantile(quantile)));
        }
        measurement::latency(measured, true, outline.section("Latency at capacity").page_only());
        outline.section("Errors at capacity").table(measurement::errors(measured));
        outline.section("Calls at capacity").table(measurement::calls(measured));
        outline.section("Replicas at capacity").table(measurement::replicas(measured));
        processes::faults(&measured.faults, outline.section("Faults at capacity"));
        processes::resources(measured, outline.section("Resources at capacity"));
        outline.logs.push(Log {
            tag: None,
            start: measured.start(),
            intervals: measured.series.clone(),
        });
    }
    outline.data = Some(data(search));
}

pub fn headline(search: &Search) -> String {
    let (capacity, reason) = (Unit::PerSecond.show(search.capacity), &search.reason);
    let missed = search.thresholds.iter().find(|judgement| judgement.status == Status::Failed);
    let open = search.thresholds.iter().find(|judgement| judgement.status == Status::Inconclusive);
    let short = (missed.map(|one| format!(", which misses {}", one.threshold)))
        .or(open.map(|one| format!(", but {} could not be judged", one.threshold)))
        .unwrap_or_default();
    match (search.limit, search.bracket[0]) {
        (Limit::Target, None) => format!("No rate was sustained: {reason}."),
        (_, None) => format!("No sustained rate was found: {reason}."),
        (Limit::Target, _) => format!("Sustains {capacity}{short}; {reason}."),
        (Limit::MaxRate, _) => {
            format!("Sustains at least {capacity}{short}; --max-rate allowed no more.")
        }
        (Limit::Generator, _) => {
            format!("Sustains at least {capacity}, where the generator gave out.")
        }
        (Limit::Unfinished, _) => {
            format!("Sustained {capacity}, which is not confirmed as the limit: {reason}.")
        }
    }
}

/// The capacity, marked if it is only a lower bound.
pub fn found(search: &Search) -> Cell {
    let shown = Unit::PerSecond.show(search.capacity);
    let sign = if search.limit == Limit::Target { "" } else { "≥ " };
    Cell::shown_as(format!("{sign}{shown}"), Some(search.capacity))
}

fn bracket(search: &Search) -> String {
    match search.bracket.map(|rate| rate.map(|rate| Unit::PerSecond.show(rate))) {
        [Some(low), Some(high)] => format!("{low} offered was sustained, and {high} was not"),
        [Some(low), None] => format!("{low} offered was sustained"),
        [None, Some(high)] => format!("even {high} offered was not sustained"),
        [None, None] => "none".to_owned(),
    }
}

fn table(steps: &[(u64, &Step)]) -> Table {
    let mut table = Table::new(["offered", "ok", "p50", "p99", "errors", "step", ""]);
    for (number, step) in steps {
        let tone = match step.outcome {
            StepOutcome::Sustained => Tone::Good,
            StepOutcome::GeneratorGaveOut => Tone::Doubtful,
            _ => Tone::Bad,
        };
        table.row([
            Cell::number(Unit::PerSecond, step.rate),
            Cell::number(Unit::PerSecond, step.throughput),
            Cell::microseconds(step.latency_us.p50),
            Cell::microseconds(step.latency_us.p99),
            Cell::number(Unit::Share, step.totals.error_rate()).tone_if_any(Tone::Bad),
            Cell::count(*number).tone(Tone::Muted),
            Cell::text(format!("{:.100}", step.reason.as_deref().unwrap_or("sustained")))
                .tone(tone),
        ]);
    }
    table
}

/// A percentile against the offered rate, for the steps that were or were not sustained.
fn curve(steps: &[&Step], sustained: bool, pick: fn(&Summary) -> Option<u64>) -> Vec<(f64, f64)> {
    let chosen = steps.iter().filter(|step| step.is_sustained() == sustained);
    chosen.filter_map(|step| Some((step.rate, pick(&step.latency_us)? as f64))).collect()
}

fn offered() -> Axis {
    Axis::linear("offered", Unit::PerSecond)
}

fn latency_chart(steps: &[&Step]) -> Chart {
    Chart::new("Latency of ok calls", offered(), Axis::log("latency", Unit::Microseconds))
        .trace("p50", Mark::LineAndPoints, Tone::Plain, curve(steps, true, |of| of.p50))
        .trace("p99", Mark::LineAndPoints, Tone::Plain, curve(steps, true, |of| of.p99))
        .trace("p99, not sustained", Mark::Points, Tone::Bad, curve(steps, false, |of| of.p99))
}

fn throughput_chart(steps: &[&Step]) -> Chart {
    let served = |sustained| {
        let chosen = steps.iter().filter(move |step| step.is_sustained() == sustained);
        chosen.map(|step| (step.rate, step.throughput))
    };
    Chart::new("Throughput", offered(), Axis::linear("ok", Unit::PerSecond))
        .trace("sustained", Mark::LineAndPoints, Tone::Plain, served(true))
        .trace("not sustained", Mark::Points, Tone::Bad, served(false))
}

fn data(search: &Search) -> Table {
    let columns = "step rate throughput completed scheduled ok failed dropped cancelled \
                   p50_us p90_us p99_us p999_us max_us sustained reason";
    let mut table = Table::new(columns.split(' '));
    for (number, step) in (1..).zip(&search.steps) {
        let (totals, Summary { p50, p90, p99, p999, max, .. }) = (step.totals, step.latency_us);
        let counts = [totals.scheduled, totals.ok, totals.failed, totals.dropped, totals.cancelled];
        let verdict = [step.is_sustained().to_string(), step.reason.clone().unwrap_or_default()];
        let cells = [Cell::count(number)]
            .into_iter()
            .chain(
                [step.rate, step.throughput, step.completed].map(|n| Cell::number(Unit::Number, n)),
            )
            .chain(counts.map(Cell::count))
            .chain([p50, p90, p99, p999, max].map(Cell::microseconds))
            .chain(verdict.map(Cell::text));
        table.row(cells);
    }
    table
}
