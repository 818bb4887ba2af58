use mcpvolley::{
    protocol::ErrorClass,
    result::{
        CallStats, Run,
        compare::{Comparison, Method, Tolerance, Verdict},
    },
    scenario::Shard,
};
use serde_json::{Value, json};

use crate::{
    simulation::{AB, Noise, SINGLE, Truth, simulate},
    synthetic::{Server, calls, document, run, timeline, window, with_dropped, with_errors},
    workspace::Workspace,
};

/// 1,000 calls spread evenly over a fifth of `median_us`, a little slower with each repetition.
fn steady(median_us: u64, repetition: u64) -> CallStats {
    calls("echo", (0..1000).map(|call| median_us * (4500 + call + 10 * repetition) / 5000))
}

fn repeated(times: u64, calls: impl Fn(u64) -> CallStats) -> Run {
    let repetitions = match times {
        1 => vec![timeline(1.0, (0..5).map(|_| calls(0)))],
        _ => (0..times).map(|n| window(1.0, vec![calls(n)])).collect(),
    };
    run(repetitions, Shard::default(), &[])
}

fn against_10ms(times: u64, calls: impl Fn(u64) -> CallStats) -> Comparison {
    let base = repeated(times, |n| steady(10_000, n));
    Comparison::independent(&base, &repeated(times, calls), Tolerance::default())
}

fn regressed(comparison: &Comparison) -> Vec<String> {
    let worse = comparison.changes.iter().filter(|one| one.verdict == Some(Verdict::Regressed));
    worse.map(|change| change.name()).collect()
}

#[test]
fn simulated_changes_are_caught_and_simulated_noise_is_not() {
    let none = simulate(AB, Noise::Steady, Truth::Same, 8);
    assert!(none.regressed == 0 && none.passed >= 6, "{none:?}");
    for truth in [Truth::AllSlower, Truth::TailSlower, Truth::SlowMode] {
        let changed = simulate(AB, Noise::Steady, truth, 8);
        assert!(changed.regressed >= 5 && changed.passed == 0, "{truth:?}: {changed:?}");
    }
    for noise in [Noise::Wide, Noise::HeavyTail, Noise::Bursts, Noise::Stalls, Noise::Drift] {
        let noisy = simulate(SINGLE, noise, Truth::Same, 12);
        assert!(noisy.regressed == 0 && noisy.fixed_rule > 0, "{noise:?}: {noisy:?}");
    }
}

#[test]
fn a_sure_change_within_the_tolerance_is_no_regression() {
    assert_eq!(against_10ms(5, |n| steady(10_300, n)).verdict, Verdict::Unchanged);
    assert_eq!(regressed(&against_10ms(5, |n| steady(10_800, n))), ["p50", "p90"]);
    assert_eq!(against_10ms(5, |n| steady(9_000, n)).verdict, Verdict::Improved);
}

#[test]
fn single_runs_are_judged_against_the_allowance() {
    let verdicts = [
        (10_900, Verdict::Unchanged),
        (11_500, Verdict::Inconclusive),
        (13_000, Verdict::Inconclusive),
        (20_000, Verdict::Regressed),
    ];
    for (median_us, verdict) in verdicts {
        let comparison = against_10ms(1, |_| steady(median_us, 0));
        assert_eq!((comparison.method, comparison.verdict), (Method::Allowance, verdict));
    }
}

#[test]
fn a_new_slow_mode_regresses_though_it_is_too_rare_to_move_p99() {
    let with_slow_mode = |n| {
        let mut all = steady(10_000, n);
        all.add(&calls("echo", [200_000; 8]));
        all
    };
    let worse = regressed(&against_10ms(5, with_slow_mode));
    assert!(
        matches!(&worse[..], [tail, mode] if tail == "p99.9" && mode.starts_with("calls over 2")),
        "{worse:?}"
    );
}

#[test]
fn a_faster_run_with_more_errors_is_no_improvement() {
    let erring =
        |count| against_10ms(5, |n| with_errors(steady(5_000, n), ErrorClass::ToolError, count));
    assert_eq!(regressed(&erring(30)), ["error rate"]);
    assert_eq!(erring(1).verdict, Verdict::Unchanged);
}

