//! Two runs against each other.

use crate::{
    analysis::compare::{ALLOWANCE, FALSE_ALARM_RATE, FALSE_PASS_RATE, MIN_REPETITIONS},
    report::outline::{Cell, Distribution, Outline, Table, Tone},
    result::compare::{Change, Comparison, Method, Scale, Side, Verdict},
    stats::{Reading, Unit},
};

pub fn describe(comparison: &Comparison, outline: &mut Outline) {
    let command = if comparison.method == Method::Paired { "ab" } else { "compare" };
    outline.title = format!("{command} {}", comparison.setup.name).into();
    outline.verdict = comparison.verdict.to_string().into();
    outline.headline = headline(comparison).into();
    outline.fact("base", side(&comparison.base));
    outline.fact("new", side(&comparison.new));
    outline.fact("load", super::run::load(&comparison.setup, 1));
    for change in comparison.changes.iter().filter(|change| change.call.is_none()) {
        if ["p50", "p99", "throughput", "error rate"].contains(&&*change.metric) {
            outline.figure(&change.metric, estimate(change).tone(tone(change.verdict)));
        }
    }
    sections(comparison, "Changes", outline);
    outline.data = Some(data(comparison));
}

pub fn headline(comparison: &Comparison) -> String {
    let deciding: Vec<_> =
        comparison.changes.iter().filter(|one| one.verdict == Some(comparison.verdict)).collect();
    let name = |change: &&Change| format!("{} {}", change.name(), estimate(change).text);
    let named = super::first_few(deciding.iter().map(name).collect());
    let is_open = |one: &&Change| one.verdict.is_none() && one.unit == Unit::Microseconds;
    let open: Vec<_> = comparison.changes.iter().filter(is_open).map(Change::name).collect();
    let except = match open.is_empty() {
        true => String::new(),
        false => format!(" Not judged: {}.", super::first_few(open)),
    };
    match comparison.verdict {
        Verdict::Regressed => format!("Worse than the base: {named}."),
        Verdict::Improved => format!("Better than the base: {named}.{except}"),
        Verdict::Unchanged if comparison.method == Method::Allowance => {
            format!("No worse than the base, within the allowance for noise.{except}")
        }
        Verdict::Unchanged => format!("No worse than the base, within the tolerances.{except}"),
        Verdict::Inconclusive if deciding.is_empty() => "Too little data to compare.".to_owned(),
        Verdict::Inconclusive => format!("A regression is neither shown nor ruled out: {named}."),
    }
}

/// The changes and the two distributions, and a test case for each judged change.
pub fn sections(comparison: &Comparison, title: &str, outline: &mut Outline) {
    let columns = ["", "base", "new", "change", "interval", "verdict"];
    let (mut telling, mut rest) = (Table::new(columns), Table::new(columns));
    for change in &comparison.changes {
        let cells = row(change);
        if let Some(verdict) = change.verdict {
            let [_, base, new, by, interval, _] = cells.each_ref().map(|cell| &cell.text);
            let message = format!("{verdict}: {base} to {new}, {by} {interval}");
            outline.case(
                format!("{} against the base", change.name()),
                verdict.status().into(),
                message,
            );
        }
        let moved = change.verdict.is_some_and(|verdict| verdict != Verdict::Unchanged);
        if change.call.is_none() || moved { &mut telling } else { &mut rest }.row(cells);
    }
    if comparison.changes.iter().all(|change| change.verdict < Some(comparison.verdict))
        && let Some(advice) = &comparison.advice
    {
        outline.case(
            "whole results".to_owned(),
            comparison.verdict.status().into(),
            advice.clone(),
        );
    }
    let section = outline.section(title).table(telling).paragraph(method(comparison));
    if let Some(advice) = &comparison.advice {
        section.paragraph(format!("Next: {advice}"));
    }
    let sides = [("base", &comparison.base.latency_us), ("new", &comparison.new.latency_us)];
    outline.section("Where the distribution moved").distribution(Distribution::of(sides));
    outline.section("Other calls and rounds").page_only().table(rest);
}

