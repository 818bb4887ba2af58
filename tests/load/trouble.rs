//! Our own trouble is never blamed on the target, and loses no measurement.

use std::{process, time::Duration};

use mcpvolley::{
    Era,
    result::Status,
    server::{self, Config},
};
use rustix::process::Resource;
use serde_json::json;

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
fn no_search_or_campaign_blames_the_server_for_our_lack_of_descriptors() {
    let rows = [
        (Http, "check --concurrency 100"),
        (Http, "fuzz --concurrency 100"),
        (Stdio, "fuzz --concurrency 30"),
        (Http, "capacity --tool sleep --args '{\"ms\": 300}' --rate 300 --duration 2s"),
    ];
    each(rows, |(transport, command)| {
        let service_time = Duration::from_millis(if is_load(command) { 0 } else { 100 });
        let server = server::spawn_http(Config { service_time, ..Config::default() }).unwrap();
        let address = if transport == Http { server.url() } else { "SELF serve --stdio".into() };
        let line = aim_at(command, "--json", transport, &address);
        let ran = Running::limited(&Workspace::new(), &line, Resource::Nofile, 48).wait();
        // Those who had to wait may have got their turn.
        let result = ran.result(if ran.code == Some(0) && !is_load(command) { 0 } else { 3 });
        assert!(result["findings"].as_array().is_none_or(Vec::is_empty), "{result}");
        assert!(ran.code == Some(0) || result["warnings"].to_string().contains("ulimit -n"));
    });
}

#[test]
fn a_closed_stdout_and_stderr_change_neither_the_result_nor_the_exit_code() {
    let deaf = |workspace: &Workspace, line: &str| {
        let (_, writer) = std::io::pipe().unwrap();
        let mut command = workspace.command(line);
        command.stdout(writer.try_clone().unwrap()).stderr(writer).stdin(process::Stdio::null());
        command.status().unwrap().code()
    };
    let server = serve(Era::Modern);
    each(pairs(&COMMANDS, &["", "--json"]), |(command, flags)| {
        let (workspace, is_init) = (Workspace::new(), command == "init");
        // An `--env` that has no effect makes each command write to stderr.
        let flags = format!("--env A=b --out r.json {}", if is_init { "" } else { flags });
        let code = deaf(&workspace, &aim_at(command, &flags, Http, &server.url()));
        if is_init {
            return assert!(code == Some(0) && workspace.read("r.json").contains("echo"));
        }
        let status: Status =
            serde_json::from_value(saved(&workspace, "r.json")["status"].take()).unwrap();
        assert_eq!(code, Some(status.exit_code().into()));
        assert_eq!(deaf(&workspace, "report r.json --markdown -"), Some(0));
    });
    each(["schema result", "completions bash", "--help"], |line| {
        assert_eq!(deaf(&Workspace::new(), line), Some(0));
    });
}

#[test]
fn an_unwritable_destination_is_refused_before_any_traffic() {
    let mock = Mock::modern(Http, sound);
    let flags = ["--out", "--html", "--markdown", "--junit", "--csv", "--hlog"];
    let destinations = pairs(&flags, &["absent/file", "plain/file", "directory/"]);
    let offline = ["compare a.json b.json", "merge a.json", "report a.json", "demo"];
    each([&COMMANDS[..], &offline].concat(), |command| {
        let workspace = Workspace::new().with_file("plain", "");
        for (flag, path) in &destinations {
            let takes_it = match name(command) {
                "init" => *flag == "--out",
                "demo" => (*flag, *path) == ("--out", "plain/file"),
                "report" => *flag != "--out",
                _ => true,
            };
            let flags = format!("{flag} {path}");
            let line = match offline.contains(&command) {
                true => format!("{command} {flags}"),
                false => aim(command, &flags, &mock),
            };
            if takes_it {
                says(workspace.run(&line).refusal(), &format!("cannot write {path}"));
            }
        }
    });
    assert_eq!(mock.seen("server/discover").len(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn on_a_full_disk_the_result_goes_elsewhere() {
    let server = serve(Era::Modern);
    each(COMMANDS.into_iter().filter(|command| *command != "init"), |command| {
        let workspace = Workspace::new();
        let mut run = workspace.command(&aim_at(command, "--out /dev/full", Http, &server.url()));
        let ran = Ran::from(run.env("TMPDIR", workspace.0.path()).output().unwrap());
        let (_, rescued) = ran.refusal().split_once("the result is in ").unwrap();
        let rescued = rescued.strip_suffix(" instead\n").unwrap();
        assert_eq!(saved(&workspace, rescued)["kind"], name(command));
    });
}
