//! How often the gate is right about servers whose change is known.

use mcpvolley::result::{
    Measurement,
    compare::{Comparison, Tolerance, Verdict},
};

use crate::synthetic::Server;

const REPETITIONS: usize = 10;
const CALLS: usize = 10_000;

/// Counts of trials.
#[derive(Debug, Default)]
pub struct Outcomes {
    pub regressed: u32,
    pub unchanged: u32,
    pub improved: u32,
    pub inconclusive: u32,
    /// Alarms of the rule "p99 is up by more than 10%", on each side's first repetition.
    pub fixed_rule: u32,
    /// The same rule on all repetitions pooled.
    pub fixed_rule_pooled: u32,
}

/// The base, and then what becomes of it: nothing, 15% on every call, and 30% on the tail alone.
pub fn changes(sigma: f64) -> [(&'static str, Server, Server); 3] {
    let base = Server { sigma, ..Server::USUAL };
    [
        ("none", base, base),
        ("median +15%", base, Server { median_us: base.median_us * 1.15, ..base }),
        ("p99 +30%", base, Server { tail: 1.3, ..base }),
    ]
}

pub fn simulate(base: Server, new: Server, trials: u32, seed: u64) -> Outcomes {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut outcomes = Outcomes::default();
    let alarm = |base: &Measurement, new: &Measurement| {
        let [base, new] = [base, new].map(|side| side.latency_us.quantile(0.99).unwrap() as f64);
        u32::from(new > base * 1.1)
    };
    for _ in 0..trials {
        let [base, new] = [base, new].map(|server| server.run(REPETITIONS, CALLS, &mut random));
        *match Comparison::independent(&base, &new, Tolerance::default()).verdict {
            Verdict::Regressed => &mut outcomes.regressed,
            Verdict::Unchanged => &mut outcomes.unchanged,
            Verdict::Improved => &mut outcomes.improved,
            Verdict::Inconclusive => &mut outcomes.inconclusive,
        } += 1;
        outcomes.fixed_rule += alarm(&base.repetitions[0], &new.repetitions[0]);
        outcomes.fixed_rule_pooled += alarm(&base.measurement, &new.measurement);
    }
    outcomes
}
