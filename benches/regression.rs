//! The error rates of `compare` and `ab`, by simulation: `cargo bench --bench regression [-- TRIALS]`.

#[path = "../tests/results/simulation.rs"]
mod simulation;
#[path = "../tests/results/synthetic.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod synthetic;

use simulation::{AB, LONG, Noise::*, REPEATED, SINGLE, Truth::*, simulate};

/// Of an unchanged server. Each change gets a fifth as many, as its rates need less precision.
const TRIALS: u32 = 1000;

fn main() {
    let trials = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(TRIALS);
    println!(
        "| Calls a side | Noise | No change | All calls +15% | p99 +40% | 2% of calls ten times as slow |\n|{}",
        " --- |".repeat(6)
    );
    let designs = [
        ("10 × 5,000", LONG),
        ("10 × 1,500", REPEATED),
        ("1 × 1,500", SINGLE),
        ("`ab`, 20 × 200", AB),
    ];
    let noises = [
        ("steady", Steady),
        ("wide", Wide),
        ("heavy tail", HeavyTail),
        ("bursts", Bursts),
        ("stalls", Stalls),
        ("drift", Drift),
    ];
    for (size, design) in designs {
        for (name, noise) in noises {
            let cells = [Same, AllSlower, TailSlower, SlowMode].map(|truth| {
                let trials = if truth == Same { trials } else { trials.div_ceil(5) };
                let got = simulate(design, noise, truth, trials);
                let [regressed, inconclusive, passed, rule] =
                    [got.regressed, got.inconclusive, got.passed, got.fixed_rule]
                        .map(|count| (f64::from(1000 * count) / f64::from(trials)).round() / 10.0);
                format!("{regressed} / {inconclusive} / {passed} ({rule})")
            });
            println!("| {size} | {name} | {} |", cells.join(" | "));
        }
    }
}
