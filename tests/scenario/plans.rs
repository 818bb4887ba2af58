use std::time::{Duration, UNIX_EPOCH};

use mcpvolley::{
    scenario,
    scenario::{Load, Pace, Plan, Stage},
    targets::Address,
};

use crate::support::*;

const SECOND: Duration = Duration::from_secs(1);

fn plan(scenario: &str, flags: &[&str]) -> Plan {
    Folder::new().plan(&format!("target.url = '{URL}'\n{scenario}\n{ECHO}"), flags).unwrap()
}

#[test]
fn the_defaults_are_ten_callers_for_ten_seconds() {
    let plan = from_flags(&["--url", URL, "--tool", "echo"]).unwrap();
    assert_eq!(plan.load, Load::closed(10, 10 * SECOND));
    assert_eq!(plan.load.to_string(), "10 callers for 10s");
    assert_eq!(plan.thresholds[0].to_string(), "error_rate<1%");
    assert_eq!((plan.name.as_str(), plan.target.timeout), ("echo", 30 * SECOND));
}

#[test]
fn a_scenario_says_what_the_flags_say() {
    let scenario = r#"
        target.protocol = "2025-06-18"
        target.timeout = "2s"
        target.routing = "sticky"
        target.headers = { X-A = "b" }
        target.session_calls = 5
        [load]
        rate = 50
        calls = 100
        arrivals = "poisson"
        thresholds = "p99{echo}<1s"
        shard = "1/4"
        start_at = 2027-01-01T01:00:00+01:00
    "#;
    let flags = "--protocol 2025-06-18 --timeout 2s --routing sticky -H X-A:b --session-calls 5 \
        --rate 50 --calls 100 --arrivals poisson --threshold p99{echo}<1s --shard 1/4 \
        --start-at 2027-01-01T00:00:00Z --tool echo --url";
    let file = plan(scenario, &[]);
    let flags = from_flags(&flags.split(' ').chain([URL]).collect::<Vec<_>>()).unwrap();
    let settings = |plan: &Plan| format!("{:?}", (&plan.target, &plan.load, &plan.thresholds));
    assert_eq!(settings(&file), settings(&flags));
    assert_eq!(file.describe(), flags.describe());
    assert_eq!(file.load.start_at, Some(UNIX_EPOCH + 1_798_761_600 * SECOND));
}

#[test]
fn flags_override_a_scenario_and_what_conflicts_with_them() {
    let flat = "target.headers = { A = '1', B = '2' }\nload = { rate = 5, arrivals = 'poisson', duration = '1m' }";
    let flags = ["--concurrency", "3", "--calls", "7", "-H", "b: 3", "--tool", "any", "--", "srv"];
    let overridden = plan(flat, &flags);
    assert_eq!(overridden.load.to_string(), "3 callers for 7 calls");
    assert_eq!(overridden.target.headers, [("A".into(), "1".into()), ("b".into(), "3".into())]);
    assert!(matches!(overridden.target.address, Address::Stdio(_)));
    assert!(overridden.workload.step_names().eq(["any"]));

    let staged =
        "load.stages = [{ duration = '1s', rate = [0, 9] }, { duration = '3s', rate = 9 }]";
    let stage = |seconds, from| Stage { duration: seconds * SECOND, from, to: 9.0 };
    assert_eq!(plan(staged, &[]).load.stages, [stage(1, 0.0), stage(3, 9.0)]);
    assert_eq!(plan(staged, &["--duration", "8s"]).load.stages, [stage(2, 0.0), stage(6, 9.0)]);
    assert_eq!(plan(staged, &["--rate", "2"]).load, Load::open(2.0, 4 * SECOND));
    assert_eq!(plan(&staged.replace("rate", "concurrency"), &[]).load.pace, Pace::Closed);
}

#[test]
fn each_args_goes_with_the_tool_before_it() {
    let tools = ["--tool", "echo", "--tool", "any", "--args", r#"{"n": "{{seq}}"}"#];
    let script = bind(&from_flags(&[&["--url", URL], &tools[..]].concat()).unwrap()).unwrap();
    for index in 0..4 {
        let (params, _) = Flow::begin(&script, index).render();
        assert_eq!(params["arguments"]["n"] == index, params["name"] == "any");
    }
}

#[test]
fn a_description_holds_the_workload_and_not_where_it_runs() {
    let base = plan("", &[]).describe();
    let elsewhere = "--threads 2 --shard 1/2 --repeat 3 --threshold p50<1s -- server";
    assert_eq!(plan("", &elsewhere.split(' ').collect::<Vec<_>>()).describe(), base);
    for flags in [
        &["--seed", "2"][..],
        &["--rate", "10"],
        &["--timeout", "1s"],
        &["--tool", "echo", "--args", "{}"],
    ] {
        assert_ne!(plan("", flags).describe(), base, "{flags:?}");
    }
    for scenario in ["client.tasks = true", "[listen]", "[[answer]]\ncontent.ok = false"] {
        assert_ne!(plan(scenario, &[]).describe(), base, "{scenario}");
    }
}

#[test]
fn the_schema_refuses_what_the_parser_refuses() {
    let schema = jsonschema::validator_for(&scenario::schema()).unwrap();
    for (scenario, valid) in [
        ("load = { rate = 5, duration = '1s' }\ntarget.command = 'a b'\ntarget.env.A = 'b'", true),
        ("load.rat = 5", false),
        ("load.duration = 5", false),
        ("target.routing = 'any'", false),
    ] {
        let scenario = format!("{scenario}\n{ECHO}");
        assert_eq!(schema.is_valid(&toml::from_str(&scenario).unwrap()), valid, "{scenario}");
        assert_eq!(Folder::new().plan(&scenario, &["--url", URL]).is_ok(), valid, "{scenario}");
    }
}
