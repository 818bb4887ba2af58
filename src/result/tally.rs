//! Counts and histograms that add up: over intervals, workers, repetitions and shards alike.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    protocol::ErrorClass,
    stats::{Histogram, Latency},
};

/// The counts and histograms from which a measurement's overall figures derive.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    /// Ok completions inside the window: the numerator of throughput.
    pub ok_in_window: u64,
    /// How late the generator itself woke. In a closed loop, which plans no times, it is only the generator's pauses.
    pub lag_us: Histogram,
    /// Of legacy sessions, from `initialize` to ready.
    #[serde(default, skip_serializing_if = "Histogram::is_empty")]
    pub handshake_us: Histogram,
    /// The first error of each class.
    pub samples: BTreeMap<ErrorClass, String>,
    /// How often each happened, if at all.
    pub events: BTreeMap<Event, u64>,
    /// One entry for each step of the scenario.
    pub calls: Vec<CallStats>,
    /// One entry for each replica that could be told apart.
    pub replicas: Vec<ReplicaStats>,
    /// What the callers of a closed loop spent the window on.
    #[serde(default, skip_serializing_if = "CallerTime::is_empty")]
    pub caller_time: CallerTime,
    /// How long the generator's most paused worker was kept from running, in seconds.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub paused_s: f64,
}

fn is_zero(seconds: &f64) -> bool {
    *seconds == 0.0
}

/// Seconds inside the measured window, summed over the callers of a closed loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallerTime {
    /// All of it, think time included.
    pub total_s: f64,
    /// The part that went to calls that timed out.
    pub timed_out_s: f64,
}

impl CallerTime {
    /// Whether there were no callers, as in an open loop.
    pub fn is_empty(&self) -> bool {
        self.total_s == 0.0
    }
}

/// `scheduled = ok + failed + dropped + cancelled`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    /// Every call that was due.
    pub scheduled: u64,
    /// With a reply that was parsed, and passed every check.
    pub ok: u64,
    /// Counted by class in `errors`.
    pub failed: u64,
    /// Not sent before their deadline, or given up because of a limit of the generator's.
    pub dropped: u64,
    /// By the scenario or by an interruption. These are no errors.
    pub cancelled: u64,
    /// Wire requests of the calls: one for each round, page or task poll.
    pub requests: u64,
}

/// The calls of one step of a scenario.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CallStats {
    /// The step's.
    pub name: String,
    /// How its calls ended.
    pub totals: Totals,
    /// The failed ones, by class.
    pub errors: BTreeMap<ErrorClass, u64>,
    /// Of ok calls, from the planned time to the last byte of the reply.
    pub latency_us: Histogram,
    /// Latency without the generator's own lag. A closed loop records it only if the generator was paused.
    #[serde(default, skip_serializing_if = "Histogram::is_empty")]
    pub latency_less_lag_us: Histogram,
    /// Of ok calls, the time on the wire, summed over rounds.
    pub service_us: Histogram,
    /// Of ok calls, each round's time on the wire. The sixteenth also takes all later rounds.
    pub rounds_us: Vec<Histogram>,
    /// From the planned time to the first progress notification.
    #[serde(default, skip_serializing_if = "Histogram::is_empty")]
    pub first_progress_us: Histogram,
    /// From the planned time to a task's handle.
    #[serde(default, skip_serializing_if = "Histogram::is_empty")]
    pub task_handle_us: Histogram,
}

/// Calls count on the replica of their last round.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReplicaStats {
    /// The URL, the number of the process, or the value of the replica header.
    pub name: String,
    /// The wire requests that it was sent.
    pub requests: u64,
    /// Calls that ended well on it.
    pub ok: u64,
    /// Calls that failed on it.
    pub failed: u64,
}

/// Things that happen during a run, apart from the outcomes of calls.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// To any replica.
    ConnectionsOpened,
    /// Calls that found every connection busy.
    WaitedForConnection,
    /// Calls whose deadline passed before they could be sent.
    DroppedAtDeadline,
    /// Calls that found too many waiting before them.
    DroppedAtBacklogLimit,
    /// Calls that the generator had no file descriptor, port or memory for.
    DroppedForLocalResources,
    /// Requests that met HTTP 404 for their legacy session.
    SessionsLost,
    /// Requests that echoed `requestState`.
    StateEchoed,
    /// Of those, the ones known to reach another replica than the one that issued the state.
    StateCrossed,
    /// Requests with `requestState` that got a JSON-RPC error.
    StateRejected,
    /// Of those, the ones that had crossed.
    CrossedStateRejected,
    /// Stdio servers that were started again after they had ended.
    ProcessRestarts,
    /// Legacy questions on a shared channel, whose think time could not be taken out of one call's latency.
    UnattributedThinkTime,
    /// Replies on a reused connection whose last bytes came about 40 ms after their first.
    DelayedAckStalls,
    /// Streams that ended about 40 ms after their reply, and held their connection until then.
    DelayedAckEndings,
    /// `subscriptions/listen` streams that were opened.
    SubscriptionsOpened,
    /// Those that ended before the run did.
    SubscriptionsLost,
    /// Notifications that came on them.
    SubscriptionNotifications,
    /// Subscriptions that the server never acknowledged, however often they were tried.
    SubscriptionsUnacknowledged,
    /// GET streams of legacy sessions that were opened.
    SessionStreamsOpened,
    /// Those that the server refused, other than with HTTP 405.
    SessionStreamsRefused,
}

