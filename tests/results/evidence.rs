//! A comparison passes only on evidence, above all about the tail, and fails only on evidence too.

use mcpvolley::{
    protocol::ErrorClass,
    result::{
        Body, CallStats, Document, Run, Scale, Status, Totals,
        compare::{Comparison, Tolerance, Verdict},
    },
    scenario::Shard,
};

use crate::synthetic::{calls, document, run, timeline, window, with_errors};

/// The latency of the call with this number.
type Server = fn(u64) -> u64;

/// Between 10 and 11 ms, in no order.
const STEADY: Server = |call| 10_000 + call * 617 % 1000;

fn parts(count: u64, size: u64, server: Server) -> impl Iterator<Item = CallStats> {
    (0..count).map(move |part| calls("echo", (part * size..(part + 1) * size).map(server)))
}

/// One run of `intervals` intervals of `size` calls.
fn single(intervals: u64, size: u64, server: Server) -> Run {
    run(vec![timeline(0.5, parts(intervals, size, server))], Shard::default(), &[])
}

/// Twenty repetitions of `size` calls, as `ab` makes them.
fn blocks(size: u64, server: Server) -> Run {
    run(
        parts(20, size, server).map(|part| window(1.0, vec![part])).collect(),
        Shard::default(),
        &[],
    )
}

/// `times` repetitions of 1,000 steady calls and of `other`.
fn mix(times: usize, other: impl IntoIterator<Item = CallStats>) -> Run {
    let all: Vec<_> = parts(1, 1000, STEADY).chain(other).collect();
    run(vec![window(1.0, all); times], Shard::default(), &[])
}

fn compare(base: &Run, new: &Run) -> Comparison {
    Comparison::independent(base, new, Tolerance::default())
}

fn verdict_of(comparison: &Comparison, name: &str) -> Option<Verdict> {
    comparison.changes.iter().find(|change| change.name() == name).expect(name).verdict
}

#[track_caller]
fn assert_inconclusive(comparison: Comparison, advice: &str) {
    assert_eq!(comparison.verdict, Verdict::Inconclusive, "{:#?}", comparison.changes);
    assert!(comparison.advice.as_ref().unwrap().contains(advice), "{:?}", comparison.advice);
}

#[test]
fn a_slow_tail_regresses_in_one_short_run() {
    let against_steady = |new| compare(&single(20, 75, STEADY), &single(20, 75, new));
    let slow_tail = against_steady(|call| if call % 50 == 0 { 100_000 } else { STEADY(call) });
    assert_eq!(verdict_of(&slow_tail, "p99"), Some(Verdict::Regressed));
    assert_eq!(against_steady(|call| STEADY(call + 7)).verdict, Verdict::Unchanged);
}

#[test]
fn a_shifted_tail_regresses_in_blocks_that_are_each_too_short_for_it() {
    let against_steady =
        |new| Comparison::paired(&blocks(200, STEADY), &blocks(200, new), Tolerance::default());
    let shifted = against_steady(|call| if call % 25 == 0 { 15_400 } else { STEADY(call) });
    assert_eq!(verdict_of(&shifted, "p99"), Some(Verdict::Regressed));
    assert_eq!(against_steady(|call| STEADY(call + 7)).verdict, Verdict::Unchanged);
}

#[test]
fn one_stall_is_neither_a_regression_nor_a_pass() {
    let stalled: Server = |call| if (700..790).contains(&call) { 300_000 } else { STEADY(call) };
    assert_inconclusive(compare(&single(20, 75, STEADY), &single(20, 75, stalled)), "--repeat 10");
    assert_inconclusive(compare(&blocks(200, STEADY), &blocks(200, stalled)), "--repeat");
}

#[test]
fn too_few_calls_are_inconclusive_with_how_many_more_are_needed() {
    let (thin, enough) = (blocks(10, STEADY), blocks(50, STEADY));
    assert_inconclusive(compare(&thin, &thin), "at least 5 times as long, or with --repeat 100");
    assert_inconclusive(compare(&enough, &thin), "too few calls to judge p99");
    assert_eq!(compare(&enough, &enough).verdict, Verdict::Unchanged);
}

