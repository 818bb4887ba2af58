//! Baselines and shards of real runs, against the reference server.

use serde_json::Value;

use crate::workspace::{Ended, Workspace};

fn load(here: &Workspace, words: &str, service_time: &str) -> Ended {
    let program = env!("CARGO_BIN_EXE_mcpvolley");
    let server =
        ["--", program, "serve", "--stdio", "--workers", "50", "--service-time", service_time];
    here.run_with(&format!("run --tool echo {words}"), &server)
}

#[test]
fn a_baseline_makes_a_run_a_gate() {
    let here = Workspace::new();
    assert_eq!(load(&here, "--concurrency 20 --calls 60 --out base", "1ms").code, 0);

    let slower =
        load(&here, "--concurrency 20 --calls 60 --baseline base --out new --html page", "400ms");
    assert!(
        slower.code == 1 && slower.stdout.contains("Worse than the base: p50"),
        "{}",
        slower.stdout
    );
    let saved: Value = serde_json::from_str(&here.read("new")).unwrap();
    assert_eq!([&saved["status"], &saved["baseline"]["verdict"]], ["failed", "regressed"]);
    assert!(here.read("page").contains("Where the distribution moved"));
    let quicker = load(&here, "--concurrency 20 --calls 60 --baseline new --out next", "1ms");
    assert!(quicker.code == 3 && quicker.stdout.contains("too few calls"), "{}", quicker.stdout);

    // Were these not refused at once, they would run for an hour.
    for (baseline, reason) in [("base", "workloads differ"), ("page", "not an mcpvolley result")] {
        let refused = load(&here, &format!("--duration 1h --baseline {baseline}"), "1ms");
        assert!(refused.code == 2 && refused.stderr.contains(reason), "{}", refused.stderr);
    }
    assert_eq!(here.entries("."), 4);
}

#[test]
fn the_logs_of_real_shards_merge_into_the_whole_test() {
    let here = Workspace::new();
    let log = |index| {
        let ended =
            load(&here, &format!("--rate 1000 --calls 100 --shard {index}/3 --json"), "1ms");
        ended.stderr + &ended.stdout
    };
    here.write("log", [0, 1, 2].map(log).concat());
    let merged: Value = serde_json::from_str(&here.run("merge log --json").stdout).unwrap();
    assert_eq!([&merged["totals"]["ok"], &merged["latency_us"]["count"]], [100, 100]);
}

#[test]
fn sharded_callers_are_not_taken_for_those_of_one_generator() {
    let here = Workspace::new();
    for words in ["--shard 0/2 --out 0", "--shard 1/2 --out 1", "--out alone"] {
        load(&here, &format!("--concurrency 3 --calls 20 {words}"), "1ms");
    }
    let summary = here.run("merge 0 1 --out merged").stdout;
    assert!(summary.contains("callers in each of 2 shards"), "{summary}");
    here.refuses("compare alone merged", "shards is unset against 2");
}
