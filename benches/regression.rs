//! The error rates of `compare`, by simulation: `cargo bench --bench regression [-- ROW...]`.

#[path = "../tests/results/simulation.rs"]
mod simulation;
#[path = "../tests/results/synthetic.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod synthetic;

const TRIALS: u32 = 1000;

fn main() {
    let chosen: Vec<u64> = std::env::args().filter_map(|word| word.parse().ok()).collect();
    println!(
        "| σ | True change | regressed | unchanged | improved | inconclusive \
         | \"p99 +10%\", one run | \"p99 +10%\", ten pooled |\n|{}",
        " --- |".repeat(8)
    );
    let rows = (1..).zip([0.5, 1.0].into_iter().flat_map(simulation::changes));
    for (row, (change, base, new)) in
        rows.filter(|(row, _)| chosen.is_empty() || chosen.contains(row))
    {
        let got = simulation::simulate(base, new, TRIALS, row);
        let counts = [
            got.regressed,
            got.unchanged,
            got.improved,
            got.inconclusive,
            got.fixed_rule,
            got.fixed_rule_pooled,
        ];
        let shares =
            counts.map(|count| format!("{:.1}%", f64::from(100 * count) / f64::from(TRIALS)));
        println!("| {} | {change} | {} |", base.sigma, shares.join(" | "));
    }
}