#[test]
fn timeouts_count_against_the_server_and_dropped_calls_do_not() {
    let timeouts = against_10ms(5, |n| with_errors(steady(10_000, n), ErrorClass::Timeout, 200));
    assert!(regressed(&timeouts).contains(&"p90".to_owned()));
    let dropped = against_10ms(5, |n| with_dropped(steady(10_000, n), 200));
    assert_eq!(dropped.verdict, Verdict::Inconclusive);
    assert!(dropped.advice.unwrap().contains("generator"));
}

#[test]
fn a_late_generator_in_the_base_cannot_hide_a_regression() {
    let late =
        |n| CallStats { latency_less_lag_us: steady(5_000, n).latency_us, ..steady(20_000, n) };
    let new = repeated(5, |n| steady(10_000, n));
    let comparison = Comparison::independent(&repeated(5, late), &new, Tolerance::default());
    assert_eq!(comparison.verdict, Verdict::Inconclusive);
}

#[test]
fn throughput_is_judged_in_a_closed_loop_only() {
    let base = repeated(5, |n| steady(10_000, n));
    let mut new =
        run((0..5).map(|n| window(1.2, vec![steady(10_000, n)])).collect(), Shard::default(), &[]);
    assert_eq!(
        Comparison::independent(&base, &new, Tolerance::default()).verdict,
        Verdict::Unchanged
    );
    new.setup.open_loop = false;
    assert_eq!(
        regressed(&Comparison::independent(&base, &new, Tolerance::default())),
        ["throughput"]
    );
}

#[test]
fn a_slower_round_is_named() {
    let [base, new] = [2_000, 3_000].map(|second_us| {
        let rounds_us = |n| vec![steady(8_000, n).latency_us, steady(second_us, n).latency_us];
        repeated(5, |n| CallStats { rounds_us: rounds_us(n), ..steady(10_000, n) })
    });
    let comparison = Comparison::independent(&base, &new, Tolerance::default());
    assert_eq!(
        regressed(&comparison),
        ["p50", "p90", "p99", "p99.9"].map(|of| format!("echo round 2 {of}"))
    );
}

#[test]
fn pairs_cancel_a_drift_that_hides_the_change_from_independent_runs() {
    let drifting = |percent: u64| repeated(8, move |n| steady((100 + 30 * n) * percent, n % 3));
    let (base, new) = (drifting(100), drifting(115));
    let apart = Comparison::independent(&base, &new, Tolerance::default());
    assert_eq!(apart.verdict, Verdict::Inconclusive);
    assert!(apart.advice.unwrap().contains("--repeat"));
    assert_eq!(Comparison::paired(&base, &new, Tolerance::default()).verdict, Verdict::Regressed);
}

#[test]
fn the_command_gates_on_the_verdict_and_refuses_another_workload() {
    let (here, random) = (Workspace::new(), &mut fastrand::Rng::with_seed(1));
    let slower = Server { median_us: 15_000.0, ..Server::USUAL };
    here.save("base", &document(Server::USUAL.run(6, 5000, random)));
    let mut elsewhere = document(slower.run(6, 5000, random));
    elsewhere.machine.cores += 1;
    here.save("new", &elsewhere);

    let ended = here.run("compare base new --json");
    let printed: Value = serde_json::from_str(&ended.stdout).unwrap();
    assert_eq!((ended.code, &printed["verdict"]), (1, &json!("regressed")));
    assert_eq!(printed["warnings"][0]["code"], "different_machine");
    assert_eq!(here.run("compare new base").code, 0);
    assert_eq!(here.run("compare base new --tolerance 80%").code, 0);
    here.refuses("compare base new --tolerance 0.5", "like 5%");
    here.refuses("compare base new --out base", "is an input");

    let mut other = Server::USUAL.run(1, 100, random);
    other.setup.workload["calls"][0]["tool"] = json!("book");
    here.save("other", &document(other));
    here.refuses("compare base other", r#"calls[0].tool is "echo" against "book""#);
}
