//! Thresholds held against a measurement.

use crate::{
    protocol::ErrorClass,
    result::{CallStats, CallerTime, Event, Judgement, Measurement, Status},
    stats::{Latency, Metric, Reading, Threshold, Unit},
};

/// Thresholds that apply unless the user sets another on the same metric. So that a healthy
/// run's report stays short, each is listed only when its figure is above zero.
const IMPLIED: [&str; 3] = ["timeout_share<=5%", "restarts<=0", "unacknowledged_subscriptions<=0"];
const NO_OK_CALL: &str = "no call succeeded";

/// A threshold fails only if the target is to blame, and passes only on data.
///
/// After `thresholds` come the implied ones, if callers timed out, the server had to be
/// started again, or a subscription was never acknowledged.
pub fn judge(measurement: &Measurement, thresholds: &[Threshold]) -> Vec<Judgement> {
    shard(measurement, 1, thresholds)
}

/// Judges one of `shards` parts of a test, which is due only its part of the throughput.
pub(super) fn shard(
    measurement: &Measurement,
    shards: u64,
    thresholds: &[Threshold],
) -> Vec<Judgement> {
    let overall = measurement.tally.overall();
    let judge = |threshold: &Threshold| {
        let calls = match threshold.step() {
            Some(step) => measurement.tally.calls.iter().find(|call| call.name == step),
            None => Some(&overall),
        };
        let evidence = calls
            .ok_or("there is no step of that name")
            .and_then(|calls| Evidence::of(threshold.metric(), measurement, calls, shards));
        let (status, observed, note) = match evidence {
            Ok(evidence) => match evidence.judge(threshold) {
                (Status::Failed, observed, _)
                    if may_be_think_time(threshold.metric(), measurement) =>
                {
                    (
                        Status::Inconclusive,
                        observed,
                        Some("think time could not be left out".to_owned()),
                    )
                }
                (Status::Passed, observed, _)
                    if calls.is_some_and(|calls| calls.totals.ok == 0) =>
                {
                    (Status::Inconclusive, observed, Some(NO_OK_CALL.to_owned()))
                }
                judged => judged,
            },
            Err(missing) => (Status::Inconclusive, None, Some(missing.to_owned())),
        };
        Judgement { threshold: threshold.clone(), status, observed, note }
    };
    let implied = IMPLIED
        .iter()
        .map(|text| text.parse::<Threshold>().expect("an implied threshold is valid"))
        .filter(|implied| thresholds.iter().all(|set| set.metric() != implied.metric()))
        .map(|implied| judge(&implied))
        .filter(|judgement| judgement.observed.is_some_and(|observed| observed.0 > 0.0));
    thresholds.iter().map(judge).chain(implied).collect()
}

/// Whether our own think time is in this figure, as it is when a legacy server asks on a shared stream.
fn may_be_think_time(metric: Metric, measurement: &Measurement) -> bool {
    measurement.tally.count(Event::UnattributedThinkTime) > 0
        && match metric {
            Metric::Quantile(_) | Metric::Mean | Metric::TimeoutShare => true,
            Metric::ErrorRate => measurement.errors.keys().eq([&ErrorClass::Timeout]),
            Metric::Throughput
            | Metric::MemoryGrowth
            | Metric::Restarts
            | Metric::UnacknowledgedSubscriptions => false,
        }
}

struct Evidence {
    observed: f64,
    /// The figure without the generator's lag and dropped calls; `None` if that leaves nothing.
    target_alone: Option<f64>,
    note: Option<String>,
}