impl std::fmt::Display for Event {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Tally {
    /// Adds a tally of the same scenario.
    pub fn add(&mut self, other: &Self) {
        self.ok_in_window += other.ok_in_window;
        self.caller_time.total_s += other.caller_time.total_s;
        self.caller_time.timed_out_s += other.caller_time.timed_out_s;
        self.paused_s += other.paused_s;
        self.lag_us.add(&other.lag_us);
        self.handshake_us.add(&other.handshake_us);
        for (class, sample) in &other.samples {
            self.samples.entry(*class).or_insert_with(|| sample.clone());
        }
        add_counts(&mut self.events, &other.events);
        for (index, call) in other.calls.iter().enumerate() {
            match self.calls.get_mut(index) {
                Some(ours) => ours.add(call),
                None => self.calls.push(call.clone()),
            }
        }
        for (index, replica) in other.replicas.iter().enumerate() {
            // The two lists are mostly in one order, so the search begins at the same place.
            let mut places = (index..self.replicas.len()).chain(0..index.min(self.replicas.len()));
            match places.find(|&place| self.replicas[place].name == replica.name) {
                Some(place) => {
                    let ours = &mut self.replicas[place];
                    ours.requests += replica.requests;
                    ours.ok += replica.ok;
                    ours.failed += replica.failed;
                }
                None => self.replicas.push(replica.clone()),
            }
        }
    }

    /// Every step together, with no name.
    pub fn overall(&self) -> CallStats {
        let mut overall = CallStats::default();
        self.calls.iter().for_each(|call| overall.add(call));
        overall
    }

    /// How often this happened.
    pub fn count(&self, event: Event) -> u64 {
        self.events.get(&event).copied().unwrap_or(0)
    }
}

impl CallStats {
    /// The calls whose deadline passed after they were sent.
    pub fn timeouts(&self) -> u64 {
        self.errors.get(&ErrorClass::Timeout).copied().unwrap_or(0)
    }

    /// With timed-out and dropped calls as infinitely slow.
    #[doc(hidden)]
    pub fn latency(&self) -> Latency<'_> {
        Latency { finished: &self.latency_us, unfinished: self.timeouts() + self.totals.dropped }
    }

    /// What is left of [`Self::latency`] without the generator's lag and the calls that it dropped.
    #[doc(hidden)]
    pub fn target_latency(&self) -> Latency<'_> {
        Latency { finished: self.less_lag(), unfinished: self.timeouts() }
    }

    fn less_lag(&self) -> &Histogram {
        let less_lag = &self.latency_less_lag_us;
        if less_lag.is_empty() { &self.latency_us } else { less_lag }
    }

    /// Latency less lag, to add to. Until now it may have been left out, as equal to the latency.
    pub(crate) fn less_lag_mut(&mut self) -> &mut Histogram {
        if self.latency_less_lag_us.is_empty() {
            self.latency_less_lag_us.add(&self.latency_us);
        }
        &mut self.latency_less_lag_us
    }

    /// Takes in more calls, and keeps its name.
    pub fn add(&mut self, other: &Self) {
        self.totals.add(&other.totals);
        add_counts(&mut self.errors, &other.errors);
        if !(self.latency_less_lag_us.is_empty() && other.latency_less_lag_us.is_empty()) {
            self.less_lag_mut().add(other.less_lag());
        }
        self.latency_us.add(&other.latency_us);
        self.service_us.add(&other.service_us);
        self.first_progress_us.add(&other.first_progress_us);
        self.task_handle_us.add(&other.task_handle_us);
        self.rounds_us
            .resize_with(self.rounds_us.len().max(other.rounds_us.len()), Histogram::default);
        self.rounds_us.iter_mut().zip(&other.rounds_us).for_each(|(ours, round)| ours.add(round));
    }
}

impl Totals {
    /// Failed and dropped calls, as a share of those scheduled.
    pub fn error_rate(&self) -> Option<f64> {
        (self.scheduled > 0).then(|| (self.failed + self.dropped) as f64 / self.scheduled as f64)
    }

    /// The error rate of the calls that were sent.
    pub fn target_error_rate(&self) -> Option<f64> {
        let scheduled = self.scheduled.saturating_sub(self.dropped);
        Self { scheduled, dropped: 0, ..*self }.error_rate()
    }

    /// Takes in more calls.
    pub fn add(&mut self, other: &Self) {
        self.scheduled += other.scheduled;
        self.ok += other.ok;
        self.failed += other.failed;
        self.dropped += other.dropped;
        self.cancelled += other.cancelled;
        self.requests += other.requests;
    }
}

fn add_counts<K: Ord + Copy>(counts: &mut BTreeMap<K, u64>, more: &BTreeMap<K, u64>) {
    for (key, count) in more {
        *counts.entry(*key).or_default() += count;
    }
}
