//! Warnings that a measurement's own figures call for, each with its remedy.

use super::{pacer::MAX_BACKLOG, thread::DEFAULT_CONNECTIONS};
use crate::{
    protocol::ErrorClass,
    result::{CallStats, Event, Measurement, Warning},
    scenario::{Load, Pace},
    stats::Unit,
    targets::{Address, Target},
};

/// A worker this busy, as a share of one core, is what limits the run.
const SATURATED: f64 = 0.9;
/// Lag matters from this many microseconds, if it is also this share of the latency.
const NOTABLE_LAG: (u64, f64) = (1000, 0.2);
/// A single delay this long, in microseconds, is worth a warning however few calls it hit.
const NOTABLE_PAUSE: u64 = 500_000;
const NOTABLE_STALL_SHARE: f64 = 0.4;
/// Lower, because no tool's own time can pass for a pause after its reply.
const NOTABLE_LATE_ENDING_SHARE: f64 = 0.15;

pub fn warnings(measurement: &Measurement, load: &Load, target: &Target) -> Vec<Warning> {
    let run = Run { measurement, load, target };
    let checks = [
        Run::saturation,
        Run::lag,
        Run::pause,
        Run::connection_cap,
        Run::backlog,
        Run::nagle,
        Run::affinity,
        Run::state_key,
        Run::think_time,
        Run::blocking_stream,
        Run::failing_step,
    ];
    checks.iter().filter_map(|check| check(&run)).collect()
}

pub fn first_of_each(mut warnings: Vec<Warning>) -> Vec<Warning> {
    let mut seen = std::collections::HashSet::new();
    warnings.retain(|warning| seen.insert(warning.code.clone()));
    warnings
}

struct Run<'a> {
    measurement: &'a Measurement,
    load: &'a Load,
    target: &'a Target,
}

