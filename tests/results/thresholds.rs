use mcpvolley::{
    protocol::ErrorClass,
    result::{CallStats, Judgement, Status, judge},
    scenario::Shard,
    stats::Reading,
};

use crate::synthetic::{calls, run, timeline, window, with_dropped, with_errors};

fn judged(calls: CallStats, threshold: &str) -> Judgement {
    judge(&window(10.0, vec![calls]), &[threshold.parse().unwrap()]).remove(0)
}

fn quick(count: usize) -> CallStats {
    calls("echo", vec![1000; count])
}

#[test]
fn timed_out_calls_are_infinitely_slow_and_quick_failures_do_not_flatter() {
    let timeouts = judged(with_errors(quick(98), ErrorClass::Timeout, 2), "p99<1s");
    assert_eq!(
        (timeouts.status, timeouts.observed),
        (Status::Failed, Some(Reading(f64::INFINITY)))
    );
    assert_eq!(serde_json::to_value(&timeouts).unwrap()["observed"], "infinite");
    assert_eq!(
        judged(with_errors(quick(98), ErrorClass::Timeout, 2), "p90<1s").status,
        Status::Passed
    );
    let refused = with_errors(quick(1), ErrorClass::Connection, 999);
    assert_eq!(judged(refused, "p50<500us").status, Status::Failed);
}

#[test]
fn a_miss_that_only_the_generator_caused_is_inconclusive() {
    for threshold in ["p99<1s", "mean<1s", "error_rate<1%", "throughput>9.5"] {
        let judgement = judged(with_dropped(quick(90), 10), threshold);
        assert_eq!(judgement.status, Status::Inconclusive, "{threshold}");
    }
    for threshold in ["p99<500us", "throughput>11"] {
        assert_eq!(judged(with_dropped(quick(90), 10), threshold).status, Status::Failed);
    }
    let failing = with_errors(with_dropped(quick(80), 10), ErrorClass::RpcError, 10);
    assert_eq!(judged(failing, "error_rate<5%").status, Status::Failed);

    let late =
        CallStats { latency_less_lag_us: quick(100).latency_us, ..calls("echo", [9000; 100]) };
    assert_eq!(judged(late.clone(), "p99<5ms").status, Status::Inconclusive);
    assert_eq!(judged(late, "p99<500us").status, Status::Failed);
}

#[test]
fn no_data_is_never_a_pass() {
    for threshold in ["p99<1s", "error_rate<1%", "throughput>=0", "memory_growth<1MB"] {
        assert_eq!(judged(quick(0), threshold).status, Status::Inconclusive, "{threshold}");
    }
    assert_eq!(judged(quick(9), "p99{other}<1s").status, Status::Inconclusive);
    assert_eq!(
        judged(with_errors(quick(0), ErrorClass::ToolError, 9), "p99<1s").status,
        Status::Inconclusive
    );
}

#[test]
fn a_step_is_judged_on_its_own_calls() {
    let mix = window(10.0, vec![quick(990), calls("book", [80_000; 10])]);
    let run = run(vec![mix], Shard::default(), &["p50<5ms", "p50{book}<5ms", "throughput{book}>2"]);
    let statuses: Vec<_> = run.thresholds.iter().map(|judgement| judgement.status).collect();
    assert_eq!(statuses, [Status::Passed, Status::Failed, Status::Failed, Status::Passed]);
    assert_eq!(run.status(), Status::Failed);
}

#[test]
fn repetitions_are_pooled_and_their_series_joined_within_its_bound() {
    let run = run(vec![timeline(1.0, vec![quick(2); 400]); 3], Shard::default(), &[]);
    let pooled = &run.measurement;
    assert_eq!((pooled.totals.ok, pooled.window_s, pooled.throughput), (2400, 1200.0, 2.0));
    assert_eq!((pooled.series.len(), pooled.series[599].end_s()), (600, 1200.0));
    assert_eq!(run.repetitions[2].latency_us.count(), 800);
}
