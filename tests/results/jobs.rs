//! The command lines and the scenario in deploy/, as a cluster would run them.

use std::{
    process::{Output, Stdio},
    time::{Duration, SystemTime},
};

use mcpvolley::server::{self, Config};
use regex::Regex;
use serde_json::Value;

use crate::workspace::Workspace;

const SHARDS: usize = 4;
const KUBERNETES: &str = include_str!("../../deploy/kubernetes.yaml");
const NOMAD: &str = include_str!("../../deploy/mcpvolley.nomad.hcl");

/// The items of the first list in `job` that follows `opening`.
fn command_line(job: &str, opening: &str, item: &str) -> String {
    let item = Regex::new(item).unwrap();
    let lines = job.lines().skip_while(|line| line.trim() != opening).skip(1);
    lines.map_while(|line| Some(item.captures(line)?[1].to_owned())).collect::<Vec<_>>().join(" ")
}

fn kubernetes(index: usize, start: &str) -> String {
    command_line(KUBERNETES, "args:", r"^ +- (\S+)$")
        .replace("/scenario/", "./")
        .replace("$(JOB_COMPLETION_INDEX)", &index.to_string())
        .replace("$(SHARDS)", &SHARDS.to_string())
        .replace("$(START_AT)", start)
}

fn nomad(index: usize, start: &str) -> String {
    command_line(NOMAD, "args = [", r#"^ +"(\S+)",$"#)
        .replace("${NOMAD_TASK_DIR}", ".")
        .replace("${NOMAD_ALLOC_INDEX}", &index.to_string())
        .replace("${var.shards}", &SHARDS.to_string())
        .replace("${var.start_at}", start)
}

/// Half of the shards come from each job.
fn run_shards(here: &Workspace, url: &str, start: SystemTime) -> Vec<Output> {
    let start = humantime::format_rfc3339_millis(start).to_string();
    let spawn = |index: usize| {
        here.command(&[kubernetes, nomad][index % 2](index, &start))
            .args(["--calls", "101", "--threshold", "error_rate<=0"])
            .envs([("MCP_URL", url), ("MCP_TOKEN", "planted-token")])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let shards: Vec<_> = (0..SHARDS).map(spawn).collect();
    shards.into_iter().map(|shard| shard.wait_with_output().unwrap()).collect()
}

fn with_scenario() -> Workspace {
    let here = Workspace::new();
    here.write("load.toml", include_str!("../../deploy/scenario/load.toml"));
    here
}

fn was_late(shard: &Output) -> bool {
    shard.status.code() == Some(2)
        && String::from_utf8_lossy(&shard.stderr).contains("--start-at passed")
}

#[test]
fn shards_wait_for_the_start_and_log_only_their_results() {
    let (here, server) = (with_scenario(), server::spawn_http(Config::default()).unwrap());
    // A busy machine needs longer to start them.
    let on_time = [2, 8, 32].into_iter().find_map(|lead| {
        let start = SystemTime::now() + Duration::from_secs(lead);
        let shards = run_shards(&here, &server.url(), start);
        (!shards.iter().any(was_late)).then_some((start, shards))
    });
    let (start, shards) = on_time.unwrap();
    for shard in &shards {
        assert_eq!(String::from_utf8_lossy(&shard.stderr), "");
        assert!(shard.status.success());
    }
    assert_eq!(here.entries("."), 1, "the file system is read-only");

    here.write("log", shards.into_iter().flat_map(|shard| shard.stdout).collect::<Vec<_>>());
    let merged: Value = serde_json::from_str(&here.run("merge log --json").stdout).unwrap();
    assert_eq!(merged["totals"]["ok"], 101);
    let started = humantime::parse_rfc3339(merged["started"].as_str().unwrap()).unwrap();
    assert!(started + Duration::from_millis(100) > start);
}

#[test]
fn a_shard_that_is_started_again_later_is_refused() {
    let (here, server) = (with_scenario(), server::spawn_http(Config::default()).unwrap());
    let shards = run_shards(&here, &server.url(), SystemTime::now() - Duration::from_secs(5));
    assert!(shards.iter().all(|shard| was_late(shard) && shard.stdout.is_empty()), "{shards:?}");
}
