//! A plan from start to result.

use tokio_util::sync::CancellationToken;

use super::{Error, Generator, Measured, diagnosis};
use crate::{
    result::{Body, Document, Run, Setup, Status, TargetInfo},
    scenario::{Load, Pace, Plan},
};

/// Runs every repetition of `plan`, and judges its thresholds. This blocks until the last call has ended.
///
/// Cancelling `stop` ends the run early, with what has been measured.
pub fn run(plan: &Plan, stop: &CancellationToken) -> Result<Document, Error> {
    Generator::connect(plan, stop)?.repeat(plan, |generator, load| generator.run(load, &mut ()))
}

impl Generator {
    /// Has `run` measure each repetition of `plan`, and judges them together.
    pub fn repeat<E>(
        &mut self,
        plan: &Plan,
        mut run: impl FnMut(&mut Self, &Load) -> Result<Measured, E>,
    ) -> Result<Document, E> {
        let mut repetitions = vec![run(self, &plan.load)?];
        let later = Load { start_at: None, ..plan.load.clone() };
        while repetitions.len() < plan.repeat as usize && !self.is_stopped() {
            match run(self, &later) {
                Err(_) if self.is_stopped() => break,
                measured => repetitions.push(measured?),
            }
        }
        if !self.is_stopped() {
            repetitions[0].warnings.extend(self.end_sessions());
        }
        let was_cut_short = repetitions.len() < plan.repeat as usize;
        let mut document = document(plan, self.survey().info.clone(), repetitions);
        if was_cut_short {
            document.status = Status::Interrupted;
        }
        Ok(document)
    }
}

/// The result of these repetitions, of which there is at least one.
pub fn document(plan: &Plan, target: TargetInfo, repetitions: Vec<Measured>) -> Document {
    let was_interrupted = repetitions.iter().any(|measured| measured.was_interrupted);
    let (measurements, warnings): (_, Vec<_>) =
        repetitions.into_iter().map(|measured| (measured.measurement, measured.warnings)).unzip();
    let run = Run::new(target, setup(plan), measurements, plan.load.shard, &plan.thresholds);
    let status = if was_interrupted { Status::Interrupted } else { run.status() };
    Document::new(Body::Run(Box::new(run)), status, diagnosis::first_of_each(warnings.concat()))
}

pub fn setup(plan: &Plan) -> Setup {
    let open_loop = !matches!(plan.load.pace, Pace::Closed);
    let (mut load, mut workload) = (plan.load.to_string(), plan.describe());
    // Shards divide a rate, but each has all the callers, so their number is part of a closed load.
    if let (false, shards @ 2..) = (open_loop, plan.load.shard.count) {
        load += &format!(", with that many callers in each of {shards} shards");
        workload.insert("shards".to_owned(), shards.into());
    }
    Setup { name: plan.name.clone(), open_loop, load, workload }
}
