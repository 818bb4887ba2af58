//! What a long command leaves when it is ended from outside.

use rustix::process::Signal;
use serde_json::Value;

use crate::harness::*;

/// Commands that would go on for long, and where the result shows what they have done.
const LONG: [(&str, &str); 5] = [
    ("run --tool echo --rate 5 --duration 1h", "/totals/ok"),
    ("capacity --tool echo --rate 10 --max-rate 10 --duration 1s --repeat 999", STEP),
    ("scale --tool echo --rate 10 --max-rate 10 --duration 1s --repeat 999 --replicas 1", POINT),
    ("ab --tool echo --rate 10 --duration 300ms --repeat 999", "/new_run/totals/ok"),
    ("fuzz --tool echo --concurrency 1 --duration 1h", "/cases"),
];
const STEP: &str = "/steps/0/totals/ok";
const POINT: &str = "/points/0/steps/0/totals/ok";

#[test]
fn a_killed_command_leaves_its_checkpoint_and_a_terminated_one_all_that_it_has() {
    each(pairs(&LONG, &[Signal::KILL, Signal::TERM]), |((command, work), signal)| {
        // Slow, so that fuzzing costs little.
        let mock = Mock::new(Http, |request: &Request, peer: &Peer| {
            pause(5);
            peer.be_modern(request)
        });
        let workspace = Workspace::new();
        let address = mock.address.replace("://", "://me:hunter2-hunter2@");
        let line = aim_at(command, "--out r.json", Http, &address);
        let running = Running::start(&workspace, &line);
        let file = workspace.0.path().join("r.json");
        eventually(|| file.exists().then_some(()));
        if signal == Signal::TERM {
            std::fs::remove_file(file).unwrap();
        }
        running.signal(signal);
        assert_eq!(running.wait().code, (signal == Signal::TERM).then_some(130));
        let text = workspace.read("r.json");
        let result: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(result["kind"], name(command));
        assert_eq!(result["status"], "interrupted");
        assert!(figure(&result, work) > 0 && !text.contains("hunter2"), "{text}");
        assert_eq!(workspace.run("report r.json --html r.html").code, Some(0));
    });
}

#[test]
fn a_killed_run_leaves_no_stdio_server() {
    let mock = Mock::modern(Stdio, |_: &Request, _: &Peer| Ok(()));
    let (workspace, line) = (Workspace::new(), format!("run --tool echo {}", mock.target()));
    let running = Running::start(&workspace, &line);
    let child = mock.await_seen("tools/call", 1)[0].link;
    running.signal(Signal::KILL);
    eventually(|| (!is_alive(child)).then_some(()));
}

#[test]
fn a_killed_run_leaves_nothing_that_a_replica_started() {
    let binary = shell_words::quote(crate::support::command::BINARY);
    let replica = format!("trap '' TERM; {binary} serve --http {{port}} & echo $! >> pids; wait");
    let flags = format!("--replicas 2 --spawn {}", shell_words::quote(&replica));
    // A replica that was asked to stop, and did not, is still tied to the run.
    let scenario = "[[fault]]\nat = '0s'\nreplica = 0\naction = 'stop'";
    let workspace = Workspace::new().with_file("s.toml", scenario);
    let line = format!("run s.toml --tool echo --rate 5 --duration 1h --out r.json {flags}");
    let running = Running::start(&workspace, &line);
    eventually(|| workspace.0.path().join("r.json").exists().then_some(()));
    let pids: Vec<u32> = workspace.read("pids").lines().map(|pid| pid.parse().unwrap()).collect();
    assert!(pids.len() == 2 && pids.iter().copied().all(is_alive));
    running.signal(Signal::KILL);
    eventually(|| (!pids.iter().copied().any(is_alive)).then_some(()));
}