impl Evidence {
    fn of(
        metric: Metric,
        measurement: &Measurement,
        calls: &CallStats,
        shards: u64,
    ) -> Result<Self, &'static str> {
        let count = |event, note| {
            let count = measurement.tally.count(event);
            Ok(Self::of_target(count as f64, (count > 0).then_some(note)))
        };
        match metric {
            // Callers that hang from the warm-up on make no call in the window.
            Metric::TimeoutShare => Self::timeout_share(measurement.tally.caller_time),
            Metric::UnacknowledgedSubscriptions => count(
                Event::SubscriptionsUnacknowledged,
                "the server refused or ignored subscriptions/listen",
            ),
            Metric::Restarts => {
                count(Event::ProcessRestarts, "the server crashed or exited during the run")
            }
            _ if calls.totals.scheduled == 0 => Err("no call was made"),
            Metric::Quantile(quantile) => Self::quantile(calls, quantile),
            Metric::Mean => Self::latency(calls, |of| of.mean()),
            Metric::ErrorRate => Ok(Self {
                observed: calls.totals.error_rate().unwrap_or_default(),
                target_alone: calls.totals.target_error_rate(),
                note: None,
            }),
            Metric::Throughput => Ok(Self::throughput(measurement, calls, shards)),
            Metric::MemoryGrowth => Self::memory_growth(measurement),
        }
    }

    /// A figure that the generator has no part in.
    fn of_target(observed: f64, note: Option<&str>) -> Self {
        Self { observed, target_alone: Some(observed), note: note.map(str::to_owned) }
    }

    fn timeout_share(time: CallerTime) -> Result<Self, &'static str> {
        if time.is_empty() {
            return Err("only a closed loop (--concurrency) has callers");
        }
        let note = "the share of the callers' time that went to calls that timed out";
        Ok(Self::of_target(time.timed_out_s / time.total_s, Some(note)))
    }

    fn quantile(calls: &CallStats, quantile: f64) -> Result<Self, &'static str> {
        let (mut evidence, latency) =
            (Self::latency(calls, |of| of.quantile(quantile))?, calls.latency());
        if quantile < 1.0 && latency.beyond(quantile) == 0 {
            let count = Unit::count(latency.count(), "call");
            evidence.note.get_or_insert(format!(
                "this is just the slowest of {count}; the percentile needs more"
            ));
        }
        Ok(evidence)
    }

    fn latency(
        calls: &CallStats,
        figure: impl Fn(Latency) -> Option<f64>,
    ) -> Result<Self, &'static str> {
        let latency = calls.latency();
        let observed = figure(latency).ok_or(NO_OK_CALL)?;
        let note = (figure(Latency { unfinished: 0, ..latency }) != Some(observed)).then(|| {
            let unfinished = Unit::count(latency.unfinished, "timed-out or dropped call");
            format!("counts {unfinished} as infinitely slow")
        });
        Ok(Self { observed, target_alone: figure(calls.target_latency()), note })
    }

    fn memory_growth(measurement: &Measurement) -> Result<Self, &'static str> {
        let resources = measurement.resources.as_ref();
        let resources = resources.ok_or("the target's memory was not sampled; give its --pid")?;
        let observed =
            resources.memory_growth.ok_or("the run is too short to show a trend in memory")?;
        Ok(Self::of_target(observed, None))
    }

    fn throughput(measurement: &Measurement, calls: &CallStats, shards: u64) -> Self {
        let (rate, window_s) = (measurement.throughput_of(calls), measurement.window_s);
        // Lag can push out of the window only the calls planned that close to its end.
        let lag_s = measurement.tally.lag_us.quantile(1.0).unwrap_or(0) as f64 / 1e6;
        let late = (calls.totals.scheduled as f64 / window_s * lag_s)
            .min(calls.totals.ok as f64 - rate * window_s);
        let withheld = (calls.totals.dropped as f64 + late) / window_s;
        // No call ends while the generator is paused.
        let running = 1.0 - measurement.tally.paused_s / window_s;
        Self {
            observed: rate * shards as f64,
            target_alone: (window_s > 0.0 && running > 0.0)
                .then_some((rate / running + withheld) * shards as f64),
            note: (shards > 1).then(|| format!("this shard's throughput, times {shards}")),
        }
    }

    fn judge(self, threshold: &Threshold) -> (Status, Option<Reading>, Option<String>) {
        let (status, note) = match self.target_alone {
            _ if threshold.admits(self.observed) => (Status::Passed, self.note),
            Some(alone) if !threshold.admits(alone) => (Status::Failed, self.note),
            Some(alone) => {
                let alone = threshold.metric().unit().show(alone);
                let note = format!("{alone} without the generator's own lag and dropped calls");
                (Status::Inconclusive, Some(note))
            }
            None => (Status::Inconclusive, Some("the generator dropped the calls".to_owned())),
        };
        (status, Some(Reading(self.observed)), note)
    }
}
