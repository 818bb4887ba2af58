//! A run passes only on evidence, and the generator's own trouble is not the server's.

use std::sync::{
    Mutex,
    atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::*;

fn sound(request: &Request, peer: &Peer) -> std::io::Result<()> {
    peer.reply(request.ok())
}

/// The status of each threshold, by its text.
fn thresholds(result: &Value) -> Value {
    let judged = result["thresholds"].as_array().unwrap().iter();
    judged
        .map(|one| (one["threshold"].as_str().unwrap().to_owned(), one["status"].clone()))
        .collect()
}

#[test]
fn callers_that_hang_fail_a_closed_loop_however_few_their_calls_are() {
    let rows = [
        ("", 1, "timeout_share<=5%", "failed"),
        ("--warmup 300ms", 1, "timeout_share<=5%", "failed"),
        ("--threshold 'timeout_share<=100%'", 0, "timeout_share<=100%", "passed"),
    ];
    each(pairs(&TRANSPORTS, &rows), |(transport, (flags, code, threshold, status))| {
        let mock = Mock::modern(transport, |request: &Request, peer: &Peer| {
            if request.number() < 3 { Ok(()) } else { sound(request, peer) }
        });
        let lenient = "--threshold 'error_rate<90%'";
        let flags =
            format!("{NUMBERED} --concurrency 4 --duration 1s --timeout 2s {lenient} {flags}");
        let result = load(&flags, &mock.target()).result(code);
        assert_eq!(thresholds(&result), json!({"error_rate<90%": "passed", threshold: status}));
    });
}

#[test]
fn a_timeout_that_takes_little_of_the_callers_time_passes() {
    let mock = Mock::modern(Http, |request: &Request, peer: &Peer| {
        pause(50);
        if request.number() == 0 { Ok(()) } else { sound(request, peer) }
    });
    let flags = "--concurrency 50 --duration 1s --timeout 3s --threshold 'error_rate<10%'";
    let result = load(&format!("{NUMBERED} {flags}"), &mock.target()).result(0);
    assert_eq!(thresholds(&result)["timeout_share<=5%"], "passed");
}

#[test]
fn a_server_that_crashes_fails_the_run_however_few_calls_that_costs() {
    each(
        [("", 1, "restarts<=0"), ("--threshold 'restarts<=1'", 0, "restarts<=1")],
        |(flags, code, threshold)| {
            let mock = Mock::modern(Stdio, |request: &Request, peer: &Peer| {
                if request.number() == 5 { peer.close() } else { sound(request, peer) }
            });
            let result =
                load(&format!("{NUMBERED} --calls 200 --concurrency 1 {flags}"), &mock.target())
                    .result(code);
            assert_eq!(
                thresholds(&result),
                json!({"error_rate<1%": "passed", threshold: result["status"]})
            );
        },
    );
}

#[test]
fn a_percentile_that_no_call_lies_beyond_says_so() {
    let flags = "--calls 10 --threshold 'p99<1m' --threshold 'p50<1m'";
    let judged = load(flags, &Mock::modern(Http, sound).target()).result(0)["thresholds"].take();
    says(judged[0]["note"].as_str().unwrap(), "the slowest of 10 calls");
    assert_eq!(judged[1]["note"], Value::Null);
}

#[test]
fn a_healthy_run_has_only_the_default_threshold_and_no_warning_on_the_server() {
    each(pairs(&TRANSPORTS, &[MODERN, LEGACY]), |(transport, revision)| {
        let start = if revision == MODERN { Mock::modern } else { Mock::legacy };
        let result = load("--calls 20", &start(transport, sound).target()).result(0);
        assert_eq!(thresholds(&result), json!({"error_rate<1%": "passed"}));
        let mut codes = result["warnings"].as_array().unwrap().iter().map(|one| &one["code"]);
        assert_eq!(codes.find(|code| !code.as_str().unwrap().starts_with("generator_")), None);
    });
}

#[test]
fn a_run_with_no_ok_call_is_inconclusive() {
    let cancel = "call = [{ tool = 'echo', cancel = { share = 1.0, after = '10ms' } }]";
    let silent = Mock::modern(Http, |_: &Request, _: &Peer| Ok(()));
    let broken = Mock::modern(Http, |r: &Request, p: &Peer| p.reply(r.error(1, "no")));
    for ran in [
        play(cancel, "--calls 5", &silent.target()),
        load("--calls 5 --threshold 'error_rate<=100%'", &broken.target()),
    ] {
        assert_eq!(ran.result(3)["thresholds"][0]["note"], "no call succeeded");
    }
}

#[test]
fn a_rare_step_that_always_fails_is_named() {
    let scenario = "call = [{ tool = 'echo', weight = 9 }, { name = 'rare', tool = 'echo', args.rare = true }]";
    let mock = Mock::modern(Http, |request: &Request, peer: &Peer| {
        let is_rare = request.params()["arguments"]["rare"] == true;
        peer.reply(if is_rare { request.error(1, "no") } else { request.ok() })
    });
    let ran = play(scenario, "--calls 200 --threshold 'error_rate<50%'", &mock.target());
    warns(&ran.result(0), "step_never_ok", "error_rate{rare}<1%");
}

#[test]
fn a_pause_of_the_generator_is_lag_and_times_out_no_call() {
    static IS_STOPPED: [AtomicBool; 4] = [const { AtomicBool::new(false) }; 4];
    let paces = ["--concurrency 4", "--rate 1000 --connections 4"];
    each(
        pairs(&TRANSPORTS, &paces).into_iter().zip(&IS_STOPPED),
        |((transport, pace), is_stopped)| {
            let mock = Mock::modern(transport, |request: &Request, peer: &Peer| {
                eventually(|| is_stopped.load(SeqCst).then_some(()));
                sound(request, peer)
            });
            let flags = "--calls 4 --timeout 4s --threshold 'max<4s' --threshold 'throughput>1/s'";
            let line = format!("run --json --tool echo {pace} {flags} {}", mock.target());
            let workspace = Workspace::new();
            let running = Running::start(&workspace, &line);
            mock.await_seen("tools/call", 4);
            running.stop();
            is_stopped.store(true, SeqCst);
            pause(4200);
            running.signal(Signal::CONT);
            let result = running.wait().result(3);
            assert_eq!(outcomes(&result), json!({"ok": 4}));
            assert_eq!(thresholds(&result)["max<4s"], "inconclusive");
            assert!(milliseconds(&result, "/lag_us/min") >= 4000);
            warns(&result, "generator_lag", "late");
        },
    );
}

#[test]
fn a_server_whose_get_stream_blocks_its_calls_fails() {
    let has_stream = Mutex::new(false);
    let mock = Mock::new(Http, move |request: &Request, peer: &Peer| match request.method() {
        "initialize" => peer.reply(request.greeting()),
        "GET" => {
            *has_stream.lock().unwrap() = true;
            peer.open_stream()
        }
        "tools/call" if *has_stream.lock().unwrap() => Ok(()),
        _ => peer.be_legacy(request),
    });
    ended(load("--calls 2 --no-session-stream", &mock.target()), json!({"ok": 2}));
    let ran = load("--calls 2 --timeout 1s", &mock.target());
    warns(&ended(ran, json!({"timeout": 2})), "timeouts_with_stream", "--no-session-stream");
}

#[test]
fn a_get_stream_that_is_refused_gets_a_warning_unless_the_status_is_405() {
    each([200, 400, 405, 409, 503], |status| {
        let mock = Mock::new(Http, move |request: &Request, peer: &Peer| match request.method() {
            "GET" => peer.respond(status, JSON, "{}"),
            _ => peer.be_legacy(request),
        });
        let result = ended(load("--calls 4", &mock.target()), json!({"ok": 4}));
        match status {
            405 => assert_eq!(warning(&result, "stream_refused"), None),
            _ => warns(&result, "stream_refused", &format!("HTTP {status}")),
        }
    });
}

fn acknowledge(request: &Request, peer: &Peer) -> std::io::Result<()> {
    let meta = json!({"io.modelcontextprotocol/subscriptionId": request.id()});
    let params = json!({"_meta": meta, "notifications": request.params()["notifications"]});
    peer.open_stream()?;
    peer.send(json!({"jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged", "params": params}))
}

#[test]
fn a_subscription_that_is_never_acknowledged_fails_the_run() {
    let refuse: Act = |request, peer| peer.be_modern(request);
    let ignore: Act = |_, peer| peer.open_stream();
    let rows = [(refuse, "-32601"), (ignore, "did not answer")];
    // A process gets 10 s to answer, which is too long to wait for here.
    each([(Http, rows[0]), (Http, rows[1]), (Stdio, rows[0])], |(transport, (act, why))| {
        let opened = AtomicUsize::new(0);
        let mock =
            Mock::new(transport, move |request: &Request, peer: &Peer| match request.method() {
                "subscriptions/listen" if opened.fetch_add(1, SeqCst) == 0 => {
                    acknowledge(request, peer)
                }
                "subscriptions/listen" => act(request, peer),
                _ => peer.be_modern(request),
            });
        let scenario = "call = [{ tool = 'echo' }]\nlisten.streams = 3";
        let result = play(scenario, "--calls 2 --timeout 3s", &mock.target()).result(1);
        assert_eq!(outcomes(&result), json!({"ok": 2}));
        assert_eq!(thresholds(&result)["unacknowledged_subscriptions<=0"], "failed");
        assert_eq!(result["events"]["subscriptions_unacknowledged"], 2);
        warns(&result, "subscriptions_unacknowledged", why);
    });
}

#[test]
fn a_subscription_that_the_server_cancels_is_opened_again() {
    each(TRANSPORTS, |transport| {
        let opened = AtomicUsize::new(0);
        let mock = Mock::new(transport, move |request: &Request, peer: &Peer| {
            match request.method() {
                "subscriptions/listen" => {
                    acknowledge(request, peer)?;
                    if opened.fetch_add(1, SeqCst) > 0 {
                        return Ok(());
                    }
                    let params = json!({"requestId": request.id()});
                    peer.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}))
                }
                "tools/call" => {
                    eventually(|| (opened.load(SeqCst) == 2).then_some(()));
                    sound(request, peer)
                }
                _ => peer.be_modern(request),
            }
        });
        let ran = play("call = [{ tool = 'echo' }]\n[listen]", "--calls 1", &mock.target());
        let result = ended(ran, json!({"ok": 1}));
        assert_eq!(result["events"]["subscriptions_lost"], 1);
        warns(&result, "subscriptions_lost", "notifications/cancelled");
    });
}
