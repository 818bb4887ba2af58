use mcpvolley::{
    protocol::ErrorClass,
    result::{Body, CallStats, Document, Run},
    scenario::Shard,
};

use crate::{
    synthetic::{calls, document, run, timeline, with_errors},
    workspace::Workspace,
};

/// Every `count`th call of a test of four seconds.
fn part(Shard { index, count }: Shard, repetitions: usize) -> Run {
    let second = |second: u64| -> CallStats {
        let latencies = (index..3000).step_by(count as usize).map(|call| 1000 + 7 * call + second);
        with_errors(calls("echo", latencies), ErrorClass::RpcError, 6 / count)
    };
    let measurement = timeline(1.0, (0..4).map(second));
    run(vec![measurement; repetitions], Shard { index, count }, &["throughput>2500"])
}

fn three_shards(repetitions: usize) -> Workspace {
    let here = Workspace::new();
    for index in 0..3 {
        here.save(&index.to_string(), &document(part(Shard { index, count: 3 }, repetitions)));
    }
    here
}

fn merged(here: &Workspace, words: &str) -> (Document, Run) {
    let ended = here.run(&format!("merge {words} --json"));
    let document = Document::parse_all(&ended.stdout).expect(&ended.stderr).remove(0);
    assert_eq!(ended.code, i32::from(document.status.exit_code()));
    let Body::Run(run) = document.body.clone() else { panic!("not a run") };
    (document, *run)
}

#[test]
fn shards_add_up_to_exactly_the_unsharded_result() {
    for repetitions in [1, 2] {
        let (document, run) = merged(&three_shards(repetitions), "2 0 1");
        let whole = part(Shard::default(), repetitions);
        assert_eq!(run.measurement.latency_us, whole.measurement.latency_us);
        let [run, whole] = [run, whole].map(|mut run| {
            // Equal buckets can be encoded with different headers.
            for interval in &mut run.measurement.series {
                interval.latency_us = interval.latency_us.unpack().unwrap().pack();
            }
            serde_json::to_value(run).unwrap()
        });
        assert_eq!(run, whole);
        assert!(document.warnings.is_empty());
    }
}

#[test]
fn shards_are_found_in_prefixed_logs() {
    let here = three_shards(1);
    let log = |name| {
        format!("[pod/{name}] waiting {{ for the start\n[pod/{name}] {}done\n", here.read(name))
    };
    here.write("log", log("1") + &log("0") + &log("2"));
    assert_eq!(merged(&here, "log").1.measurement.totals.ok, 12_000);
    here.refuses("report log", "holds 3 results");
    here.write("cut", log("1") + &log("0")[..900] + "\n" + &log("2"));
    here.refuses("merge cut", "cut or broken at line 5");
}

#[test]
fn thresholds_can_be_set_afterwards() {
    let here = three_shards(1);
    assert_eq!(here.run("merge 0 1 2").code, 0);
    assert_eq!(here.run("merge 0 1 2 --threshold p99<5ms").code, 1);
}

#[test]
fn shards_that_did_not_overlap_cannot_claim_their_summed_rate() {
    let here = three_shards(1);
    let mut late = part(Shard { index: 2, count: 3 }, 1);
    late.measurement.started = "2027-01-01T12:00:06Z".into();
    here.save("2", &document(late));
    let (document, run) = merged(&here, "0 1 2");
    assert_eq!((run.measurement.throughput, run.measurement.series.len()), (1200.0, 8));
    assert_eq!(document.warnings[0].code, "shards_apart");
}

#[test]
fn latency_cannot_pass_if_the_shards_did_not_run_together() {
    let here = three_shards(1);
    for (started, code) in [("12:00:00.5", 0), ("12:00:03", 3)] {
        let mut late = part(Shard { index: 2, count: 3 }, 1);
        late.measurement.started = format!("2027-01-01T{started}Z");
        here.save("2", &document(late));
        assert_eq!(here.run("merge 0 1 2 --threshold p99<1s").code, code);
    }
}

#[test]
fn shards_with_no_calls_and_no_thresholds_do_not_pass() {
    let here = Workspace::new();
    for index in 0..2 {
        let nothing = timeline(1.0, [calls("echo", [])]);
        let mut empty = run(vec![nothing], Shard { index, count: 2 }, &[]);
        empty.thresholds.clear();
        here.save(&index.to_string(), &document(empty));
    }
    assert_eq!(here.run("merge 0 1").code, 3);
}

#[test]
fn an_incomplete_or_mixed_set_is_refused_and_leaves_no_file() {
    let here = three_shards(1);
    here.save("of-two", &document(part(Shard { index: 1, count: 2 }, 1)));
    let mut faster = part(Shard { index: 1, count: 3 }, 1);
    faster.setup.workload["rate"] = 2000.into();
    here.save("faster", &document(faster));
    here.refuses("merge 0 2 --out all", "shard 1 of 3 is missing");
    here.refuses("merge 0 1", "shard 2 of 3 is missing");
    here.refuses("merge 0 1 1 2", "shard 1 is there twice");
    here.refuses("merge 0 of-two 2", "number of shards is 3 against 2");
    here.refuses("merge 0 faster 2", "rate is 1000.0 against 2000");
    assert_eq!(here.entries("."), 5);
}