fn side(side: &Side) -> String {
    let calls = Unit::count(side.totals.scheduled, "call");
    let repetitions = Unit::count(side.repetitions as u64, "repetition");
    format!("{}; {calls} in {repetitions}, {}", side.target.addresses.join(", "), side.started)
}

fn method(comparison: &Comparison) -> String {
    let share = |share| Unit::Share.show(share);
    let [typical, tail] = [comparison.tolerance.typical, comparison.tolerance.tail()];
    let intervals = match comparison.method {
        Method::Welch => "Intervals over the repetitions",
        Method::Paired => "Intervals over the pairs of blocks",
        Method::Allowance => {
            let regressed = |allowance: f64, tolerance| share(allowance.max(tolerance) + allowance);
            return format!(
                "With fewer than {MIN_REPETITIONS} repetitions a side, the intervals cover only the \
                 noise within a run. To allow for drift between runs, a figure is regressed only if \
                 it is over {} worse ({} from p99 up), and its whole interval is above {}.",
                regressed(ALLOWANCE[0], typical),
                regressed(ALLOWANCE[1], tail),
                share(ALLOWANCE[0]),
            );
        }
    };
    format!(
        "{intervals}. A regression is {} confident, and a pass {}. The tolerance is {}, and {} from p99 up.",
        share(1.0 - FALSE_ALARM_RATE),
        share(1.0 - FALSE_PASS_RATE),
        share(typical),
        share(tail),
    )
}

fn row(change: &Change) -> [Cell; 6] {
    let value = |reading: Option<Reading>| Cell::number(change.unit, reading.map(|r| r.0));
    let interval =
        change.interval.map(|ends| ends.map(|end| signed(change.scale, end)).join(" to "));
    let verdict = match (change.verdict, &change.note) {
        (Some(verdict), Some(note)) => format!("{verdict}: {note}"),
        (Some(verdict), None) => verdict.to_string(),
        (None, note) => format!("({})", note.as_deref().unwrap_or("not judged")),
    };
    [
        Cell::text(change.name()),
        value(change.base),
        value(change.new),
        estimate(change).tone(tone(change.verdict)),
        Cell::shown_as(interval.unwrap_or_default(), None).tone(Tone::Muted),
        Cell::text(verdict).tone(tone(change.verdict)),
    ]
}

fn estimate(change: &Change) -> Cell {
    let text = match (change.estimate, change.new) {
        (Some(estimate), _) => signed(change.scale, estimate),
        (None, Some(new)) if new.0.is_infinite() => "∞".to_owned(),
        (None, _) => "-".to_owned(),
    };
    Cell::shown_as(text, change.estimate)
}

fn signed(scale: Scale, change: f64) -> String {
    match scale {
        Scale::Relative => format!("{:+.1}%", change * 100.0),
        Scale::Absolute => format!("{:+.2} pt", change * 100.0),
    }
}

fn tone(verdict: Option<Verdict>) -> Tone {
    match verdict {
        None => Tone::Muted,
        Some(Verdict::Unchanged) => Tone::Plain,
        Some(verdict) => verdict.status().into(),
    }
}

fn data(comparison: &Comparison) -> Table {
    let columns = "call round metric base new change low high tolerance verdict note";
    let mut table = Table::new(columns.split(' '));
    for change in &comparison.changes {
        let [low, high] = change.interval.map_or([None; 2], |ends| ends.map(Some));
        let [base, new] = [change.base, change.new].map(|reading| reading.map(|reading| reading.0));
        let numbers = [base, new, change.estimate, low, high, Some(change.tolerance)];
        let text = |text: Option<String>| Cell::text(text.unwrap_or_default());
        let names =
            [change.call.clone(), change.round.map(|n| n.to_string()), Some(change.metric.clone())];
        let verdict = [change.verdict.map(|verdict| verdict.to_string()), change.note.clone()];
        let numbers = numbers.map(|number| Cell::number(Unit::Number, number));
        table.row(names.map(text).into_iter().chain(numbers).chain(verdict.map(text)));
    }
    table
}