impl Run<'_> {
    fn count(&self, event: Event) -> Option<u64> {
        Some(self.measurement.tally.count(event)).filter(|&count| count > 0)
    }

    fn share_of_calls(&self, count: u64) -> f64 {
        count as f64 / self.measurement.totals.scheduled.max(1) as f64
    }

    fn saturation(&self) -> Option<Warning> {
        let busiest = Some(self.measurement.generator.busiest)
            .filter(|&busiest| busiest > SATURATED)?
            * 100.0;
        let remedy = match self.target.address {
            Address::Stdio(_) => "Add --processes and --threads",
            Address::Http(_) => "Add --threads, or --shard the load over machines",
        };
        let message = format!(
            "The generator is the bottleneck: a worker used {busiest:.0}% of a core, so the server may be faster than this. {remedy}."
        );
        Some(Warning::new("generator_saturated", message))
    }

    fn lag(&self) -> Option<Warning> {
        let (lag, latency) = (
            self.measurement.tally.lag_us.quantile(0.99)?,
            self.measurement.latency_us.quantile(0.99)?,
        );
        (lag >= NOTABLE_LAG.0 && lag as f64 >= latency as f64 * NOTABLE_LAG.1).then(|| {
            let lag = lag as f64 / 1000.0;
            let message = format!("The generator itself was late, by {lag:.1} ms at p99, and latency includes that. Give it a core of its own, or add --threads.");
            Warning::new("generator_lag", message)
        })
    }

    fn pause(&self) -> Option<Warning> {
        let longest =
            self.measurement.tally.lag_us.quantile(1.0).filter(|&us| us >= NOTABLE_PAUSE)?;
        let longest = Unit::Microseconds.show(longest as f64);
        let message = format!(
            "The generator itself was paused or late by up to {longest}, and latency includes that. \
             Run it on a machine that is not busy, suspended or throttled."
        );
        Some(Warning::new("generator_lag", message))
    }

    fn blocking_stream(&self) -> Option<Warning> {
        self.count(Event::SessionStreamsOpened)?;
        let Measurement { totals, errors, .. } = self.measurement;
        (totals.ok == 0 && errors.keys().eq([&ErrorClass::Timeout])).then(|| {
            let message = "No call was answered while a session's GET stream was open, as it is with real hosts. \
                If the run passes with --no-session-stream, the server lets that stream block other requests, \
                for example by holding a lock while it serves GET.";
            Warning::new("timeouts_with_stream", message)
        })
    }

    /// A rare step can fail every time, and the overall error rate still pass.
    fn failing_step(&self) -> Option<Warning> {
        let calls = self.measurement.tally.calls.iter().filter(|_| self.measurement.totals.ok > 0);
        let CallStats { name, totals, .. } =
            calls.filter(|call| call.totals.ok == 0).find(|call| call.totals.failed > 0)?;
        let failed = Unit::count(totals.failed, "call");
        let message = format!(
            "The step {name} never succeeded: its {failed} failed. To fail a run for this however \
             rare the step is, add --threshold 'error_rate{{{name}}}<1%'."
        );
        Some(Warning::new("step_never_ok", message))
    }

    fn connection_cap(&self) -> Option<Warning> {
        let waits = self.count(Event::WaitedForConnection)?;
        // A closed loop with fewer connections than callers was asked to queue.
        (!matches!(self.load.pace, Pace::Closed)).then(|| {
            let cap = self.load.connections.unwrap_or(DEFAULT_CONNECTIONS);
            let message = format!("{waits} requests found all {cap} connections busy, and their wait is in the latency. If the server can take more at once, raise --connections.");
            Warning::new("connection_cap", message)
        })
    }

    fn backlog(&self) -> Option<Warning> {
        let dropped = self.count(Event::DroppedAtBacklogLimit)?;
        Some(Warning::new(
            "backlog_limit",
            format!(
                "{dropped} calls were dropped because {MAX_BACKLOG} were already waiting for a connection. Lower the rate."
            ),
        ))
    }

    fn nagle(&self) -> Option<Warning> {
        let stalls = self.share_of_calls(self.count(Event::DelayedAckStalls).unwrap_or(0));
        let late_endings = self.count(Event::DelayedAckEndings).unwrap_or(0) as f64
            / self.measurement.totals.requests.max(1) as f64;
        let evidence = if stalls >= NOTABLE_STALL_SHARE {
            format!(
                "In {:.0}% of calls the reply paused for about 40 ms between its first and last bytes, while others did not.",
                stalls * 100.0
            )
        } else if late_endings >= NOTABLE_LATE_ENDING_SHARE {
            format!(
                "After {:.0}% of replies the stream took about 40 ms more to end, which holds up the next request on its connection.",
                late_endings * 100.0
            )
        } else {
            return None;
        };
        let message = format!(
            "{evidence} That is the mark of Nagle's algorithm meeting delayed ACKs: set TCP_NODELAY on the server's sockets."
        );
        Some(Warning::new("nagle_stall", message))
    }

    fn affinity(&self) -> Option<Warning> {
        let share = self.share_of_calls(self.count(Event::SessionsLost)?) * 100.0;
        let message = format!(
            "{share:.1}% of calls got HTTP 404 for their session. Behind a balancer, a legacy server needs affinity: route by Mcp-Session-Id, \
             or serve 2026-07-28, which has no sessions. On a single server, sessions are expiring or it restarted."
        );
        Some(Warning::new("needs_affinity", message))
    }

    fn state_key(&self) -> Option<Warning> {
        let (rejected, echoed) =
            (self.count(Event::StateRejected)?, self.count(Event::StateEchoed)?);
        let (crossed, crossed_rejected) = (
            self.count(Event::StateCrossed).unwrap_or(0),
            self.count(Event::CrossedStateRejected).unwrap_or(0),
        );
        let replicas_are_known = self.measurement.tally.replicas.len() > 1;
        let evidence = match self.target.address {
            _ if self.measurement.totals.failed == 0 => return None,
            Address::Stdio(_) => return None,
            // State that fails where it was issued too has another cause.
            _ if replicas_are_known
                && (crossed_rejected * 2 <= crossed
                    || (rejected - crossed_rejected) * 2 > echoed - crossed) =>
            {
                return None;
            }
            _ if replicas_are_known => format!(
                "{crossed_rejected} of {crossed} rounds that carried requestState to another replica were refused. Each replica"
            ),
            _ => format!(
                "{rejected} of {echoed} rounds that carried requestState were refused. If this URL is a balancer, each replica"
            ),
        };
        let message = format!(
            "{evidence} probably seals requestState with its own per-process key, as the SDKs do by default. Give all replicas one shared key."
        );
        Some(Warning::new("state_not_shared", message))
    }

    fn think_time(&self) -> Option<Warning> {
        let questions = self.count(Event::UnattributedThinkTime)?;
        let message = format!(
            "Latency and deadlines include the think time of {questions} questions: this legacy server asks on a stream that calls share, \
             and a question does not say which call it is for. On stdio, use as many --processes as callers."
        );
        Some(Warning::new("think_time_in_latency", message))
    }
}
