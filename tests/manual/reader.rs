//! Types examples into a shell, in a directory with all that they take for granted.
//!
//! The reader's servers become the reference server, and long tests short ones. A cluster's part is
//! played by two local shards, whose output is `job.log`, and by a `kubectl` that does nothing.

use std::{
    cell::RefCell,
    collections::HashMap,
    env, fs,
    io::{BufRead, BufReader},
    os::unix::fs::symlink,
    process::{Command, Stdio},
    time::{Duration, SystemTime},
};

use mcpvolley::server::{self, Config, Handle, StateKey};
use regex::{Captures, Regex};

use crate::support::command::{BINARY, Ran, Workspace, mcpvolley};

/// Stand-ins for the programs that examples name.
const PROGRAMS: &str = r#"
python() { case "$2" in --port) exec mcpvolley serve --http "$3" ;; *) exec mcpvolley serve --stdio ;; esac; }
node() { python "$@"; }
kubectl() { :; }
"${0##*/}" "$@"
"#;

/// Files that an example reads, and how the reader came by each.
const FILES: [(&str, &str); 9] = [
    ("scenario.toml", SCENARIO),
    ("load.toml", SCENARIO),
    ("base.json", RUN),
    ("new.json", RUN),
    ("run.json", RUN),
    ("findings.json", "mcpvolley fuzz --cases 10 --json -- python server.py"),
    ("known.txt", "echo server-info"),
    (".mcp.json", r#"echo '{"mcpServers": {"files": {"command": "python"}}}'"#),
    ("job.log", "cat shard-*.json"),
];
const SCENARIO: &str = r#"printf 'target.command = "python server.py"\n[[call]]\ntool = "echo"'"#;
const RUN: &str = "mcpvolley run --tool echo --duration 200ms --json -- python server.py";
const SHARDS: &str = "for n in 0 1; do
    mcpvolley run --tool echo --calls 10 --shard $n/2 --out shard-$n.json -- python server.py; done";

/// Patterns, and what takes their place.
const EDITS: [(&str, &str); 7] = [
    ("--tool search", "--tool echo"),
    (r"--pid \d+", "--pid $$PPID"),
    (r"--http \d+", "--http 0"),
    (r"--(duration|warmup) \S+", "--$1 200ms"),
    (r"--(calls|cases) \d+", "--$1 50"),
    (r"^mcpvolley (capacity|scale) ", "$0--max-rate 100 "),
    ("--resize ", "--settle 0s $0"),
];

pub struct Reader {
    pub here: Workspace,
    /// By the URL that each stands for.
    servers: RefCell<HashMap<String, Handle>>,
}

impl Reader {
    pub fn new() -> Self {
        let here = Workspace::new().with_file("programs", format!("#!/bin/sh{PROGRAMS}"));
        symlink(env::current_dir().unwrap().join("scenarios"), here.0.path().join("scenarios"))
            .unwrap();
        symlink(BINARY, here.0.path().join("mcpvolley")).unwrap();
        let reader = Self { here, servers: RefCell::default() };
        // Not copied here, where another test's fork could hold a script open as it is run.
        reader
            .prepare("for name in python node kubectl; do cp programs $name; chmod +x $name; done");
        reader
    }

    /// Runs an example, and checks that it does what it is for.
    pub fn follow(&self, example: &str) {
        self.provide_files(example);
        let line = self.adapt(example);
        if line.starts_with("mcpvolley serve --http") {
            return self.visit(&line);
        }
        let ran = self.type_in(&line);
        let codes: &[_] = match line.split(' ').nth(1).unwrap() {
            // A busy machine may miss a threshold, but each gets as far as a verdict.
            "run" | "capacity" | "scale" | "ab" | "compare" | "merge" => &[0, 1, 3],
            // One server is no balancer, so its audit decides nothing.
            "check" if line.contains("--behind-proxy") => &[3],
            // The reference server leaves no findings to replay.
            "replay" => &[3],
            _ => &[0],
        };
        let is_sound = ran.code.is_some_and(|code| codes.contains(&code));
        let has_failed_calls = ran.stdout.contains("tool_error") && line.contains(" run ");
        assert!(
            is_sound && !has_failed_calls && !ran.stderr.contains("error: "),
            "{line}: {ran:?}"
        );
    }

    pub fn type_in(&self, line: &str) -> Ran {
        self.shell(line).output().unwrap().into()
    }

    fn prepare(&self, line: &str) {
        let ran = self.type_in(line);
        assert!(matches!(ran.code, Some(0 | 3)), "{line}: {ran:?}");
    }

    fn provide_files(&self, example: &str) {
        if example.contains("shard-*") || example.contains("job.log") {
            self.prepare(SHARDS);
        }
        for (name, recipe) in FILES {
            let is_written =
                ["--out", ">"].iter().any(|to| example.contains(&format!("{to} {name}")));
            let is_read = example.contains(&format!(" {name}")) && !is_written;
            if is_read && !fs::exists(self.here.0.path().join(name)).unwrap() {
                self.prepare(&format!("{recipe} > {name}"));
            }
        }
    }

    fn adapt(&self, example: &str) -> String {
        let regex = |pattern| Regex::new(pattern).unwrap();
        let edit =
            |line: String, (pattern, new)| regex(pattern).replace_all(&line, new).into_owned();
        let mut line = EDITS.into_iter().fold(example.to_owned(), edit);
        if !regex("--(duration|calls|cases) ").is_match(&line) {
            let has_faults = line.starts_with("mcpvolley run") && line.contains("--spawn");
            let brief = if has_faults { "$0--duration 4s " } else { "$0--duration 200ms " };
            line = edit(line, ("^mcpvolley (run|capacity|scale|ab|fuzz) ", brief));
        }
        let soon = humantime::format_rfc3339(SystemTime::now() + Duration::from_secs(5));
        let line = regex(r"--start-at [-\dT:]{19}Z").replace(&line, format!("--start-at {soon}"));
        // Every address, so that no example can reach another host.
        let url = |found: &Captures| {
            let state_key = StateKey::new(&[0; 32]).unwrap();
            let start = || server::spawn_http(Config { state_key, ..Config::default() }).unwrap();
            self.servers.borrow_mut().entry(found[0].to_owned()).or_insert_with(start).url()
        };
        regex(r"\w+://[^\s']+").replace_all(&line, url).into_owned()
    }

    /// Probes a server that runs until it is ended.
    fn visit(&self, line: &str) {
        let mut server =
            self.shell(&format!("exec {line}")).stderr(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(server.stderr.take().unwrap()).lines().next();
        let said = said.and_then(Result::ok).unwrap_or_default();
        let ran = mcpvolley(&format!("probe --url {}", said.replace("listening on ", "")));
        server.kill().and_then(|()| server.wait()).unwrap();
        assert_eq!(ran.code, Some(0), "{line}: {said} {ran:?}");
    }

    fn shell(&self, line: &str) -> Command {
        let here = self.here.0.path();
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(here).stdin(Stdio::null());
        shell.env("PATH", format!("{}:{}", here.display(), env::var("PATH").unwrap()));
        shell.env("HOME", here).env("GITHUB_STEP_SUMMARY", "summary.md");
        shell
    }
}
