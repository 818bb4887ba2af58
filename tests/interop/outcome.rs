//! Running a scenario, and what is asserted of its result.

use serde_json::{Value, json};

use crate::support::command::Workspace;

/// The result of running `scenario` with these further arguments, whether or not it passed.
#[track_caller]
pub fn run(scenario: &str, arguments: &str) -> Value {
    run_in(&Workspace::new(), scenario, arguments)
}

#[track_caller]
pub fn run_in(files: &Workspace, scenario: &str, arguments: &str) -> Value {
    std::fs::write(files.0.path().join("scenario.toml"), scenario).unwrap();
    let ran = files.run(&format!("run scenario.toml --json {arguments}"));
    assert!(matches!(ran.code, Some(0 | 1 | 3)), "{arguments}: {}", ran.stderr);
    let result: Value = serde_json::from_str(&ran.stdout).unwrap();
    let is_all_cancelled = result["totals"]["cancelled"] == result["totals"]["scheduled"];
    assert_eq!(ran.code == Some(3), is_all_cancelled, "{arguments}: {}", brief(&result));
    result
}

/// Asserts that this many calls were scheduled, and that each was ok.
#[track_caller]
pub fn assert_all_ok(result: &Value, calls: u64) {
    let totals = &result["totals"];
    assert_eq!([&totals["scheduled"], &totals["ok"]], [calls; 2], "{}", brief(result));
}

/// Asserts that this many calls were scheduled, and that each failed in this class.
#[track_caller]
pub fn assert_all_failed(result: &Value, class: &str, calls: u64) {
    let counts = [&result["totals"]["scheduled"], &result["errors"][class]];
    assert_eq!(counts, [calls; 2], "not all are {class}: {}", brief(result));
}

pub fn brief(result: &Value) -> Value {
    json!(["target", "totals", "errors", "samples", "warnings"].map(|key| &result[key]))
}
