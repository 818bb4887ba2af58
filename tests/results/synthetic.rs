//! Results with known contents, built as the engine builds them.

use mcpvolley::{
    protocol::{Era, ErrorClass, Revision},
    result::{
        Body, CallStats, Document, GeneratorUse, Interval, Measurement, Run, Setup, Tally,
        TargetInfo, Totals, TransportKind,
    },
    scenario::Shard,
    stats::{Histogram, Threshold},
};
use serde_json::json;

pub const STARTED: &str = "2027-01-01T12:00:00Z";

/// Ok calls with these latencies, in microseconds.
pub fn calls(name: &str, latencies: impl IntoIterator<Item = u64>) -> CallStats {
    let mut latency_us = Histogram::default();
    latencies.into_iter().for_each(|us| latency_us.record_us(us));
    let ok = latency_us.count();
    CallStats {
        name: name.to_owned(),
        totals: Totals { scheduled: ok, ok, requests: ok, ..Totals::default() },
        service_us: latency_us.clone(),
        latency_us,
        ..CallStats::default()
    }
}

pub fn with_errors(mut calls: CallStats, class: ErrorClass, failed: u64) -> CallStats {
    calls.totals.add(&Totals { scheduled: failed, failed, requests: failed, ..Totals::default() });
    *calls.errors.entry(class).or_default() += failed;
    calls
}

pub fn with_dropped(mut calls: CallStats, dropped: u64) -> CallStats {
    calls.totals.add(&Totals { scheduled: dropped, dropped, ..Totals::default() });
    calls
}

/// A window without a series.
pub fn window(window_s: f64, calls: Vec<CallStats>) -> Measurement {
    let ok_in_window = calls.iter().map(|call| call.totals.ok).sum();
    let tally = Tally { ok_in_window, calls, ..Tally::default() };
    Measurement::new(STARTED.into(), window_s, tally, Vec::new(), GeneratorUse::default())
}

/// A window with one interval of `length_s` for each item.
pub fn timeline(length_s: f64, parts: impl IntoIterator<Item = CallStats>) -> Measurement {
    let (mut all, mut series) = (CallStats::default(), Vec::new());
    for part in parts {
        let (start_s, latency_us) = (series.len() as f64 * length_s, part.latency_us.pack());
        series.push(Interval { start_s, length_s, totals: part.totals, latency_us });
        all.add(&part);
        all.name = part.name;
    }
    let measurement = window(series.len() as f64 * length_s, vec![all]);
    Measurement { series, ..measurement }
}

pub fn run(repetitions: Vec<Measurement>, shard: Shard, thresholds: &[&str]) -> Run {
    let target = TargetInfo {
        era: Era::Modern,
        protocol: Revision::LATEST,
        transport: TransportKind::Http,
        addresses: vec!["http://127.0.0.1:3000/mcp".into()],
        server: Some("example 1.0".into()),
    };
    let workload = json!({ "calls": [{ "tool": "echo" }], "rate": 1000.0 });
    let setup = Setup {
        name: "echo".into(),
        open_loop: true,
        load: "1000/s for 10s".into(),
        workload: workload.as_object().unwrap().clone(),
    };
    let thresholds = thresholds.iter().map(|text| text.parse().unwrap()).collect();
    Run::new(target, setup, repetitions, shard, &Threshold::with_default(thresholds))
}

pub fn document(run: Run) -> Document {
    let status = run.status();
    Document::new(Body::Run(Box::new(run)), status, Vec::new())
}

/// A server whose latency is log-normal, with slow calls in clusters, and drifts between runs.
#[derive(Clone, Copy)]
pub struct Server {
    pub median_us: f64,
    /// Of the logarithm of latency.
    pub sigma: f64,
}

impl Server {
    pub const USUAL: Self = Self { median_us: 10_000.0, sigma: 0.5 };

    pub fn latencies(self, count: usize, random: &mut fastrand::Rng) -> Vec<u64> {
        const CORRELATION: f64 = 0.9;
        const DRIFT: f64 = 0.03;
        let median = self.median_us * (DRIFT * normal(random)).exp();
        let mut state = normal(random);
        let next = |_| {
            state = CORRELATION * state + (1.0 - CORRELATION.powi(2)).sqrt() * normal(random);
            (median * (self.sigma * state).exp()).round() as u64
        };
        (0..count).map(next).collect()
    }

    pub fn run(self, repetitions: usize, count: usize, random: &mut fastrand::Rng) -> Run {
        let repetition = |_| window(10.0, vec![calls("echo", self.latencies(count, random))]);
        run((0..repetitions).map(repetition).collect(), Shard::default(), &[])
    }
}

/// Box and Muller's method.
pub fn normal(random: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}
