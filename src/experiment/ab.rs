//! Two live targets in alternating blocks, so that whatever the machine does happens to both.

use std::time::{Duration, SystemTime};

use tokio_util::sync::CancellationToken;

use super::{Error, Progress};
use crate::{
    analysis::compare::protocol_doubt,
    load::{
        Generator, Measured, first_of_each, {self},
    },
    result::{
        Ab, Body, Document, Measurement, Pair, Run, Status, Warning,
        compare::{Comparison, Tolerance},
    },
    scenario::{Load, Plan},
    stats::Unit,
};

/// Each target first gets a block that is not measured, of at most this length.
const MAX_FIRST_WARMUP: Duration = Duration::from_secs(2);

/// Runs `repeat` pairs of blocks. The plans differ only in their targets; the thresholds are for the new one.
pub fn ab(
    base: &Plan,
    new: &Plan,
    tolerance: Tolerance,
    stop: &CancellationToken,
    progress: Progress,
) -> Result<Document, Error> {
    super::check_series(new)?;
    if !new.faults.is_empty() {
        return Err(Error::unusable(
            "faults need replicas that mcpvolley has started: use `run --spawn`",
        ));
    }
    let mut sides = [Side::connect("base", base, stop)?, Side::connect("new", new, stop)?];
    let mut pairs = Vec::new();
    match alternate(&mut sides, new, tolerance, &mut pairs, progress) {
        Err(error) if !stop.is_cancelled() => return Err(error),
        _ => {}
    }
    Ok(document(&sides, &pairs, tolerance, stop.is_cancelled()))
}

fn document(sides: &[Side; 2], pairs: &[Pair], tolerance: Tolerance, is_partial: bool) -> Document {
    let [(base, base_warnings), (new, new_warnings)] =
        sides.each_ref().map(|side| side.as_run(pairs.len()));
    let mut warnings = first_of_each([new_warnings, base_warnings].concat());
    warnings.extend(protocol_doubt([&base, &new]));
    let ab = Ab {
        comparison: Comparison::paired(&base, &new, tolerance),
        target: new.target,
        thresholds: new.thresholds,
        pairs: pairs.to_vec(),
        base_run: base.measurement,
        new_run: new.measurement,
    };
    let status = if is_partial { Status::Interrupted } else { ab.status() };
    Document::new(Body::Ab(Box::new(ab)), status, warnings)
}

fn alternate(
    sides: &mut [Side; 2],
    plan: &Plan,
    tolerance: Tolerance,
    pairs: &mut Vec<Pair>,
    progress: Progress,
) -> Result<(), Error> {
    let mut warmup = Load { warmup: Duration::ZERO, ..plan.load.clone() };
    warmup.stages.truncate(1);
    warmup.stages[0].duration = warmup.stages[0].duration.min(MAX_FIRST_WARMUP);
    for side in sides.iter_mut() {
        side.run(&warmup)?;
    }
    for new_ran_first in order(plan.repeat, plan.load.seed) {
        for index in [new_ran_first, !new_ran_first].map(usize::from) {
            let block = sides[index].run(&plan.load)?;
            sides[index].blocks.push(block);
        }
        let [base, new] = sides.each_ref().map(|side| &side.blocks[pairs.len()].measurement);
        let pair = Pair { new_ran_first, base: base.into(), new: new.into() };
        let [base, new] = [&pair.base, &pair.new].map(|block| {
            block.latency_us.p50.map_or("-".to_owned(), |us| Unit::Microseconds.show(us as f64))
        });
        pairs.push(pair);
        let line =
            format!("pair {:>2} of {}: p50 {base} (base), {new} (new)", pairs.len(), plan.repeat);
        progress(&line, &|| document(sides, pairs, tolerance, true));
    }
    Ok(())
}

/// For each pair, whether the new target goes first. It does in half of them, so that a steady drift cancels.
fn order(pairs: u32, seed: u64) -> Vec<bool> {
    let mut order: Vec<_> = (0..pairs).map(|pair| pair % 2 == 1).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut order);
    order
}

struct Side<'a> {
    name: &'static str,
    plan: &'a Plan,
    generator: Generator,
    blocks: Vec<Measured>,
}

impl<'a> Side<'a> {
    fn connect(
        name: &'static str,
        plan: &'a Plan,
        stop: &CancellationToken,
    ) -> Result<Self, Error> {
        match Generator::connect(plan, stop) {
            Ok(generator) => Ok(Self { name, plan, generator, blocks: Vec::new() }),
            Err(_) if stop.is_cancelled() => Err(Error::interrupted()),
            Err(error) => Err(Error::unusable(format!("--{name}: {error}"))),
        }
    }

    fn run(&mut self, load: &Load) -> Result<Measured, Error> {
        match self.generator.run(load, &mut ()) {
            Ok(measured) if measured.was_interrupted => Err(Error::interrupted()),
            Ok(measured) => Ok(measured),
            Err(error) => Err(Error::unusable(format!("--{}: {error}", self.name))),
        }
    }

    /// The first `pairs` blocks as a run. A block without its partner is of no use.
    fn as_run(&self, pairs: usize) -> (Run, Vec<Warning>) {
        let blocks = self.blocks.iter().take(pairs).cloned();
        let (mut measurements, warnings): (Vec<_>, Vec<_>) =
            blocks.map(|block| (block.measurement, block.warnings)).unzip();
        if measurements.is_empty() {
            let now = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
            measurements.push(Measurement::new(
                now,
                0.0,
                Default::default(),
                Vec::new(),
                Default::default(),
            ));
        }
        let (target, Plan { load, thresholds, .. }) =
            (self.generator.survey().info.clone(), self.plan);
        let named =
            |one: Warning| Warning { message: format!("On {}: {}", self.name, one.message), ..one };
        let run = Run::new(target, load::setup(self.plan), measurements, load.shard, thresholds);
        (run, warnings.concat().into_iter().map(named).collect())
    }
}