#[test]
fn a_run_of_one_interval_cannot_pass_but_can_plainly_regress() {
    let base = single(1, 2000, STEADY);
    assert_inconclusive(compare(&base, &base), "too few intervals");
    assert_eq!(
        compare(&base, &single(1, 2000, |call| 3 * STEADY(call))).verdict,
        Verdict::Regressed
    );
}

#[test]
fn a_side_with_no_ok_call_cannot_pass() {
    let none = || calls("echo", []);
    let cancelled = Totals { scheduled: 2000, cancelled: 2000, ..Totals::default() };
    let failed = with_errors(none(), ErrorClass::ToolError, 2000);
    for empty in [none(), CallStats { totals: cancelled, ..none() }, failed] {
        for times in [1, 5] {
            let empty = run(vec![window(1.0, vec![empty.clone()]); times], Shard::default(), &[]);
            assert_inconclusive(compare(&empty, &empty), "no ok call");
            assert_inconclusive(compare(&empty, &mix(5, [])), "The base run has no ok call");
            assert!(compare(&mix(5, []), &empty).verdict >= Verdict::Inconclusive);
        }
    }
}

#[test]
fn every_call_of_a_mix_needs_evidence_on_both_sides() {
    let with_book = |count| mix(5, [calls("book", (0..count).map(STEADY))]);
    assert_eq!(compare(&with_book(5), &with_book(5)).verdict, Verdict::Unchanged);
    assert_inconclusive(compare(&with_book(2), &with_book(2)), "judge book p50");
    for lacking in [mix(5, []), with_book(0)] {
        assert_inconclusive(compare(&with_book(5), &lacking), "new run has no ok call of `book`");
        assert_inconclusive(compare(&lacking, &with_book(5)), "base run has no ok call of `book`");
    }
}

#[test]
fn the_tail_of_a_rare_call_counts_though_the_totals_hide_it() {
    let with_book = |slow_us| {
        mix(5, [calls("book", (0..100).map(|call| if call < 5 { slow_us } else { 1000 }))])
    };
    let comparison = compare(&with_book(1000), &with_book(5000));
    assert_eq!(verdict_of(&comparison, "p99"), Some(Verdict::Unchanged));
    assert_eq!(verdict_of(&comparison, "book p99"), Some(Verdict::Regressed));
}

#[test]
fn calls_that_became_so_slow_that_they_were_cancelled_regress() {
    let with_cancelled = |cancelled| {
        let mut book = calls("book", (0..1000 - cancelled).map(STEADY));
        book.totals.add(&Totals { scheduled: cancelled, cancelled, ..Totals::default() });
        mix(5, [book])
    };
    assert_eq!(compare(&with_cancelled(0), &with_cancelled(300)).verdict, Verdict::Regressed);
    for same in [300, 1000].map(with_cancelled) {
        assert_eq!(compare(&same, &same).verdict, Verdict::Unchanged);
    }
}

#[test]
fn a_part_of_a_test_cannot_pass() {
    let whole = document(mix(5, []));
    let interrupted = Document { status: Status::Interrupted, ..whole.clone() };
    let shard = document(Run { shard: Some(Shard { index: 0, count: 2 }), ..mix(5, []) });
    let of = |base, new| Comparison::of_results(base, new, Tolerance::default()).unwrap().0;
    assert_eq!(of(&whole, &whole).verdict, Verdict::Unchanged);
    assert_inconclusive(of(&interrupted, &whole), "The base run was interrupted");
    assert_inconclusive(of(&whole, &shard), "mcpvolley merge");
}

#[test]
fn a_search_cannot_pass_a_threshold_that_had_no_calls() {
    let saved = Document::load("tests/results/format-1/scale.json".as_ref()).unwrap();
    let Body::Scale(scale) = saved.body else { panic!("not a curve") };
    assert_eq!(scale.status(), Status::Passed);
    for index in 0..scale.points.len() {
        let mut scale = Scale::clone(&scale);
        scale.points[index].search.thresholds[0].status = Status::Inconclusive;
        assert_eq!(
            [scale.points[index].search.status(), scale.status()],
            [Status::Inconclusive; 2]
        );
    }
}
