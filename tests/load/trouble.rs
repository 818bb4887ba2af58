//! Our own trouble is never blamed on the target, and loses no measurement.

use std::process;

use rustix::process::Resource;
use serde_json::{Value, json};

use crate::harness::*;

fn sound(request: &Request, peer: &Peer) -> std::io::Result<()> {
    peer.reply(request.ok())
}

#[test]
fn calls_with_no_descriptor_are_dropped_and_the_result_is_still_saved() {
    each([MODERN, LEGACY], |revision| {
        let start = if revision == MODERN { Mock::modern } else { Mock::legacy };
        let mock = start(Http, |request: &Request, peer: &Peer| {
            pause(1000);
            sound(request, peer)
        });
        let workspace = Workspace::new();
        let line = format!(
            "run --json --tool echo --rate 1000 --calls 100 --html r.html {}",
            mock.target()
        );
        let result = Running::limited(&workspace, &line, Resource::Nofile, 48).wait().result(3);
        let sent = mock.seen("tools/call").len();
        assert_eq!(outcomes(&result), json!({"ok": sent, "dropped": 100 - sent}));
        warns(&result, "local_resources", "ulimit -n");
        assert_eq!(workspace.0.path().join("results/runs").read_dir().unwrap().count(), 1);
    });
}

#[test]
fn callers_that_cannot_all_be_served_are_refused_before_the_run() {
    let rows = [
        (Http, "--concurrency 100"),
        (Http, "--threads 40 --concurrency 40"),
        (Stdio, "--processes 30"),
    ];
    each(rows, |(transport, flags)| {
        let mock = Mock::modern(transport, sound);
        let line = format!("run --tool echo {flags} {}", mock.target());
        let ran = Running::limited(&Workspace::new(), &line, Resource::Nofile, 48).wait();
        says(ran.refusal(), "ulimit -n");
        assert_eq!(mock.seen("tools/call").len(), 0);
    });
}

#[test]
fn a_closed_stdout_and_stderr_change_neither_the_result_nor_the_exit_code() {
    each(["", "--json"], |flags| {
        let (mock, workspace) = (Mock::modern(Stdio, sound), Workspace::new());
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let line = format!("run --tool echo --calls 5 --out r.json {flags} {}", mock.target());
        let mut command = workspace.command(&line);
        command.stdout(writer.try_clone().unwrap()).stderr(writer).stdin(process::Stdio::null());
        assert_eq!(command.status().unwrap().code(), Some(0));
        assert_eq!(outcomes(&saved(&workspace, "r.json")), json!({"ok": 5}));
    });
}

#[test]
fn an_unwritable_destination_is_refused_before_any_traffic() {
    let mock = Mock::modern(Http, sound);
    let measuring = COMMANDS.iter().filter(|command| !command.starts_with("init"));
    each(
        pairs(
            &Vec::from_iter(measuring),
            &["--out absent/r.json", "--out .", "--html absent/r.html"],
        ),
        |(command, flags)| {
            says(mcpvolley(&aim(command, flags, &mock)).refusal(), "cannot write");
        },
    );
    assert_eq!(mock.seen("server/discover").len(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn on_a_full_disk_the_result_goes_elsewhere() {
    let (mock, workspace) = (Mock::modern(Http, sound), Workspace::new());
    let mut command =
        workspace.command(&format!("run --tool echo --calls 5 --out /dev/full {}", mock.target()));
    let ran = Ran::from(command.env("TMPDIR", workspace.0.path()).output().unwrap());
    let (_, rescued) = ran.refusal().split_once("the result is in ").unwrap();
    let rescued = rescued.strip_suffix(" instead\n").unwrap();
    assert_eq!(outcomes(&saved(&workspace, rescued)), json!({"ok": 5}));
}

fn saved(workspace: &Workspace, name: &str) -> Value {
    serde_json::from_str(&workspace.read(name)).unwrap()
}
