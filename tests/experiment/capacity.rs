use std::time::{Duration, Instant};

use crate::{
    servers::{assert_all_gone, assert_near, each, interrupt_at, searched, spawn, timed, was_calm},
    support::command::{Workspace, mcpvolley, warning},
};

const QUICK: &str = "capacity --tool echo --duration 600ms --json";

#[test]
fn a_known_capacity_is_bracketed_and_confirmed() {
    let server = timed(20, 2);
    let result = searched(&mcpvolley(&format!("{QUICK} --url {}", server.url())), 0);
    assert_near(&result, 100.0);
    if !was_calm(&result) {
        return;
    }
    let [low, high] = [0, 1].map(|end| result["bracket"][end].as_f64().unwrap());
    assert!(low < high && high <= low * 1.02, "{low} to {high}");
    let steps = result["steps"].as_array().unwrap().iter();
    assert!(
        steps.filter(|step| step["rate"] == low && step["outcome"] == "sustained").count() >= 2
    );
    assert!(each(&result["steps"], "rate").iter().any(|rate| *rate < low * 0.6));
}

#[test]
fn a_rare_call_with_a_queue_of_its_own_fails_the_step() {
    // The one worker serves 10 calls of `rare` a second, and 24 are due. Listing needs no worker.
    let scenario =
        "[[call]]\nmethod = 'prompts/list'\nweight = 19\n[[call]]\nname = 'rare'\ntool = 'echo'";
    let (here, server) = (Workspace::new().with_file("s.toml", scenario), timed(100, 1));
    let line = format!("capacity s.toml --rate 480 --duration 1s --json --url {}", server.url());
    let step = &interrupt_at(&here, &line, "step  1").result(130)["steps"][0];
    assert!(step["outcome"] != "sustained" && step["completed"].as_f64() < Some(0.8), "{step}");
}

#[test]
fn a_search_in_which_every_call_is_cancelled_is_inconclusive() {
    let scenario =
        "[[call]]\ntool = 'sleep'\nargs = { ms = 60000 }\ncancel = { share = 1.0, after = '10ms' }";
    let here = Workspace::new().with_file("s.toml", scenario);
    let result =
        here.run("capacity s.toml --duration 300ms --json -- SELF serve --stdio").result(3);
    assert!(result["reason"].as_str().unwrap().contains("cancelled"), "{result}");
}

#[test]
fn an_overloaded_step_is_cut_short_and_its_queue_does_not_fail_the_next() {
    let server = timed(20, 2);
    let result = searched(&mcpvolley(&format!("{QUICK} --rate 800 --url {}", server.url())), 0);
    let first = &result["steps"][0];
    assert!(first["totals"]["cancelled"].as_u64() > Some(100), "{first}");
    assert!(result["steps"][1]["completed"].as_f64() > Some(0.5) || !was_calm(&result));
    assert_near(&result, 100.0);
}

#[test]
fn calls_that_hang_do_not_cost_a_timeout_for_each_step() {
    let scenario =
        "[[call]]\ntool = 'echo'\nweight = 9\n[[call]]\ntool = 'sleep'\nargs = { ms = 60000 }";
    let (here, server, began) =
        (Workspace::new().with_file("s.toml", scenario), timed(20, 0), Instant::now());
    let line =
        format!("capacity s.toml --rate 200 --duration 1s --timeout 60s --url {}", server.url());
    let result = interrupt_at(&here, &format!("{line} --json"), "step  1").result(130);
    assert_ne!(result["steps"][0]["outcome"], "sustained");
    assert!(began.elapsed() < Duration::from_secs(55));
}

#[test]
fn a_target_that_misses_a_threshold_at_every_rate_has_no_capacity() {
    let server = timed(20, 0);
    let slow =
        searched(&mcpvolley(&format!("{QUICK} --threshold p50<5ms --url {}", server.url())), 1);
    assert!(
        slow["capacity"] == 0.0
            && (slow["reason"].as_str().unwrap().contains("p50<5ms") || !was_calm(&slow)),
        "{slow}"
    );
    let broken =
        mcpvolley(&format!("capacity --tool fail --json --url {}", server.url())).result(1);
    assert!(broken["reason"].as_str().unwrap().contains("no call succeeded"), "{broken}");
}

#[test]
fn a_throughput_threshold_is_held_against_the_answer() {
    let server = timed(20, 2);
    let ran = mcpvolley(&format!("{QUICK} --threshold throughput>150 --url {}", server.url()));
    let result = searched(&ran, 1);
    assert_near(&result, 100.0);
    assert!(result["thresholds"][0]["status"] == "failed" || !was_calm(&result));
}

#[test]
fn the_generators_own_limit_is_inconclusive() {
    let server = timed(50, 0);
    let result =
        searched(&mcpvolley(&format!("{QUICK} --connections 5 --url {}", server.url())), 3);
    assert_near(&result, 100.0);
    let is_blamed = result["limit"] == "generator" && warning(&result, "generator_limit").is_some();
    assert!(is_blamed || !was_calm(&result), "{}", result["steps"]);
}

#[test]
fn no_step_passes_the_highest_rate_allowed() {
    let result = searched(&mcpvolley(&format!("{QUICK} --max-rate 50 -- SELF serve --stdio")), 0);
    assert!(each(&result["steps"], "rate").iter().all(|rate| *rate <= 50.0));
    assert_near(&result, 50.0);
}

#[test]
fn steps_are_lengthened_for_slow_calls() {
    let server = timed(250, 0);
    let result =
        searched(&mcpvolley(&format!("{QUICK} --rate 10 --max-rate 10 --url {}", server.url())), 0);
    assert!(
        result["step_s"].as_f64() >= Some(1.25) && warning(&result, "steps_lengthened").is_some()
    );
    assert_near(&result, 10.0);
}

#[test]
fn ctrl_c_saves_the_steps_so_far_and_leaves_no_replica() {
    let here = Workspace::new();
    let line =
        format!("{QUICK} --out r.json --replicas 2 {}", spawn("--service-time 20ms --workers 1"));
    let ran = interrupt_at(&here, &line, "step  1");
    assert_eq!(ran.result(130)["limit"], "unfinished");
    assert!(here.read("r.json") == ran.stdout && ran.result(130)["steps"][0].is_object());
    assert_all_gone(&here, 2);
}

#[test]
fn load_flags_without_a_meaning_here_are_refused() {
    for (flags, reason) in [
        ("--calls 10", "give --duration"),
        ("--shard 0/2", "only with `run`"),
        ("--threshold memory_growth<1kB", "one long `run`"),
        ("--max-rate 0", "a rate is from"),
    ] {
        let ran = mcpvolley(&format!("capacity --tool echo {flags} -- SELF serve --stdio"));
        assert!(ran.refusal().contains(reason), "{}", ran.stderr);
    }
}
