//! A run over time, as charts and as data.

use crate::{
    report::outline::{Axis, Cell, Chart, Mark, Section, Table, Tone},
    result::{Interval, Measurement, Run, Totals},
    stats::{Summary, Unit},
};

pub fn charts(measured: &Measurement, section: &mut Section) {
    let series = &measured.series;
    if series.len() < 2 {
        return;
    }
    let time = || Axis::linear("time", Unit::Seconds);
    let middle = |interval: &Interval| interval.start_s + interval.length_s / 2.0;
    let latency = |pick: fn(&Summary) -> Option<u64>| {
        let us =
            move |one: &Interval| pick(&one.latency_us.summary).map_or(f64::NAN, |us| us as f64);
        series.iter().map(move |interval| (middle(interval), us(interval)))
    };
    // The calls awaited at the end fall in a sliver of time, where their rate means nothing.
    let rate = |pick: fn(&Totals) -> u64| {
        let whole = series.iter().filter(|one| one.length_s >= series[0].length_s / 4.0);
        whole.map(move |one| (middle(one), pick(&one.totals) as f64 / one.length_s))
    };
    let calls = || Axis::linear("calls", Unit::PerSecond);

    section.chart(
        Chart::new("Latency of ok calls", time(), Axis::log("latency", Unit::Microseconds))
            .trace("p50", Mark::Line, Tone::Plain, latency(|summary| summary.p50))
            .trace("p99", Mark::Line, Tone::Plain, latency(|summary| summary.p99))
            .trace("max", Mark::Line, Tone::Muted, latency(|summary| summary.max)),
    );
    section.chart(
        Chart::new("Rate", time(), calls())
            .trace("ok", Mark::Area, Tone::Plain, rate(|totals| totals.ok))
            .trace("scheduled", Mark::Dashed, Tone::Muted, rate(|totals| totals.scheduled)),
    );
    let mut errors = Chart::new("Errors", time(), calls());
    if measured.totals.failed > 0 {
        errors = errors.trace("failed", Mark::Area, Tone::Bad, rate(|totals| totals.failed));
    }
    if measured.totals.dropped > 0 {
        errors = errors.trace("dropped", Mark::Area, Tone::Doubtful, rate(|totals| totals.dropped));
    }
    section.chart(errors);
}

/// One row for the whole run, and for each call, round, repetition and interval.
pub fn data(run: &Run) -> Table {
    let columns = "scope name start_s length_s scheduled ok failed dropped cancelled requests \
                   throughput p50_us p90_us p99_us p999_us max_us";
    let mut table = Table::new(columns.split(' '));
    let mut row = |scope, name: &str, span: (f64, f64), counted: Option<(Totals, f64)>, latency| {
        let Summary { p50, p90, p99, p999, max, .. } = latency;
        let counts =
            counted.map(|(t, _)| [t.scheduled, t.ok, t.failed, t.dropped, t.cancelled, t.requests]);
        let cells = [Cell::text(scope), Cell::text(name)]
            .into_iter()
            .chain([span.0, span.1].map(|seconds| Cell::number(Unit::Seconds, seconds)))
            .chain(counts.map(|counts| counts.map(Cell::count)).unwrap_or_default())
            .chain([Cell::number(
                Unit::PerSecond,
                counted.map(|(_, rate)| rate).filter(|r| r.is_finite()),
            )])
            .chain([p50, p90, p99, p999, max].map(Cell::microseconds));
        table.row(cells);
    };
    let measured = &run.measurement;
    let whole = (0.0, measured.window_s);
    let counted = |of: &Measurement| Some((of.totals, of.throughput));
    row("total", &run.setup.name, whole, counted(measured), measured.latency_us.summary());
    for call in &measured.tally.calls {
        let throughput = measured.throughput_of(call);
        row("call", &call.name, whole, Some((call.totals, throughput)), call.latency_us.summary());
        for (number, round) in (1..).zip(&call.rounds_us).filter(|(_, round)| !round.is_empty()) {
            row("round", &format!("{} {number}", call.name), whole, None, round.summary());
        }
    }
    for (number, one) in (1..).zip(&run.repetitions) {
        row(
            "repetition",
            &format!("{number}"),
            (0.0, one.window_s),
            counted(one),
            one.latency_us.summary(),
        );
    }
    for Interval { start_s, length_s, totals, latency_us } in &measured.series {
        let rate = totals.ok as f64 / length_s;
        row("interval", "", (*start_s, *length_s), Some((*totals, rate)), latency_us.summary);
    }
    table
}
