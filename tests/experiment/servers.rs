//! Reference servers with a known capacity, and what the tests read from their results.

use std::{
    io::{BufRead, BufReader, Read},
    num::NonZeroUsize,
    process::Stdio,
    time::Duration,
};

use mcpvolley::server::{self, Config, Handle};
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::Value;

use crate::support::command::{BINARY, Ran, Workspace};

/// Without `workers`, no call waits for another.
pub fn timed(service_ms: u64, workers: usize) -> Handle {
    let (service_time, workers) = (Duration::from_millis(service_ms), NonZeroUsize::new(workers));
    server::spawn_http(Config { service_time, workers, ..Config::default() }).unwrap()
}

pub fn urls(servers: &[Handle]) -> String {
    servers.iter().map(|server| format!("--url {} ", server.url())).collect()
}

/// The flag that spawns reference servers. Each adds its process id to the file `pids`.
pub fn spawn(flags: &str) -> String {
    let binary = shell_words::quote(BINARY);
    let command = format!("echo $$ >> pids; exec {binary} serve --http {{port}} {flags}");
    format!("--spawn {}", shell_words::quote(&command))
}

#[track_caller]
pub fn assert_all_gone(here: &Workspace, started: usize) {
    let pids = here.read("pids");
    assert_eq!(pids.lines().count(), started);
    for pid in pids.lines() {
        let found = test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap());
        assert!(found.is_err(), "process {pid} is still there");
    }
}

/// Sends Ctrl-C's signal once a line of progress holds `cue`.
pub fn interrupt_at(here: &Workspace, line: &str, cue: &str) -> Ran {
    let mut child =
        here.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap());
    assert!(stderr.by_ref().lines().any(|line| line.unwrap().contains(cue)));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    child.wait_with_output().unwrap().into()
}

/// The result of a search, which exits with `code` unless the machine held it up.
#[track_caller]
pub fn searched(ran: &Ran, code: i32) -> Value {
    assert!(matches!(ran.code, Some(0 | 1 | 3)), "{}", ran.stderr);
    let result: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert!(ran.code == Some(code) || !was_calm(&result), "{:?}: {}", ran.code, ran.stderr);
    result
}

/// Whether the generator was always on time, in a search or in each point of a curve.
pub fn was_calm(search: &Value) -> bool {
    let is_prompt = |step: &Value| step["lag_us"]["max"].as_u64() < Some(20_000);
    match search["points"].as_array() {
        Some(points) => points.iter().all(was_calm),
        None => search["steps"].as_array().unwrap().iter().all(is_prompt),
    }
}

#[track_caller]
pub fn assert_near(search: &Value, capacity: f64) {
    let found = search["capacity"].as_f64().unwrap();
    let range = if was_calm(search) { 0.85..=1.05 } else { 0.0..=1.15 };
    assert!(range.contains(&(found / capacity)), "{found}: {}", search["steps"]);
}

/// One field of each item of a list.
pub fn each(list: &Value, field: &str) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|item| item[field].as_f64().unwrap()).collect()
}
