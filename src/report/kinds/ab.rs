//! Two live targets: their comparison, and the blocks behind it.

use super::{compare, measurement, run};
use crate::{
    report::outline::{Axis, Cell, Chart, Log, Mark, Outline, Table, Tone},
    result::{Ab, Block, Judgement, Pair},
    stats::Unit,
};

pub fn describe(ab: &Ab, outline: &mut Outline) {
    compare::describe(&ab.comparison, outline);
    outline.title = format!("ab {}", ab.comparison.setup.name).into();
    if ab.status() > ab.comparison.verdict.status() {
        let worst = Judgement::worst(&ab.thresholds);
        let unmet = ab.thresholds.iter().filter(|judgement| judgement.status == worst);
        let named = super::first_few(unmet.map(|one| one.threshold.to_string()).collect());
        outline.verdict = worst.to_string().into();
        outline.headline =
            format!("The new server did not meet {named}. {}", outline.headline).into();
    }
    run::thresholds(&ab.thresholds, outline);
    for (name, measured) in [("base", &ab.base_run), ("new", &ab.new_run)] {
        outline.section(format!("Errors of {name}")).table(measurement::errors(measured));
        let intervals = measured.series.clone();
        outline.logs.push(Log { tag: Some(name.into()), start: measured.start(), intervals });
    }
    outline
        .section("Pairs of blocks")
        .page_only()
        .chart(chart("p50", &ab.pairs, |block| block.latency_us.p50))
        .chart(chart("p99", &ab.pairs, |block| block.latency_us.p99))
        .table(table(&ab.pairs));
}

fn chart(title: &str, pairs: &[Pair], pick: fn(&Block) -> Option<u64>) -> Chart {
    let points = |side: fn(&Pair) -> &Block| {
        (1..).zip(pairs).filter_map(move |(n, pair)| Some((f64::from(n), pick(side(pair))? as f64)))
    };
    Chart::new(
        title,
        Axis::linear("pair", Unit::Number),
        Axis::linear("latency", Unit::Microseconds),
    )
    .trace("base", Mark::LineAndPoints, Tone::Plain, points(|pair| &pair.base))
    .trace("new", Mark::LineAndPoints, Tone::Plain, points(|pair| &pair.new))
}

fn table(pairs: &[Pair]) -> Table {
    let mut table = Table::new([
        "pair", "first", "base p50", "new p50", "base p99", "new p99", "base ok", "new ok",
    ]);
    for (number, Pair { new_ran_first, base, new }) in (1..).zip(pairs) {
        let lead = [Cell::count(number), Cell::text(if *new_ran_first { "new" } else { "base" })];
        let latencies =
            [base.latency_us.p50, new.latency_us.p50, base.latency_us.p99, new.latency_us.p99];
        let rates = [base, new].map(|block| Cell::number(Unit::PerSecond, block.throughput));
        table.row(lead.into_iter().chain(latencies.map(Cell::microseconds)).chain(rates));
    }
    table
}
