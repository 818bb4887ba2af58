//! Every example that ships, run through the command against the reference server.

use std::{fs, path::Path};

use mcpvolley::{
    scenario,
    server::{self, Config},
};
use serde_json::Value;

use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn assert_fits_the_schema(scenario: &str) {
    let scenario: Value = toml::from_str(scenario).unwrap();
    jsonschema::validate(&scenario::schema(), &scenario).unwrap();
}

#[test]
fn each_example_scenario_passes_over_both_transports_and_eras() {
    let (server, folder) = (server::spawn_http(Config::default()).unwrap(), Folder::new());
    let paths = fs::read_dir(Path::new(ROOT).join("scenarios")).unwrap().map(|e| e.unwrap().path());
    let paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|e| e == "toml")).collect();
    assert!(paths.len() >= 6);
    for path in paths {
        let (text, path) = (fs::read_to_string(&path).unwrap(), path.to_str().unwrap());
        assert_fits_the_schema(&text);
        // Faults need spawned replicas, which `tests/manual` gives them, and subscriptions a modern server.
        if text.contains("[[fault]]") {
            continue;
        }
        folder.run(path, &["--url", &server.url()]);
        folder.run(path, &["--", BINARY, "serve", "--stdio"]);
        if !text.contains("[listen]") {
            folder.run(path, &["--url", &server.url(), "--protocol", "2025-11-25"]);
        }
    }
}

#[test]
fn each_example_in_the_manual_passes() {
    let (server, folder) = (server::spawn_http(Config::default()).unwrap(), Folder::new());
    folder.write("travellers.csv", include_str!("../../scenarios/travellers.csv"));
    let manual = include_str!("../../docs/scenarios.md").split("```toml\n").skip(1);
    let examples: Vec<_> = manual.map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(examples.len() >= 7);
    for example in examples {
        assert_fits_the_schema(example);
        // Its own load and thresholds are checked, and then replaced by a brief run's.
        folder.plan(example, &["--url", URL]).unwrap();
        folder.run("s.toml", &["--url", &server.url()]);
    }
}

#[test]
fn a_wrong_tool_is_refused_with_its_line_before_any_call() {
    let (server, folder) = (server::spawn_http(Config::default()).unwrap(), Folder::new());
    folder.write("s.toml", format!("{ECHO}[[call]]\ntool = 'regionl'"));
    let output = folder.execute(&["run", "s.toml", "--url", &server.url()]);
    let message =
        "error: s.toml:4: the server has no tool \"regionl\"; did you mean \"regional\"?\n";
    assert_eq!(String::from_utf8_lossy(&output.stderr), message);
    assert_eq!((output.status.code(), server.counts().tool_requests), (Some(2), 0));
}
