//! The highest rate that a target sustains within the thresholds.

mod climb;
mod gauge;
mod ladder;
mod record;
mod step;
mod trend;

use tokio_util::sync::CancellationToken;

pub(super) use self::{climb::Climb, record::Found};
use super::{Error, Hosting, Rig};
use crate::{
    result::{Body, Capacity, Document, Status},
    scenario::Plan,
};

/// Searches in open-loop steps of the plan's duration, up to `max_rate`.
///
/// The plan's rate, if it has one, is the first to be tried, and the answer is confirmed `repeat` times.
pub fn capacity(
    plan: &Plan,
    hosting: &Hosting,
    max_rate: Option<f64>,
    stop: &CancellationToken,
    progress: &mut dyn FnMut(&str),
) -> Result<Document, Error> {
    check(plan)?;
    let mut rig = Rig::new(plan, hosting, stop)?;
    let mut climb = Climb::new(&mut rig, plan, progress);
    climb.search(None, max_rate)?;
    climb.fill_curve()?;
    let Found { search, at_capacity, warnings } = climb.finish();
    let status = if stop.is_cancelled() { Status::Interrupted } else { search.status() };
    let (target, name) = (rig.target().clone(), plan.name.clone());
    let capacity = Capacity { target, name, search, at_capacity };
    Ok(Document::new(Body::Capacity(Box::new(capacity)), status, warnings))
}

pub(super) fn check(plan: &Plan) -> Result<(), Error> {
    super::check_series(plan)?;
    match plan.load.stages[..] {
        _ if plan.load.calls.is_some() => {
            Err(Error::unusable("a step has a length, not a number of calls: give --duration"))
        }
        [stage] if stage.from == stage.to => Ok(()),
        _ => Err(Error::unusable(
            "the search sets the load, so it cannot follow stages: give --rate to start from, and a step's --duration",
        )),
    }
}
