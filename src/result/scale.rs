//! Capacity against the number of replicas.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Limit, ReplicaStats, Search, Status, TargetInfo};
use crate::stats::Usl;

/// Past the knee, an added replica brings less than this share of what one of the first did.
const KNEE_YIELD: f64 = 0.5;

/// What `scale` saves.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Scale {
    /// At the last number of replicas.
    pub target: TargetInfo,
    /// The scenario's name, or the tool's.
    pub name: String,
    /// From the fewest replicas up.
    pub points: Vec<Point>,
    /// The number of replicas beyond which each added one brings under half of what one of the first did.
    pub knee: Option<usize>,
    /// The Universal Scalability Law, fitted if the target's own limit was found at six or more points.
    pub usl: Option<Usl>,
}

/// The capacity of one number of replicas.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    /// How many there were.
    pub replicas: usize,
    /// Capacity, over that of the first point. Null unless both are the target's own limit.
    pub speedup: Option<f64>,
    /// Capacity per replica, over that of the first point.
    pub efficiency: Option<f64>,
    /// The busiest replica's requests, over an even share. Null if replicas cannot be told apart.
    pub imbalance: Option<f64>,
    /// At the capacity. Empty if replicas cannot be told apart.
    pub by_replica: Vec<ReplicaStats>,
    /// The capacity, and the steps that led to it.
    #[serde(flatten)]
    pub search: Search,
}

#[doc(hidden)]
impl Point {
    /// `first` is the point with the fewest replicas, unless this is that one.
    pub fn new(
        replicas: usize,
        search: Search,
        by_replica: Vec<ReplicaStats>,
        first: Option<&Self>,
    ) -> Self {
        let (fewest, base) = first
            .map_or((replicas, search.capacity), |first| (first.replicas, first.search.capacity));
        // A search that something else limited found only a lower bound.
        let are_found = first.is_none_or(|first| {
            [&first.search, &search].iter().all(|one| one.limit == Limit::Target)
        });
        let speedup = (base > 0.0 && are_found).then(|| search.capacity / base);
        let requests = by_replica.iter().map(|replica| replica.requests as f64);
        let even = requests.clone().sum::<f64>() / replicas as f64;
        Self {
            replicas,
            speedup,
            efficiency: speedup.map(|speedup| speedup * fewest as f64 / replicas as f64),
            imbalance: (even > 0.0).then(|| requests.fold(0.0, f64::max) / even),
            by_replica,
            search,
        }
    }
}

impl Scale {
    #[doc(hidden)]
    pub fn new(target: TargetInfo, name: String, points: Vec<Point>) -> Self {
        // A point that something else limited says nothing about the shape of the target's curve.
        let curve: Vec<_> = (points.iter())
            .filter(|point| point.search.limit == Limit::Target && point.search.capacity > 0.0)
            .map(|point| (point.replicas as f64, point.search.capacity))
            .collect();
        Self { target, name, points, knee: knee(&curve), usl: Usl::fit(&curve) }
    }

    /// Fewer replicas are expected to miss a throughput threshold, so only the most are held to it.
    pub fn status_of(&self, point: &Point) -> Status {
        let is_last = self.points.last().is_some_and(|last| last.replicas == point.replicas);
        match point.search.limit {
            Limit::Target | Limit::MaxRate if !is_last && point.search.capacity > 0.0 => {
                let statuses = point.search.thresholds.iter().map(|judgement| judgement.status);
                statuses.filter(|status| *status != Status::Failed).max().unwrap_or(Status::Passed)
            }
            _ => point.search.status(),
        }
    }

    /// The worst of its points.
    pub fn status(&self) -> Status {
        self.points.iter().map(|point| self.status_of(point)).max().unwrap_or(Status::Inconclusive)
    }
}

fn knee(curve: &[(f64, f64)]) -> Option<usize> {
    let worthwhile = curve.first().map(|(replicas, capacity)| capacity / replicas * KNEE_YIELD)?;
    let is_knee = |index: &usize| {
        let (from, base) = curve[*index];
        curve[index + 1..].iter().all(|(to, capacity)| (capacity - base) / (to - from) < worthwhile)
    };
    (0..curve.len() - 1).find(is_knee).map(|index| curve[index].0 as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_knee_is_where_the_curve_flattens_for_good() {
        let of = |capacities: [f64; 4]| {
            knee(&[1.0, 2.0, 4.0, 8.0].into_iter().zip(capacities).collect::<Vec<_>>())
        };
        assert_eq!(of([100.0, 199.0, 395.0, 780.0]), None);
        assert_eq!(of([100.0, 200.0, 400.0, 410.0]), Some(4));
        assert_eq!(of([100.0, 190.0, 180.0, 120.0]), Some(2));
        assert_eq!(of([100.0, 101.0, 99.0, 100.0]), Some(1));
        assert_eq!(of([100.0, 120.0, 400.0, 800.0]), None);
        assert_eq!(knee(&[]), None);
    }
}
