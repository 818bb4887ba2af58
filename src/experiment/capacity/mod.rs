//! The highest rate that a target sustains within the thresholds.

mod calls;
mod gauge;
mod rate_selector;
mod record;
mod search;
mod step;
mod trend;

use tokio_util::sync::CancellationToken;

pub(super) use self::{record::Found, search::CapacitySearch};
use super::{Error, Hosting, Progress, Testbed};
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
    progress: Progress,
) -> Result<Document, Error> {
    check(plan)?;
    let mut testbed = Testbed::new(plan, hosting, stop)?;
    let target = testbed.target().clone();
    let document = |Found { search, at_capacity, warnings }, is_partial| {
        let status = if is_partial { Status::Interrupted } else { search.status() };
        let (target, name) = (target.clone(), plan.name.clone());
        let capacity = Capacity { target, name, search, at_capacity };
        Document::new(Body::Capacity(Box::new(capacity)), status, warnings)
    };
    let mut tell =
        |line: &str, found: &dyn Fn() -> Found| progress(line, &|| document(found(), true));
    let mut climb = CapacitySearch::new(&mut testbed, plan, &mut tell);
    climb.search(None, max_rate)?;
    climb.fill_curve()?;
    Ok(document(climb.finish(), stop.is_cancelled()))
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
