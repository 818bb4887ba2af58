//! The target's processes: what they used, and what faults did to them.

use crate::{
    report::outline::{Axis, Cell, Chart, Mark, Section, Table, Tone},
    result::{Measurement, Outage, Sample},
    stats::Unit,
};

pub fn faults(outages: &[Outage], section: &mut Section) {
    let mut table =
        Table::new(["fault", "at", "in flight", "lost", "recovered in", "replica back in"]);
    let time = |seconds: Option<f64>| Cell::number(Unit::Microseconds, seconds.map(|s| s * 1e6));
    for outage in outages {
        let Outage { action, replica, in_flight, lost, .. } = *outage;
        table.row([
            Cell::text(format!("{action:?} replica {replica}").to_lowercase()),
            Cell::number(Unit::Seconds, outage.at_s),
            Cell::count(in_flight),
            Cell::count(lost).tone(if lost > in_flight { Tone::Bad } else { Tone::Plain }),
            match outage.recovery_s {
                Some(_) => time(outage.recovery_s),
                None => Cell::shown_as("never", None).tone(Tone::Bad),
            },
            time(outage.rejoined_s),
        ]);
    }
    section.table(table);
}

pub fn resources(measured: &Measurement, section: &mut Section) {
    let Some(resources) = &measured.resources else { return };
    let mut table = Table::new([
        "cores",
        "CPU per call",
        "peak memory",
        "growth per 1,000 calls",
        "peak open files",
    ]);
    table.row([
        Cell::number(Unit::Number, resources.cores()),
        Cell::number(Unit::Microseconds, resources.cpu_per_call_us),
        Cell::number(Unit::Bytes, resources.peak_memory as f64),
        Cell::number(Unit::Bytes, resources.memory_growth.map(f64::round)),
        Cell::number(Unit::Number, resources.peak_open_files.map(|files| files as f64)),
    ]);
    section.table(table);
    let samples = &resources.samples;
    if samples.len() < 3 {
        return;
    }
    let chart = |title: &str, label, unit, points: Vec<(f64, f64)>| {
        Chart::new(title, Axis::linear("time", Unit::Seconds), Axis::linear(label, unit)).trace(
            label,
            Mark::Area,
            Tone::Plain,
            points,
        )
    };
    let level = |read: fn(&Sample) -> Option<u64>| {
        samples.iter().filter_map(|sample| Some((sample.at_s, read(sample)? as f64))).collect()
    };
    let cores = |[from, to]: &[Sample; 2]| {
        ((from.at_s + to.at_s) / 2.0, (to.cpu_s - from.cpu_s) / (to.at_s - from.at_s))
    };
    // The last sample may follow its neighbour by less than a tick of the processor clock.
    let spaced = samples.array_windows().filter(|[from, to]| to.at_s - from.at_s >= 0.02);
    section
        .chart(chart("CPU", "cores", Unit::Number, spaced.map(cores).collect()))
        .chart(chart("Memory", "resident", Unit::Bytes, level(|sample| Some(sample.memory))))
        .chart(chart("Open files", "files", Unit::Number, level(|sample| sample.open_files)));
}
