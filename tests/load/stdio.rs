//! Servers that are child processes.

use std::time::Instant;

use serde_json::json;

use crate::harness::*;

fn sound(request: &Request, peer: &Peer) -> std::io::Result<()> {
    peer.reply(request.ok())
}

/// The TARGET of a shell that runs `script`, in which `$SERVER` starts the mock.
fn wrapped(script: &str, mock: &Mock) -> String {
    format!("-- sh -c {}", shell_words::quote(&script.replace("$SERVER", &mock.address)))
}

#[test]
fn logs_on_stdout_cost_no_call_and_the_first_is_quoted() {
    let mock = Mock::modern(Stdio, |request: &Request, peer: &Peer| {
        peer.write(b"\xff\xfe\n\n[1,2]\n")?;
        peer.reply(json!({"level": "info", "id": request.id()}))?;
        peer.reply(json!({"level": "error", "id": request.id(), "error": "cache miss"}))?;
        peer.write(format!("  {}\r\n", request.ok()))
    });
    let target = wrapped("echo Server ready; exec $SERVER", &mock);
    let result = ended(load("--calls 10", &target), json!({"ok": 10}));
    warns(&result, "stdout_noise", "41 lines");
    warns(&result, "stdout_noise", "Server ready");
}

#[test]
fn a_flood_on_stderr_costs_no_call_and_its_first_line_is_quoted() {
    let mock = Mock::modern(Stdio, sound);
    let flood = "echo DEBUG on >&2; dd if=/dev/zero bs=65536 count=40 >&2; exec $SERVER";
    let result = ended(load("--calls 10", &wrapped(flood, &mock)), json!({"ok": 10}));
    warns(&result, "stderr_flood", "DEBUG on");
}

#[test]
fn replies_may_come_in_any_order_and_a_second_one_is_reported() {
    let mock = Mock::modern(Stdio, |request: &Request, peer: &Peer| {
        pause(200 - request.number() * 10);
        let reply = request.text(&request.number().to_string());
        peer.write(format!("{reply}\n{reply}\n"))
    });
    let scenario = r#"call = [{ tool = "echo", args.n = "{{seq}}", expect.text = "{{args.n}}" }]"#;
    let result =
        ended(play(scenario, "--calls 20 --concurrency 20", &mock.target()), json!({"ok": 20}));
    warns(&result, "stray_messages", "20 messages");
}

#[test]
fn several_processes_share_the_load_and_a_call_stays_on_its_own() {
    let scenario = r#"call = [{ tool = "book", expect.regex = "^booked" }]"#;
    each(pairs(&["modern", "legacy"], &[1, 3]), |(era, threads)| {
        let flags = format!("--calls 60 --concurrency 6 --processes 3 --threads {threads}");
        let ran = play(scenario, &flags, &format!("-- SELF serve --stdio --era {era}"));
        let result = ended(ran, json!({"ok": 60}));
        let shares = result["replicas"].as_array().unwrap().iter();
        assert_eq!(shares.map(|replica| figure(replica, "/ok")).collect::<Vec<_>>(), [20; 3]);
    });
}

#[test]
fn a_process_that_ends_is_started_again_up_to_a_limit() {
    let mock = Mock::modern(Stdio, |_: &Request, peer: &Peer| peer.close());
    let result =
        ended(load("--calls 30 --concurrency 1", &mock.target()), json!({"connection": 30}));
    assert_eq!((figure(&result, "/totals/requests"), mock.seen("tools/call").len()), (21, 21));
    warns(&result, "server_restarted", "exit status: 0");
}

#[test]
fn a_restart_that_takes_longer_than_a_call_may_still_succeeds() {
    let mock = Mock::new(Stdio, move |request: &Request, peer: &Peer| match request.method() {
        "tools/call" if request.number() == 0 => peer.close(),
        method => {
            pause(if method == "server/discover" { 1500 } else { 0 });
            peer.be_modern(request)
        }
    });
    let flags = format!("{NUMBERED} --calls 8 --concurrency 1 --timeout 1s");
    let result = load(&flags, &mock.target()).result(1);
    assert!(figure(&result, "/totals/ok") > 0, "{}", outcomes(&result));
    assert_eq!(result["events"]["process_restarts"], 1);
}

#[test]
fn processes_that_ignore_eof_and_sigterm_are_killed_together_with_their_children() {
    let mock = Mock::modern(Stdio, sound);
    let workspace = Workspace::new();
    let stubborn = "trap '' TERM; sleep 100 & echo $$ $! >> pids; $SERVER; wait";
    let began = Instant::now();
    let line =
        format!("run --json --tool echo --calls 16 --processes 8 {}", wrapped(stubborn, &mock));
    ended(workspace.run(&line), json!({"ok": 16}));
    assert!(began.elapsed().as_secs() < 12, "each was given its two seconds in turn");
    let pids = workspace.read("pids");
    assert_eq!(pids.lines().count(), 8);
    for pid in pids.split_whitespace() {
        eventually(|| (!is_alive(pid.parse().unwrap())).then_some(()));
    }
}

#[test]
fn a_process_that_stops_reading_gets_timeouts() {
    let mock = Mock::modern(Stdio, sound);
    let two_lines = r#"for n in 1 2; do read -r line; echo "$line"; done"#;
    let target = wrapped(&format!("{{ {two_lines}; sleep 100; }} | $SERVER"), &mock);
    let flags = r#"--args '{"text": "{{string 500000}}"}' --calls 8 --timeout 1s"#;
    let result = ended(load(flags, &target), json!({"timeout": 8}));
    assert!(figure(&result, "/totals/requests") < 8, "what waits to be written has a limit");
}

#[test]
fn calls_that_wait_for_room_in_the_pipe_keep_their_order() {
    let mock = Mock::modern(Stdio, sound);
    let args = r#"--args '{"n": "{{seq}}", "text": "{{string 1100KiB}}"}'"#;
    ended(
        load(&format!("{args} --calls 12 --concurrency 12 --threads 1"), &mock.target()),
        json!({"ok": 12}),
    );
    let mut calls = mock.seen("tools/call");
    calls.sort_by_key(|call| call.at);
    assert_eq!(calls.iter().map(Request::number).collect::<Vec<_>>(), Vec::from_iter(0..12));
}
