//! The tables of one measured window.

use crate::{
    report::outline::{Cell, Distribution, Outline, Section, Table, Tone},
    result::{Measurement, Totals},
    stats::{Histogram, Latency, PERCENTILES, Unit},
};

/// `5,000 in 10 s: 4,990 ok, 10 failed`.
pub fn totals(measured: &Measurement) -> String {
    let Totals { scheduled, ok, failed, dropped, cancelled, requests } = measured.totals;
    let show = |count: u64| Unit::Number.show(count as f64);
    let mut text = format!(
        "{} in {}: {} ok",
        show(scheduled),
        Unit::Seconds.show(measured.window_s),
        show(ok)
    );
    for (count, outcome) in [(failed, "failed"), (dropped, "dropped"), (cancelled, "cancelled")] {
        if count > 0 {
            text += &format!(", {} {outcome}", show(count));
        }
    }
    if requests != scheduled {
        text += &format!("; {}", Unit::count(requests, "request"));
    }
    text
}

pub fn figures(measured: &Measurement, outline: &mut Outline) {
    let calls = measured.tally.overall();
    outline.figure("throughput", Cell::number(Unit::PerSecond, measured.throughput));
    for (name, quantile) in [("p50", 0.5), ("p99", 0.99), ("max", 1.0)] {
        outline.figure(name, Cell::number(Unit::Microseconds, calls.latency().quantile(quantile)));
    }
    outline.figure("errors", error_rate(&measured.totals));
}

pub fn latency(measured: &Measurement, open_loop: bool, section: &mut Section) {
    let calls = measured.tally.overall();
    let mut table = Table::new([""].into_iter().chain(spectrum_names()));
    let mut row = |name: &str, latency: Latency| {
        if latency.count() > 0 {
            table.row([Cell::text(name)].into_iter().chain(spectrum(latency)));
        }
    };
    row("latency of ok calls", finished(&measured.latency_us));
    if calls.latency().unfinished > 0 {
        row("with timed-out and dropped", calls.latency());
    }
    if open_loop || measured.totals.requests > measured.totals.scheduled {
        row("service (on the wire)", finished(&measured.service_us));
    }
    if open_loop {
        row("generator lag", finished(&measured.tally.lag_us));
    }
    row("to first progress", finished(&calls.first_progress_us));
    row("to task handle", finished(&calls.task_handle_us));
    row("session handshake", finished(&measured.tally.handshake_us));
    section.table(table).distribution(Distribution::of([("ok calls", &measured.latency_us)]));
    if !open_loop && measured.totals.ok > 0 {
        section.paragraph(
            "A closed loop waits for the server, so it understates stalls; --rate does not.",
        );
    }
}

pub fn errors(measured: &Measurement) -> Table {
    let mut table = Table::new(["class", "calls", "first seen"]);
    for (class, count) in measured.errors.iter().filter(|(_, count)| **count > 0) {
        let sample = measured.tally.samples.get(class).map(String::as_str).unwrap_or_default();
        table.row([
            Cell::text(class.to_string()).tone(Tone::Bad),
            Cell::count(*count),
            Cell::text(sample),
        ]);
    }
    table
}

/// Each call and its rounds. Empty for a single call of one round, which says nothing new.
pub fn calls(measured: &Measurement) -> Table {
    let mut table = Table::new(["call", "ok", "errors"].into_iter().chain(spectrum_names()));
    for call in &measured.tally.calls {
        let rounds: Vec<_> =
            (1..).zip(&call.rounds_us).filter(|(_, round)| !round.is_empty()).collect();
        if measured.tally.calls.len() > 1 || rounds.len() > 1 {
            let lead =
                [Cell::text(&call.name), Cell::count(call.totals.ok), error_rate(&call.totals)];
            table.row(lead.into_iter().chain(spectrum(finished(&call.latency_us))));
        }
        for (number, round) in rounds.iter().filter(|_| rounds.len() > 1) {
            let lead = [
                Cell::text(format!("· round {number}")),
                Cell::count(round.count()),
                Cell::default(),
            ];
            table.row(
                lead.into_iter()
                    .chain(spectrum(finished(round)))
                    .map(|cell| cell.tone(Tone::Muted)),
            );
        }
    }
    table
}

/// Empty for a single replica.
pub fn replicas(measured: &Measurement) -> Table {
    let replicas = &measured.tally.replicas;
    let requests: f64 = replicas.iter().map(|replica| replica.requests as f64).sum();
    let mut table = Table::new(["replica", "requests", "share", "ok", "failed"]);
    for replica in replicas.iter().filter(|_| replicas.len() > 1) {
        table.row([
            Cell::text(&replica.name),
            Cell::count(replica.requests),
            Cell::number(Unit::Share, replica.requests as f64 / requests.max(1.0)),
            Cell::count(replica.ok),
            Cell::count(replica.failed).tone_if_any(Tone::Bad),
        ]);
    }
    table
}

pub fn repetitions(repetitions: &[Measurement]) -> Table {
    let mut table =
        Table::new(["repetition", "throughput", "errors"].into_iter().chain(spectrum_names()));
    for (number, repetition) in (1..).zip(repetitions) {
        let throughput = Cell::number(Unit::PerSecond, repetition.throughput);
        let lead = [Cell::text(format!("{number}")), throughput, error_rate(&repetition.totals)];
        table.row(lead.into_iter().chain(spectrum(finished(&repetition.latency_us))));
    }
    table
}

pub fn events(measured: &Measurement) -> Table {
    let mut table = Table::new(["event", "count"]);
    for (event, count) in measured.tally.events.iter().filter(|(_, count)| **count > 0) {
        table.row([Cell::text(event.to_string().replace('_', " ")), Cell::count(*count)]);
    }
    table
}

fn error_rate(totals: &Totals) -> Cell {
    Cell::number(Unit::Share, totals.error_rate()).tone_if_any(Tone::Bad)
}

fn finished(histogram: &Histogram) -> Latency<'_> {
    Latency { finished: histogram, unfinished: 0 }
}

fn spectrum_names() -> impl Iterator<Item = &'static str> {
    PERCENTILES.into_iter().map(|(name, _)| name).chain(["max"])
}

fn spectrum(latency: Latency) -> impl Iterator<Item = Cell> {
    let quantiles = PERCENTILES.into_iter().map(|(_, quantile)| quantile).chain([1.0]);
    quantiles.map(move |quantile| Cell::number(Unit::Microseconds, latency.quantile(quantile)))
}
