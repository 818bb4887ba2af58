//! Counts equal the server's own.

use std::{
    collections::BTreeMap,
    io,
    sync::{Arc, Mutex},
};

use mcpvolley::protocol::Era;
use serde_json::json;

use crate::harness::*;

const EXPECTING_OK: &str = r#"call = [{ tool = "echo", args.n = "{{seq}}", expect.text = "ok" }]"#;

fn deal(fate: &str, request: &Request, peer: &Peer) -> io::Result<()> {
    match fate {
        "tool_error" => peer.reply(request.result(json!({"content": [], "isError": true}))),
        "rpc_error" => peer.reply(request.error(-32603, "broken")),
        "http_status" => peer.respond(503, "", "busy"),
        "protocol" => peer.reply(request.result(json!({"resultType": "unheard of"}))),
        "expectation" => peer.reply(request.text("wrong")),
        "timeout" => Ok(()),
        "connection" => peer.close(),
        _ => peer.reply(request.ok()),
    }
}

#[test]
fn each_class_is_counted_exactly_and_no_call_is_sent_twice() {
    // A process that ends takes its other calls with it, so only a lone call may end one.
    let rows = [
        (Http, "--concurrency 8", &[][..]),
        (Http, "--concurrency 9 --threads 3", &[]),
        (Http, "--rate 400 --threads 2", &[]),
        (Http, "--concurrency 6 --threads 2 --protocol 2025-11-25", &[]),
        (Stdio, "--concurrency 3 --processes 3 --threads 3", &["http_status"]),
        (Stdio, "--concurrency 16", &["http_status", "connection"]),
        (Stdio, "--rate 400 --processes 4 --threads 2", &["http_status", "connection"]),
    ];
    each(rows, |(transport, flags, impossible)| {
        let dealt = Arc::new(Mutex::new(BTreeMap::<_, u64>::new()));
        let ledger = Arc::clone(&dealt);
        let script = move |request: &Request, peer: &Peer| {
            let fate = match request.number() {
                0..3 => "timeout",
                n if n % 7 == 0 => "tool_error",
                n if n % 11 == 0 => "rpc_error",
                n if n % 13 == 0 => "http_status",
                n if n % 17 == 0 => "protocol",
                n if n % 19 == 0 => "expectation",
                n if n % 23 == 0 => "connection",
                _ => "ok",
            };
            let fate = if impossible.contains(&fate) { "ok" } else { fate };
            *ledger.lock().unwrap().entry(fate).or_default() += 1;
            deal(fate, request, peer)
        };
        let start = if flags.contains("--protocol") { Mock::legacy } else { Mock::modern };
        let mock = start(transport, script);
        let ran = play(EXPECTING_OK, &format!("--calls 200 --timeout 4s {flags}"), &mock.target());
        let dealt = dealt.lock().unwrap().clone();
        assert_eq!(dealt.len(), 8 - impossible.len(), "{ran:?}");
        let result = ended(ran, json!(dealt));
        assert_eq!(result["totals"]["requests"], 200);
        assert_eq!(result["latency_us"]["count"], dealt["ok"]);
        assert_eq!(result["samples"].as_object().unwrap().len(), dealt.len() - 1);
        let in_series = result["series"].as_array().unwrap().iter();
        assert_eq!(in_series.map(|part| figure(part, "/totals/ok")).sum::<u64>(), dealt["ok"]);
        let calls = mock.seen("tools/call");
        assert_eq!(calls.len(), 200);
        assert_eq!(distinct(calls.iter().map(Request::number)), 200);
        assert_eq!(distinct(calls.iter().map(Request::id)), 200);
    });
}

#[test]
fn a_timed_run_agrees_with_the_reference_server() {
    let mix = r#"call = [
        { tool = "echo", weight = 4 },
        { tool = "book" },
        { tool = "fail", args = {} },
        { tool = "fail", name = "error", args.kind = "rpc_error" },
    ]"#;
    each(["--concurrency 12 --threads 3", "--rate 300 --threads 2 --repeat 2"], |flags| {
        let server = serve(Era::Modern);
        let ran =
            play(mix, &format!("--duration 500ms {flags}"), &format!("--url {}", server.url()));
        let own = server.counts();
        let expected =
            json!({"ok": own.ok, "tool_error": own.tool_errors, "rpc_error": own.rpc_errors});
        let mut expected = expected.as_object().unwrap().clone();
        expected.retain(|_, count| *count != 0);
        assert_eq!(ended(ran, expected.into())["totals"]["requests"], own.tool_requests);
        assert_eq!(own.refused, 0);
    });
}

#[test]
fn a_reply_gets_the_class_that_its_fault_has() {
    let rows: [(&str, Act); 15] = [
        ("rpc_error", |r, p| p.respond(500, JSON, r.error(-32603, "").to_string())),
        ("rpc_error", |_, p| {
            p.respond(400, JSON, r#"{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":""}}"#)
        }),
        ("http_status", |r, p| p.respond(500, JSON, r.ok().to_string())),
        ("http_status", |_, p| p.respond(429, JSON, r#"{"error":"slow down"}"#)),
        ("http_status", |_, p| p.respond(307, "Location: /elsewhere\r\n", "")),
        ("protocol", |_, p| p.respond(202, "", "")),
        ("protocol", |_, p| p.respond(200, JSON, "")),
        ("protocol", |r, p| p.respond(200, "Content-Type: text/html\r\n", r.ok().to_string())),
        ("protocol", |_, p| p.reply(r#"{"jsonrpc":"2.0","id":999999,"result":{"content":[]}}"#)),
        ("protocol", |r, p| p.reply(json!([r.ok()]))),
        ("protocol", |r, p| p.reply(r.result(json!({})))),
        ("protocol", |r, p| p.reply(r.result(json!({"resultType": "input_required"})))),
        ("protocol", |r, p| p.reply(r.result(json!({"resultType": "task", "taskId": "t"})))),
        ("protocol", |_, p| p.open_stream().and(p.end_stream())),
        ("protocol", |_, p| p.open_stream().and(p.send(Request::question(1.into())))),
    ];
    each(rows.into_iter().enumerate(), |(_, (class, act))| {
        let mock = Mock::modern(Http, act);
        let result = ended(load("--calls 4 --concurrency 2", &mock.target()), json!({class: 4}));
        assert_eq!(result["throughput"], 0.0);
        assert_eq!(mock.seen("tools/call").len(), 4);
    });
}

#[test]
fn calls_that_never_get_a_connection_are_dropped_and_not_sent() {
    each(TRANSPORTS, |transport| {
        let mock = Mock::modern(transport, |_: &Request, _: &Peer| Ok(()));
        let flags = "--rate 100000 --calls 500 --connections 2 --timeout 2s";
        let result = load(flags, &mock.target()).result(1);
        let (sent, dropped) =
            (figure(&result, "/totals/requests"), figure(&result, "/totals/dropped"));
        assert!(dropped > 0 && sent + dropped == 500, "{}", outcomes(&result));
        assert_eq!(outcomes(&result), json!({"timeout": sent, "dropped": dropped}));
        assert_eq!(mock.await_seen("tools/call", sent as usize).len() as u64, sent);
        warns(&result, "connection_cap", "--connections");
    });
}
