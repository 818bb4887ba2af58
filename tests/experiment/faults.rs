use serde_json::Value;

use crate::{
    servers::{assert_all_gone, each, spawn},
    support::command::{Workspace, warning},
};

fn with_faults(faults: &[(&str, &str, usize)]) -> Workspace {
    let table = |(at, action, replica): &(&str, &str, usize)| {
        format!("[[fault]]\nat = '{at}'\naction = '{action}'\nreplica = {replica}\n")
    };
    Workspace::new().with_file("s.toml", faults.iter().map(table).collect::<String>())
}

/// Each of four replicas holds about five calls at any time.
fn run(here: &Workspace, flags: &str) -> Value {
    let line = "run s.toml --tool echo --rate 200 --replicas 4 --threshold error_rate<=100% --json";
    here.run(&format!("{line} {flags} {}", spawn("--service-time 100ms"))).result(0)
}

#[test]
fn a_killed_or_stopped_replica_loses_only_its_calls_in_flight_and_leaves_the_rotation() {
    let here = with_faults(&[("500ms", "kill", 1), ("1s", "stop", 3)]);
    let result = run(&here, "--duration 2s");
    let (lost, held) = (each(&result["faults"], "lost"), each(&result["faults"], "in_flight"));
    let total: f64 = lost.iter().sum();
    assert!(total > 0.0 && lost[0] <= held[0] && lost[1] <= held[1], "{}", result["faults"]);
    assert_eq!(result["errors"]["connection"], total);
    assert_eq!(result["totals"]["ok"], 400.0 - total);
    assert!(each(&result["faults"], "recovery_s").iter().all(|time| *time >= 0.1));
    let requests = each(&result["replicas"], "requests");
    assert!(
        requests[1] < requests[0] && result["faults"][0]["rejoined_s"].is_null(),
        "{requests:?}"
    );
    assert_eq!(warning(&result, "replica_ended"), None);
    assert_all_gone(&here, 4);
}

#[test]
fn a_restarted_replica_comes_back() {
    let here = with_faults(&[("300ms", "restart", 0)]);
    let result = run(&here, "--duration 3s");
    assert!(result["faults"][0]["rejoined_s"].as_f64() >= Some(0.1), "{}", result["faults"]);
    assert_eq!(result["faults"][0]["lost"], result["totals"]["failed"]);
    assert_all_gone(&here, 5);
}

#[test]
fn each_repetition_starts_with_every_replica() {
    let here = with_faults(&[("500ms", "kill", 2)]);
    let result = run(&here, "--duration 1s --repeat 2");
    assert!(each(&result["repetitions"][1]["replicas"], "requests")[2] > 0.0);
    assert!(each(&result["faults"], "at_s")[1] > 1.5);
    assert_all_gone(&here, 5);
}

#[test]
fn the_only_replica_takes_every_later_call_with_it() {
    let here = with_faults(&[("200ms", "kill", 0)]);
    let result = here
        .run(&format!("run s.toml --tool echo --rate 100 --duration 2s --json {}", spawn("")))
        .result(1);
    assert_eq!(result["faults"][0]["lost"], result["totals"]["failed"]);
    assert!(
        result["faults"][0]["recovery_s"].is_null()
            && warning(&result, "lost_beyond_in_flight").is_some()
    );
}

#[test]
fn a_fault_needs_its_replica_to_be_spawned() {
    let here = with_faults(&[("1s", "kill", 2)]);
    let two = here.run(&format!("run s.toml --tool echo --replicas 2 {}", spawn("")));
    assert!(two.refusal().contains("names replica 2"));
    assert!(
        here.run("run s.toml --tool echo -- SELF serve --stdio").refusal().contains("use --spawn")
    );
}
