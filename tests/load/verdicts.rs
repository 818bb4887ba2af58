//! Thresholds, exit codes, bad input and Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use mcpvolley::protocol::Era;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn thresholds_decide_the_exit_code() {
    let slow: Act = |request, peer| {
        // Long enough that no pause of a busy generator can cover it.
        pause(1000);
        peer.reply(request.ok())
    };
    let flaky: Act = |r, p| p.reply(if r.number() == 3 { r.error(1, "") } else { r.ok() });
    let broken: Act = |r, p| p.reply(r.error(1, ""));
    let forgetful: Act = |r, p| if r.number() == 3 { Ok(()) } else { p.reply(r.ok()) };
    let rows = [
        (0, slow, "--threshold 'p99<20s' --threshold 'throughput>0.1/s'"),
        (1, slow, "--threshold 'p50<10ms'"),
        (1, slow, "--threshold 'p50{echo}<10ms'"),
        (1, slow, "--threshold 'throughput>1000/s'"),
        (1, flaky, ""),
        (1, flaky, "--threshold 'p99<20s'"),
        (0, flaky, "--threshold 'error_rate<=10%'"),
        (3, broken, "--threshold 'error_rate<=100%' --threshold 'p99<20s'"),
        (1, forgetful, "--timeout 2s --threshold 'error_rate<50%' --threshold 'p99<20s'"),
    ];
    each(rows, |(code, act, flags)| {
        let mock = Mock::modern(Http, act);
        let result = load(&format!("{NUMBERED} --calls 10 {flags}"), &mock.target()).result(code);
        assert_eq!(result["status"], ["passed", "failed", "", "inconclusive"][code as usize]);
    });
}

#[test]
fn a_generator_that_was_late_gives_no_verdict_on_the_server() {
    static IS_STOPPED: AtomicBool = AtomicBool::new(false);
    let mock = Mock::modern(Http, |request: &Request, peer: &Peer| {
        eventually(|| IS_STOPPED.load(SeqCst).then_some(()));
        peer.reply(request.ok())
    });
    let line = "run --json --tool echo --rate 20 --calls 20 --threshold 'p50<1500ms'";
    let workspace = Workspace::new();
    let running = Running::start(&workspace, &format!("{line} {}", mock.target()));
    mock.await_seen("tools/call", 1);
    running.stop();
    IS_STOPPED.store(true, SeqCst);
    pause(3000);
    running.signal(Signal::CONT);
    let result = running.wait().result(3);
    assert_eq!(outcomes(&result), json!({"ok": 20}));
    warns(&result, "generator_lag", "late");
}

#[test]
fn bad_input_gets_one_message_and_no_result() {
    let server = serve(Era::Dual);
    let url = server.url();
    let rows = [
        (format!("--tool echo --rat 5 --url {url}"), "--rate"),
        (format!("--tool ecoh --url {url}"), "echo"),
        (format!("--url {url}"), "--tool"),
        (format!("--tool echo --args '{{a: 1}}' --url {url}"), "not valid JSON"),
        (format!("--tool echo --rate 0 --url {url}"), "rate"),
        (format!("--tool echo --threshold 'p99<5' --url {url}"), "ms"),
        (format!("--tool echo --threshold 'p99{{ehco}}<5ms' --url {url}"), "echo"),
        (format!("--tool echo --protocol 2025-01-01 --url {url}"), MODERN),
        (format!("--tool echo --start-at 2020-01-01T00:00:00Z --url {url}"), "passed"),
        (format!("typo.toml --url {url}"), "typo.toml:3"),
        (format!("absent.toml --url {url}"), "absent.toml"),
        (format!("--tool echo --url {url}/wrong"), "404"),
        ("--tool echo --url ftp://127.0.0.1/mcp".into(), "http"),
        ("--tool echo".into(), "--url"),
        ("--tool echo -- ./absent".into(), "cannot start ./absent"),
        ("--tool echo -- sh -c 'echo no database >&2; exit 7'".into(), "no database"),
    ];
    each(rows, |(flags, expected)| {
        let workspace =
            Workspace::new().with_file("typo.toml", "[[call]]\ntool = 'echo'\nwieght = 2");
        let ran = workspace.run(&format!("run {flags}"));
        says(ran.refusal(), expected);
        assert_eq!((ran.stderr.matches("error: ").count(), &*ran.stdout), (1, ""), "{ran:?}");
        assert!(!workspace.0.path().join("results").exists());
    });
    assert_eq!(server.counts().tool_requests, 0);
}

#[test]
fn a_port_with_no_listener_is_named() {
    // Bound but not listening, so that it stays ours.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    let ran = load("", &format!("--url http://{address}/mcp"));
    says(ran.refusal(), &format!("cannot connect to {address}"));
}

#[test]
fn an_interrupt_saves_what_was_measured_and_leaves_no_child() {
    let loads = [
        (Signal::INT, "--concurrency 4 --threads 2"),
        (Signal::TERM, "--rate 200 --connections 4"),
        (Signal::INT, "--concurrency 4 --warmup 1h"),
        (Signal::HUP, "--concurrency 4"),
    ];
    each(pairs(&TRANSPORTS, &loads), |(transport, (signal, flags))| {
        let mock = Mock::modern(transport, |request: &Request, peer: &Peer| {
            if request.number() < 10 { peer.reply(request.ok()) } else { Ok(()) }
        });
        let workspace = Workspace::new();
        let line = format!("run --tool echo {NUMBERED} --duration 1h --timeout 1h --out r.json");
        let running = Running::start(&workspace, &format!("{line} {flags} {}", mock.target()));
        let calls = mock.await_seen("tools/call", 14);
        running.signal(signal);
        let ran = running.wait();
        assert_eq!(ran.code, Some(130), "{ran:?}");
        let result: Value = serde_json::from_str(&workspace.read("r.json")).unwrap();
        assert_eq!(result["status"], "interrupted");
        if flags.contains("--warmup") {
            assert_eq!(outcomes(&result), json!({}));
        } else {
            let cancelled = figure(&result, "/totals/cancelled").max(4);
            assert_eq!(outcomes(&result), json!({"ok": 10, "cancelled": cancelled}));
            assert_eq!(result["totals"]["requests"], 14);
        }
        assert!(transport == Http || !is_alive(calls[0].link));
        assert_eq!(workspace.run("report r.json").code, Some(0));
    });
}

#[test]
fn an_interrupt_before_any_measurement_is_130_too() {
    each(every_command_on_each_transport(), |(transport, command)| {
        let mock = Mock::new(transport, |_: &Request, _: &Peer| Ok(()));
        let workspace = Workspace::new();
        let running = Running::start(&workspace, &aim(command, "", &mock));
        let probes = mock.await_seen("server/discover", 1);
        running.signal(Signal::INT);
        assert_eq!(running.wait().code, Some(130));
        assert!(transport == Http || !is_alive(probes[0].link));
    });
}
