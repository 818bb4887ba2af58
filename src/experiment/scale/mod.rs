//! The capacity at each number of replicas.

mod replica_source;

use tokio_util::sync::CancellationToken;

pub use self::replica_source::{ReplicaSource, Resize};
use super::{
    Error, Progress,
    capacity::{self, CapacitySearch, Found},
};
use crate::{
    load::first_of_each,
    result::{Body, Document, Limit, Point, Scale, Status, TargetInfo, Warning},
    scenario::Plan,
    stats::Unit,
};

/// From this many times an even share of the requests, one replica is what limits them all.
const UNEVEN: f64 = 1.25;

/// Searches as `capacity` does, at each of `counts`.
pub fn scale(
    plan: &Plan,
    replica_source: &ReplicaSource,
    counts: &[usize],
    max_rate: Option<f64>,
    stop: &CancellationToken,
    progress: Progress,
) -> Result<Document, Error> {
    let mut counts = counts.to_vec();
    counts.sort_unstable();
    counts.dedup();
    capacity::check(plan)?;
    replica_source.check(plan, &counts)?;
    let mut curve = Curve {
        plan,
        replica_source,
        max_rate,
        stop,
        target: None,
        points: Vec::new(),
        warnings: Vec::new(),
    };
    let mut status = Status::Passed;
    for count in counts {
        match curve.add_point(count, progress) {
            Err(error) if curve.points.is_empty() => return Err(error),
            _ if stop.is_cancelled() => status = Status::Interrupted,
            // The points so far took too long to be thrown away.
            Err(error) => {
                let message = format!("The curve ends before {count} replicas: {error}");
                curve.warnings.push(Warning::new("curve_unfinished", message));
                status = Status::Inconclusive;
            }
            Ok(()) => continue,
        }
        break;
    }
    Ok(curve.document(status))
}

#[derive(Clone)]
struct Curve<'a> {
    plan: &'a Plan,
    replica_source: &'a ReplicaSource,
    max_rate: Option<f64>,
    stop: &'a CancellationToken,
    target: Option<TargetInfo>,
    points: Vec<Point>,
    warnings: Vec<Warning>,
}

impl Curve<'_> {
    fn add_point(&mut self, count: usize, progress: Progress) -> Result<(), Error> {
        let name = Unit::count(count as u64, "replica");
        let mut testbed = self.replica_source.testbed(self.plan, count, self.stop)?;
        self.target = Some(testbed.target().clone());
        let mut tell = |line: &str, found: &dyn Fn() -> Found| {
            progress(&format!("{name}, {line}"), &|| {
                let mut curve = self.clone();
                curve.record(count, found());
                curve.document(Status::Interrupted)
            });
        };
        let mut climb = CapacitySearch::new(&mut testbed, self.plan, &mut tell);
        climb.search(self.guess(count), self.max_rate)?;
        let found = climb.finish();
        self.record(count, found);
        Ok(())
    }

    fn record(&mut self, count: usize, Found { search, at_capacity, mut warnings }: Found) {
        let name = Unit::count(count as u64, "replica");
        let is_blind = matches!(self.replica_source, ReplicaSource::Resized(_))
            && self.plan.target.replica_header.is_none();
        let by_replica = at_capacity.filter(|_| !is_blind).map(|measured| measured.tally.replicas);
        let point = Point::new(count, search, by_replica.unwrap_or_default(), self.points.first());
        warnings.extend(balance(&point));
        let named = |warning: Warning| Warning {
            message: format!("With {name}: {}", warning.message),
            ..warning
        };
        self.warnings.extend(warnings.into_iter().map(named));
        self.points.push(point);
    }

    fn document(mut self, status: Status) -> Document {
        let target = self.target.expect("a point was measured");
        let scale = Scale::new(target, self.plan.name.clone(), self.points);
        // Of each kind of warning, that of the most replicas says the most.
        self.warnings.reverse();
        let status = status.max(scale.status());
        Document::new(Body::Scale(Box::new(scale)), status, first_of_each(self.warnings))
    }

    /// Where the curve would lead if it went on as it has last gone.
    fn guess(&self, count: usize) -> Option<f64> {
        let found = |point: &Point| {
            let rate = point.search.bracket[0].filter(|_| point.search.limit != Limit::Unfinished);
            Some((point.replicas as f64, rate?))
        };
        let mut latest = self.points.iter().rev().filter_map(found);
        let ((replicas, rate), (fewer, lower)) =
            (latest.next()?, latest.next().unwrap_or((0.0, 0.0)));
        let slope = ((rate - lower) / (replicas - fewer)).clamp(0.0, rate / replicas);
        Some(rate + slope * (count as f64 - replicas))
    }
}

fn balance(point: &Point) -> Option<Warning> {
    let (imbalance, seen) =
        (point.imbalance?, point.by_replica.iter().filter(|one| one.requests > 0).count());
    if seen != point.replicas {
        let message = format!(
            "{} answered. See that all are ready and the others gone before the load starts, and that the balancer does not pin one client to one replica.",
            Unit::count(seen as u64, "replica")
        );
        return Some(Warning::new("replica_count", message));
    }
    (imbalance > UNEVEN).then(|| {
        let message = format!(
            "The busiest replica took {} an even share of the requests, so it fills first. Balance by request, not by connection or address.",
            Unit::Factor.show(imbalance)
        );
        Warning::new("uneven_balance", message)
    })
}
