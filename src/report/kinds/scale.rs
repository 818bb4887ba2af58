//! Capacity against the number of replicas.

use super::capacity;
use crate::{
    report::outline::{Axis, Cell, Chart, Mark, Outline, Section, Table, Tone},
    result::{Limit, Point, Scale, Status},
    stats::{Estimate, Unit, Usl},
};

/// A curve that is typically further than this from the points does not describe them.
const POOR_FIT: f64 = 0.05;

pub fn describe(scale: &Scale, outline: &mut Outline) {
    outline.title = format!("scale {}", scale.name).into();
    super::describe_target(&scale.target, outline);
    let (Some(first), Some(last)) = (scale.points.first(), scale.points.last()) else { return };
    outline.headline = headline(scale, first, last).into();
    let steps = scale.points.iter().map(|point| point.search.steps.len() as u64).sum();
    let length = Unit::Seconds.show(last.search.step_s);
    outline.fact("search", format!("{} of {length}, open loop", Unit::count(steps, "step")));
    outline.figure("capacity", capacity::found(&last.search));
    outline.figure("speed-up", Cell::number(Unit::Factor, last.speedup));
    outline.figure("efficiency", Cell::number(Unit::Share, last.efficiency));
    outline.figure("knee", Cell::text(scale.knee.map_or("none".to_owned(), replicas)));
    for point in &scale.points {
        outline.case(
            replicas(point.replicas),
            scale.status_of(point).into(),
            capacity::headline(&point.search),
        );
    }

    let section = outline.section("Scaling");
    section
        .chart(capacity_chart(scale, first, last))
        .chart(efficiency_chart(scale))
        .table(table(scale));
    if let Some(usl) = &scale.usl {
        law(usl, outline.section("Universal Scalability Law"));
    }
    let mut by_replica = Table::new(["replicas", "replica", "requests", "ok", "failed"]);
    for point in scale.points.iter().filter(|point| point.replicas > 1) {
        for one in &point.by_replica {
            let names = [Cell::count(point.replicas as u64), Cell::text(&one.name)];
            by_replica
                .row(names.into_iter().chain([one.requests, one.ok, one.failed].map(Cell::count)));
        }
    }
    outline.section("By replica").page_only().table(by_replica);
    outline.data = Some(data(scale));
}

fn replicas(count: usize) -> String {
    Unit::count(count as u64, "replica")
}

fn headline(scale: &Scale, first: &Point, last: &Point) -> String {
    let worst = scale.status();
    let troubled = scale
        .points
        .iter()
        .find(|point| worst != Status::Passed && scale.status_of(point) == worst);
    let trouble = troubled.map(|point| {
        format!("With {}: {} ", replicas(point.replicas), capacity::headline(&point.search))
    });
    let growth = last.speedup.filter(|_| last.replicas > first.replicas).map(|speedup| {
        let (most, fewest) = (replicas(last.replicas), first.replicas);
        format!("{most} sustain {} what {fewest} did. ", Unit::Factor.show(speedup))
    });
    let knee = scale.knee.map(|knee| {
        format!(
            "The knee is at {}: beyond it, each one added brings under half of what the first did.",
            replicas(knee)
        )
    });
    match [trouble, growth, knee].into_iter().flatten().collect::<String>().trim_end() {
        "" => capacity::headline(&last.search),
        headline => headline.to_owned(),
    }
}

/// The median and p99 at the capacity.
fn latency(point: &Point) -> [Option<u64>; 2] {
    let mut steps = point.search.steps.iter();
    let best =
        steps.rfind(|step| step.is_sustained() && Some(step.rate) == point.search.bracket[0]);
    best.map(|step| [step.latency_us.p50, step.latency_us.p99]).unwrap_or_default()
}

