//! How often the gate is right about servers whose change is known.

use fastrand::Rng;
use mcpvolley::{
    result::{
        Measurement, Run,
        compare::{Comparison, Tolerance, Verdict},
    },
    scenario::Shard,
};

use crate::synthetic::{Server, calls, normal, run, timeline, window};

/// How each side is measured.
#[derive(Clone, Copy)]
pub struct Design {
    pub repetitions: usize,
    pub calls: usize,
    /// The length of one repetition.
    pub seconds: f64,
    /// Whether the sides take turns on one machine, as in `ab`.
    pub is_paired: bool,
}

pub const LONG: Design = Design { repetitions: 10, calls: 5000, seconds: 10.0, is_paired: false };
pub const REPEATED: Design = Design { calls: 1500, ..LONG };
pub const SINGLE: Design = Design { repetitions: 1, ..REPEATED };
pub const AB: Design = Design { repetitions: 20, calls: 200, seconds: 1.0, is_paired: true };

/// What both sides suffer from. All but the first two add to a log-normal latency with σ 0.25.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Noise {
    /// σ is 0.1.
    Steady,
    /// σ is 0.5.
    Wide,
    /// One call in twenty is multiplied by a Pareto variable of index 1.5, whose variance is infinite.
    HeavyTail,
    /// About every 20 s, latency triples for about 2 s.
    Bursts,
    /// About every 10 s, the server stops for about 100 ms.
    Stalls,
    /// The machine's speed wanders by 10%, and forgets its past in about 10 s.
    Drift,
}

/// What really became of the new server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Truth {
    Same,
    /// Every call takes 15% longer.
    AllSlower,
    /// The slowest 4% of calls take 40% longer, and so does p99.
    TailSlower,
    /// A random 2% of calls take ten times as long.
    SlowMode,
}

/// Counts of trials.
#[derive(Debug, Default)]
pub struct Outcomes {
    pub regressed: u32,
    pub inconclusive: u32,
    /// Unchanged or improved.
    pub passed: u32,
    /// Alarms of the rule "p99 is up by more than 10%", on all the calls of each side.
    pub fixed_rule: u32,
}

pub fn simulate(design: Design, noise: Noise, truth: Truth, trials: u32) -> Outcomes {
    let random = &mut Rng::with_seed(
        (design.repetitions * design.calls) as u64 + 10 * noise as u64 + truth as u64,
    );
    let tail_begins = if truth == Truth::TailSlower { p96(design, noise, random) } else { 0.0 };
    let mut outcomes = Outcomes::default();
    for _ in 0..trials {
        let mut machines = [(); 2].map(|()| Machine::new(noise, random));
        let mut sides = [Vec::new(), Vec::new()];
        for repetition in 0..design.repetitions {
            for side in [repetition % 2, 1 - repetition % 2] {
                let machine = &mut machines[if design.is_paired { 0 } else { side }];
                let mut latencies = machine.latencies(design, random);
                for us in latencies.iter_mut().filter(|_| side == 1) {
                    *us *= match truth {
                        Truth::AllSlower => 1.15,
                        Truth::TailSlower if *us > tail_begins => 1.4,
                        Truth::SlowMode if random.f64() < 0.02 => 10.0,
                        _ => 1.0,
                    };
                }
                sides[side].push(measurement(design, &latencies));
            }
        }
        let [base, new] = sides.map(|repetitions| run(repetitions, Shard::default(), &[]));
        let compare = if design.is_paired { Comparison::paired } else { Comparison::independent };
        *match compare(&base, &new, Tolerance::default()).verdict {
            Verdict::Regressed => &mut outcomes.regressed,
            Verdict::Inconclusive => &mut outcomes.inconclusive,
            Verdict::Unchanged | Verdict::Improved => &mut outcomes.passed,
        } += 1;
        let p99 = |side: &Run| side.measurement.latency_us.quantile(0.99).unwrap() as f64;
        outcomes.fixed_rule += u32::from(p99(&new) > p99(&base) * 1.1);
    }
    outcomes
}

/// The latency that 4% of an unchanged server's calls exceed in the long run.
fn p96(design: Design, noise: Noise, random: &mut Rng) -> f64 {
    let (mut machine, design) = (Machine::new(noise, random), Design { calls: 100, ..design });
    let mut all: Vec<_> = (0..2000).flat_map(|_| machine.latencies(design, random)).collect();
    let rank = all.len() * 96 / 100;
    *all.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// Only a single run needs its intervals, which are slow to compress.
fn measurement(design: Design, latencies: &[f64]) -> Measurement {
    let stats = |part: &[f64]| calls("echo", part.iter().map(|us| us.round() as u64));
    match design.repetitions {
        1 => timeline(design.seconds / 20.0, latencies.chunks(design.calls / 20).map(stats)),
        _ => window(design.seconds, vec![stats(latencies)]),
    }
}

/// The state of the noise, which carries over from one repetition to the next.
struct Machine {
    noise: Noise,
    /// The logarithm of how much slower than usual it is.
    slowness: f64,
    /// What is left of the current burst or stall.
    trouble_s: f64,
}

impl Machine {
    fn new(noise: Noise, random: &mut Rng) -> Self {
        Self { noise, slowness: 0.1 * normal(random), trouble_s: 0.0 }
    }

    fn latencies(&mut self, design: Design, random: &mut Rng) -> Vec<f64> {
        let sigma = match self.noise {
            Noise::Steady => 0.1,
            Noise::Wide => 0.5,
            _ => 0.25,
        };
        let gap_s = design.seconds / design.calls as f64;
        let usual = Server { sigma, ..Server::USUAL }.latencies(design.calls, random);
        usual.into_iter().map(|us| self.disturb(us as f64, gap_s, random)).collect()
    }

    /// The latency of a call that comes `gap_s` after the one before.
    fn disturb(&mut self, us: f64, gap_s: f64, random: &mut Rng) -> f64 {
        let mut trouble = |every_s: f64, for_s: f64| {
            self.trouble_s = (self.trouble_s - gap_s).max(0.0);
            if random.f64() < gap_s / every_s {
                self.trouble_s -= for_s * (1.0 - random.f64()).ln();
            }
            self.trouble_s
        };
        match self.noise {
            Noise::Steady | Noise::Wide => us,
            Noise::Bursts => us * if trouble(20.0, 2.0) > 0.0 { 3.0 } else { 1.0 },
            Noise::Stalls => us + trouble(10.0, 0.1) * 1e6,
            Noise::HeavyTail => us * (20.0 * (1.0 - random.f64())).min(1.0).powf(-1.0 / 1.5),
            Noise::Drift => {
                let kept = (-gap_s / 10.0).exp();
                let news = 0.1 * (1.0 - kept * kept).sqrt() * normal(random);
                self.slowness = kept * self.slowness + news;
                us * self.slowness.exp()
            }
        }
    }
}
