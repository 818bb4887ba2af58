//! The shards of one test, joined into the result that a single generator would have saved.

use super::{judge, workload};
use crate::{
    result::{Body, Document, Measurement, Run, Status, Warning},
    scenario::Shard,
    stats::{Threshold, Unit},
};

/// How much longer than one shard's window the joint one may be without a warning.
const MAX_STRETCH: f64 = 1.05;
/// Beyond this, the target had the whole load for too little of the time for a threshold to pass.
const MAX_STRETCH_TO_PASS: f64 = 1.25;

/// Why results are not the shards of one test.
#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    /// None was given.
    #[error("there is nothing to merge")]
    Empty,
    /// This source holds another kind of result.
    #[error("{0} is not the result of a `run`")]
    NotARun(String),
    /// Two sources hold the same shard.
    #[error("shard {index} is there twice: in {first} and in {second}")]
    Repeated {
        /// The shard, from 0.
        index: u64,
        /// The name of one source.
        first: String,
        /// The name of the other.
        second: String,
    },
    /// No source holds this shard.
    #[error("shard {index} of {count} is missing (they count from 0; {found} found)")]
    Missing {
        /// The shard, from 0.
        index: u64,
        /// How many shards the test has.
        count: u64,
        /// How many were given.
        found: usize,
    },
    /// Two shards are of different tests.
    #[error("{first} and {second} are not shards of one test: {difference}")]
    Mismatched {
        /// The name of one source.
        first: String,
        /// The name of the other.
        second: String,
        /// What differs, in words.
        difference: String,
    },
}

struct Part<'a> {
    source: &'a str,
    document: &'a Document,
    run: &'a Run,
    shard: Shard,
}

/// Joins results, each beside the name of its source. Without `thresholds`, the shards' own apply.
pub fn merge(
    results: &[(String, Document)],
    thresholds: Vec<Threshold>,
) -> Result<Document, MergeError> {
    let parts = complete_set(results)?;
    let thresholds = Threshold::with_default(if thresholds.is_empty() {
        distinct(parts.iter().flat_map(|part| &part.run.thresholds).map(|set| &set.threshold))
    } else {
        thresholds
    });

    let first = parts[0].run;
    let join = |pick: &dyn Fn(&Run) -> &Measurement| {
        Measurement::side_by_side(&parts.iter().map(|part| pick(part.run)).collect::<Vec<_>>())
    };
    let repetitions: Vec<_> =
        (0..first.repetitions.len()).map(|index| join(&|run| &run.repetitions[index])).collect();
    let mut measurement = join(&|run| &run.measurement);
    if !repetitions.is_empty() {
        measurement =
            Measurement { series: measurement.series, ..Measurement::in_sequence(&repetitions) };
    }

    let mut warnings = shard_warnings(&parts);
    let longest_s = parts.iter().map(|part| part.run.measurement.window_s).fold(0.0, f64::max);
    if measurement.window_s > longest_s * MAX_STRETCH {
        let [joint, longest] = [measurement.window_s, longest_s].map(|s| Unit::Seconds.show(s));
        let message = format!(
            "The shards did not run together: their {longest} windows are spread over {joint}, \
             and throughput is taken over all of it. Give every shard the same --start-at, far \
             enough ahead, and synchronise the clocks."
        );
        warnings.push(Warning::new("shards_apart", message));
    }

    let mut thresholds = judge(&measurement, &thresholds);
    if measurement.window_s > longest_s * MAX_STRETCH_TO_PASS {
        for judgement in thresholds.iter_mut().filter(|one| one.status == Status::Passed) {
            judgement.status = Status::Inconclusive;
            judgement.note = Some("the shards did not run together".to_owned());
        }
    }

    let run = Run {
        target: first.target.clone(),
        setup: first.setup.clone(),
        shard: None,
        thresholds,
        // Only a result that was never sharded has one, and its verdict still stands.
        baseline: first.baseline.clone(),
        measurement,
        repetitions,
    };
    let interrupted = parts.iter().any(|part| part.document.status == Status::Interrupted);
    let status = if interrupted { Status::Interrupted } else { run.status() };
    let machine = parts[0].document.machine.clone();
    Ok(Document { machine, ..Document::new(Body::Run(Box::new(run)), status, warnings) })
}

/// Every shard once, in order.
fn complete_set(results: &[(String, Document)]) -> Result<Vec<Part<'_>>, MergeError> {
    let mut parts = Vec::new();
    for (source, document) in results {
        let Body::Run(run) = &document.body else {
            return Err(MergeError::NotARun(source.clone()));
        };
        parts.push(Part { source, document, run, shard: run.shard.unwrap_or_default() });
    }
    parts.sort_by_key(|part| part.shard.index);
    let count = parts.first().ok_or(MergeError::Empty)?.shard.count;
    for [one, next] in parts.array_windows() {
        let (first, second) = (one.source.to_owned(), next.source.to_owned());
        if let Some(difference) = one.difference(next) {
            return Err(MergeError::Mismatched { first, second, difference });
        }
        if one.shard.index == next.shard.index {
            return Err(MergeError::Repeated { index: one.shard.index, first, second });
        }
    }
    let present = |index: &u64| parts.get(*index as usize).is_some_and(|p| p.shard.index == *index);
    match (0..count).find(|index| !present(index)) {
        Some(index) => Err(MergeError::Missing { index, count, found: parts.len() }),
        None => Ok(parts),
    }
}

impl Part<'_> {
    fn difference(&self, other: &Self) -> Option<String> {
        let [ours, theirs] = [self, other].map(|Part { run, shard, .. }| {
            let steps: Vec<_> =
                run.measurement.tally.calls.iter().map(|call| &*call.name).collect();
            [
                ("the number of shards is", shard.count.to_string()),
                ("the target is", run.target.addresses.join(" ")),
                (
                    "the protocol is",
                    format!("{} over {}", run.target.protocol, run.target.transport),
                ),
                ("the repetitions are", run.each_repetition().len().to_string()),
                ("the calls are", steps.join(", ")),
            ]
        });
        let unequal = ours.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs);
        unequal
            .map(|((what, ours), (_, theirs))| format!("{what} {ours} against {theirs}"))
            .or_else(|| workload::difference(&self.run.setup.workload, &other.run.setup.workload))
    }
}

/// One warning of each code, with the shards that gave it.
fn shard_warnings(parts: &[Part]) -> Vec<Warning> {
    let all = || parts.iter().flat_map(|part| &part.document.warnings);
    let summarise = |code: String| {
        let given = |part: &&Part| part.document.warnings.iter().any(|given| given.code == code);
        let shards: Vec<_> =
            parts.iter().filter(given).map(|p| p.shard.index.to_string()).collect();
        let message = &all().find(|warning| warning.code == code)?.message;
        Some(Warning::new(&code, format!("Shard {}: {message}", shards.join(", "))))
    };
    distinct(all().map(|warning| &warning.code)).into_iter().filter_map(summarise).collect()
}

fn distinct<'a, T: Clone + PartialEq + 'a>(items: impl Iterator<Item = &'a T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(item) {
            kept.push(item.clone());
        }
    }
    kept
}