fn table(scale: &Scale) -> Table {
    let mut table =
        Table::new(["replicas", "capacity", "speed-up", "efficiency", "imbalance", "p99", "limit"]);
    for point in &scale.points {
        let is_past_knee = scale.knee.is_some_and(|knee| point.replicas > knee);
        let doubt = |is_doubtful| if is_doubtful { Tone::Doubtful } else { Tone::Plain };
        table.row([
            Cell::count(point.replicas as u64),
            capacity::found(&point.search).tone(doubt(point.search.limit != Limit::Target)),
            Cell::number(Unit::Factor, point.speedup),
            Cell::number(Unit::Share, point.efficiency).tone(doubt(is_past_knee)),
            Cell::number(Unit::Factor, point.imbalance),
            Cell::microseconds(latency(point)[1]),
            Cell::text(format!("{:.100}", point.search.reason)).tone(Tone::Muted),
        ]);
    }
    table
}

fn capacity_chart(scale: &Scale, first: &Point, last: &Point) -> Chart {
    let at = |point: &Point| (point.replicas as f64, point.search.capacity);
    let ((fewest, base), (most, _)) = (at(first), at(last));
    let across = (0..=40).map(|i| fewest + (most - fewest) * f64::from(i) / 40.0);
    let fitted = scale.usl.iter().flat_map(|usl| across.clone().map(|n| (n, usl.capacity(n))));
    let knee = scale.points.iter().filter(|point| Some(point.replicas) == scale.knee).map(at);
    Chart::new(
        "Capacity",
        Axis::linear("replicas", Unit::Number),
        Axis::linear("ok", Unit::PerSecond),
    )
    .trace("measured", Mark::LineAndPoints, Tone::Plain, scale.points.iter().map(at))
    .trace("linear", Mark::Dashed, Tone::Muted, [(fewest, base), (most, base * most / fewest)])
    .trace("fitted law", Mark::Dashed, Tone::Plain, fitted)
    .trace("knee", Mark::Points, Tone::Bad, knee)
}

fn efficiency_chart(scale: &Scale) -> Chart {
    let efficiency = |point: &Point| Some((point.replicas as f64, point.efficiency?));
    Chart::new(
        "Efficiency",
        Axis::linear("replicas", Unit::Number),
        Axis::linear("of linear", Unit::Share),
    )
    .trace(
        "efficiency",
        Mark::LineAndPoints,
        Tone::Plain,
        scale.points.iter().filter_map(efficiency),
    )
}

fn law(usl: &Usl, section: &mut Section) {
    let mut table = Table::new(["", "estimate", "95% interval"]);
    for (name, unit, Estimate { value, interval }) in [
        ("one replica (λ)", Unit::PerSecond, usl.single),
        ("contention (σ)", Unit::Number, usl.contention),
        ("coherency (κ)", Unit::Number, usl.coherency),
    ] {
        let interval = Cell::shown_as(interval.map(|end| unit.show(end)).join(" to "), None);
        table.row([Cell::text(name), Cell::number(unit, value), interval]);
    }
    let misfit = Unit::Share.show(usl.misfit);
    section.table(table).paragraph(match usl.peak {
        _ if usl.misfit > POOR_FIT => format!(
            "The points lie about {misfit} from the curve, so the law does not describe them; a hard ceiling is the usual reason."
        ),
        Some(peak) => format!(
            "The points lie about {misfit} from the curve, which peaks at {} near {peak:.0} replicas.",
            Unit::PerSecond.show(usl.capacity(peak))
        ),
        None => format!("The points lie about {misfit} from the curve, and show no peak."),
    });
}

fn data(scale: &Scale) -> Table {
    let mut table = Table::new(
        "replicas capacity speedup efficiency imbalance low high p50_us p99_us reason".split(' '),
    );
    for point in &scale.points {
        let Point { speedup, efficiency, imbalance, ref search, .. } = *point;
        let numbers =
            [Some(point.replicas as f64), Some(search.capacity), speedup, efficiency, imbalance];
        let numbers =
            numbers.into_iter().chain(search.bracket).map(|n| Cell::number(Unit::Number, n));
        table.row(
            numbers
                .chain(latency(point).map(Cell::microseconds))
                .chain([Cell::text(&search.reason)]),
        );
    }
    table
}
