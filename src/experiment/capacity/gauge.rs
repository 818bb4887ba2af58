//! Short closed loops around the steps: a first guess at the capacity, and the wait for a queue to drain.

use std::{
    ops::ControlFlow,
    thread,
    time::{Duration, Instant},
};

use crate::{
    experiment::{Error, Testbed},
    load::{Collector, Measured, Supervisor},
    scenario::{Load, Pace, Plan},
    targets::Address,
};

const MAX_PILOT: Duration = Duration::from_secs(1);
const MIN_PROBES: usize = 4;
/// Probes that are less than a tenth quicker than the last have found no queue, or one that is there to stay.
const STILL_DRAINING: f64 = 0.9;
const PAUSE_AFTER_ERRORS: Duration = Duration::from_millis(200);

/// The target without a queue.
#[derive(Clone, Copy)]
pub struct Idle {
    /// The longest of a few flows, with their think time.
    pub flow: Duration,
    pub service_us: u64,
}

pub enum Drained {
    Idle(Idle),
    /// No call succeeded within the timeout; with what this machine lacked, if that is why.
    Stuck(Option<String>),
}

/// The plan's warm-up and a moment of its closed loop, or of one caller if it has a rate.
/// Returns its calls per second too.
pub fn pilot(
    testbed: &mut Testbed,
    plan: &Plan,
    time_limit: Duration,
) -> Result<(Measured, f64), Error> {
    let callers =
        if plan.load.pace == Pace::Closed { plan.load.stages[0].from as usize } else { 1 };
    let length = plan.load.duration().min(MAX_PILOT);
    let load = Load { warmup: plan.load.warmup, ..closed(plan, callers, length) };
    let measured =
        testbed.generator.run_under(&mut Stragglers(length + time_limit), &load, &mut ())?;
    let measurement = &measured.measurement;
    // Little's law gives the rate of calls that outlast the window.
    let mean_s = measurement.latency_us.summary().mean.unwrap_or(f64::INFINITY) / 1e6;
    let rate = if mean_s > measurement.window_s / 2.0 {
        callers as f64 / mean_s
    } else {
        measurement.throughput
    };
    Ok((measured, rate))
}

/// Sends a few calls at a time until they stop getting quicker, and until each of the `awaited`
/// steps of the scenario has succeeded again. A rare one may have a queue of its own.
pub fn drain(
    testbed: &mut Testbed,
    plan: &Plan,
    time_limit: Duration,
    mut awaited: Vec<usize>,
) -> Result<Drained, Error> {
    testbed.restore()?;
    let replicas = match &plan.target.address {
        Address::Stdio(program) if testbed.target().addresses.len() == 1 => program.processes,
        _ => testbed.target().addresses.len(),
    };
    let probes = replicas.max(MIN_PROBES);
    let load = Load { calls: Some(probes as u64), ..closed(plan, probes, time_limit) };
    let deadline = Instant::now() + plan.target.timeout.max(time_limit);
    let (mut latest, mut lacked) = (None::<Idle>, None);
    while Instant::now() < deadline && !testbed.generator.is_stopped() {
        let measured = testbed.generator.run_under(&mut Stragglers(time_limit), &load, &mut ())?;
        lacked = shortage(&measured);
        let measured = measured.measurement;
        awaited
            .retain(|&step| measured.tally.calls.get(step).is_some_and(|call| call.totals.ok == 0));
        let Some(service_us) = measured.service_us.summary().min else {
            thread::sleep(PAUSE_AFTER_ERRORS);
            continue;
        };
        let idle = Idle { flow: Duration::from_secs_f64(measured.window_s), service_us };
        match latest.replace(idle) {
            Some(before)
                if awaited.is_empty() && idle.flow > before.flow.mul_f64(STILL_DRAINING) =>
            {
                return Ok(Drained::Idle(before));
            }
            _ => {}
        }
    }
    Ok(latest.map_or(Drained::Stuck(lacked), Drained::Idle))
}

/// What this machine lacked, if calls were dropped for that and none failed.
pub fn shortage(measured: &Measured) -> Option<String> {
    let warning = measured.warnings.iter().find(|warning| warning.code == "local_resources")?;
    (measured.measurement.totals.failed == 0).then(|| warning.message.trim_end_matches('.').into())
}

fn closed(plan: &Plan, callers: usize, length: Duration) -> Load {
    Load { connections: plan.load.connections, ..Load::closed(callers, length) }
}

/// Once some call has succeeded, waits no longer than this for the others.
struct Stragglers(Duration);

impl Supervisor for Stragglers {
    fn review(&mut self, so_far: &Collector) -> ControlFlow<()> {
        let is_late = so_far.latest().is_some_and(|latest| latest.end_s() > self.0.as_secs_f64());
        let has_success = so_far.tally().calls.iter().any(|call| call.totals.ok > 0);
        if is_late && has_success { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
