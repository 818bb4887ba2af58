//! What latency includes and leaves out. A busy machine only makes things later, so bounds are one-sided or wide.

use std::{
    sync::OnceLock,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::harness::*;

#[test]
fn a_freeze_delays_every_call_that_was_planned_during_it() {
    each(pairs(&TRANSPORTS, &["", "--connections 1"]), |(transport, flags)| {
        let thaw = OnceLock::new();
        let mock = Mock::modern(transport, move |request: &Request, peer: &Peer| {
            if request.number() >= 20 {
                let thaw = *thaw.get_or_init(|| Instant::now() + Duration::from_secs(1));
                std::thread::sleep(thaw.saturating_duration_since(Instant::now()));
            }
            peer.reply(request.ok())
        });
        let ran = load(&format!("{NUMBERED} --rate 100 --duration 1s {flags}"), &mock.target());
        let result = ended(ran, json!({"ok": 100}));
        // Calls 20 to 99 wait from 1,000 ms down to 210 ms, so the median is call 70.
        assert!(milliseconds(&result, "/latency_us/p50") >= 490);
        assert!(milliseconds(&result, "/latency_us/p90") >= 890);
        assert!(result["throughput"].as_f64().unwrap() <= 20.0);
        if !flags.is_empty() {
            assert!(milliseconds(&result, "/service_us/p50") < 400, "a wait is not service");
            assert!(milliseconds(&result, "/lag_us/p50") < 400, "a wait is not lag");
        }
    });
}

#[test]
fn the_warm_up_is_sent_but_not_counted() {
    each(pairs(&TRANSPORTS, &["--duration 500ms", "--calls 50"]), |(transport, length)| {
        let mock = Mock::modern(transport, |request: &Request, peer: &Peer| {
            peer.reply(if request.number() < 30 { request.error(1, "cold") } else { request.ok() })
        });
        let flags = format!("{NUMBERED} --rate 100 --warmup 300ms --threads 2 {length}");
        let result = ended(load(&flags, &mock.target()), json!({"ok": 50}));
        assert_eq!(result["totals"]["requests"], 50);
        assert_eq!(mock.seen("tools/call").len(), 80);
    });
}

#[test]
fn a_closed_loop_counts_its_calls_after_the_warm_up() {
    let mock = Mock::modern(Http, |request: &Request, peer: &Peer| peer.reply(request.ok()));
    ended(load("--concurrency 2 --warmup 1s --calls 7", &mock.target()), json!({"ok": 7}));
    assert!(mock.seen("tools/call").len() > 7);
}

#[test]
fn calls_in_flight_at_the_end_are_awaited_but_add_no_throughput() {
    each(TRANSPORTS, |transport| {
        let mock = Mock::modern(transport, |request: &Request, peer: &Peer| {
            pause(600);
            peer.reply(request.ok())
        });
        let result = ended(load("--rate 20 --duration 500ms", &mock.target()), json!({"ok": 10}));
        assert_eq!(result["throughput"], 0.0);
        assert!(milliseconds(&result, "/service_us/min") >= 599);
    });
}

#[test]
fn pings_do_not_extend_the_deadline_and_the_call_is_cancelled() {
    each(pairs(&TRANSPORTS, &[MODERN, LEGACY]), |(transport, revision)| {
        let start = if revision == MODERN { Mock::modern } else { Mock::legacy };
        let mock = start(transport, |request: &Request, peer: &Peer| {
            let progress = json!({"progressToken": request.id(), "progress": 1});
            peer.open_stream()?;
            for _ in 0..2000 {
                peer.send(
                    json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": progress}),
                )?;
                pause(20);
            }
            peer.send(request.ok())
        });
        ended(load("--calls 2 --timeout 1s", &mock.target()), json!({"timeout": 2}));
        // Over modern HTTP, closing the stream says it all.
        let expected = if (transport, revision) == (Http, MODERN) { 0 } else { 2 };
        let cancellations = mock.await_seen("notifications/cancelled", expected);
        assert_eq!(cancellations.len(), expected);
        for call in &mock.seen("tools/call")[..expected] {
            assert!(cancellations.iter().any(|seen| seen.params()["requestId"] == *call.id()));
        }
    });
}

#[test]
fn a_late_reply_is_ignored() {
    each(TRANSPORTS, |transport| {
        let mock = Mock::modern(transport, move |request: &Request, peer: &Peer| {
            pause([2100, 0, 0][request.number() as usize]);
            peer.reply(request.ok())
        });
        let flags = format!("{NUMBERED} --rate 0.66 --calls 3 --timeout 1200ms");
        let ran = load(&flags, &mock.target());
        let result = ended(ran, json!({"timeout": 1, "ok": 2}));
        assert_eq!(warning(&result, "stray_messages"), None);
    });
}

#[test]
fn a_stall_between_head_and_body_on_reused_connections_names_tcp_nodelay() {
    each([true, false], |spares_first_call| {
        let mock = Mock::modern(Http, move |request: &Request, peer: &Peer| {
            peer.open_stream()?;
            pause(if spares_first_call && request.number() < 5 { 0 } else { 40 });
            peer.write([peer.frame(request.ok()), chunk("")].concat())
        });
        let ran = load(&format!("{NUMBERED} --concurrency 1 --calls 40"), &mock.target());
        let result = ended(ran, json!({"ok": 40}));
        if spares_first_call {
            warns(&result, "nagle_stall", "TCP_NODELAY");
        } else {
            assert_eq!(warning(&result, "nagle_stall"), None, "a tool may simply take 40 ms");
        }
    });
}
