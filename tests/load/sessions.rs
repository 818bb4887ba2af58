//! Legacy sessions, over Streamable HTTP and HTTP+SSE.

use std::{
    collections::HashMap,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use mcpvolley::protocol::Era;
use serde_json::{Value, json};

use crate::{fronts::Front, harness::*};

fn session(request: &Request) -> String {
    request.header("mcp-session-id").unwrap_or_default().to_owned()
}

#[test]
fn each_caller_has_a_session_that_is_reused_or_churned_and_then_deleted() {
    let rows = [("--concurrency 4 --threads 2", 4), ("--concurrency 1 --session-calls 5", 8)];
    each(rows, |(flags, sessions)| {
        let mock = Mock::legacy(Http, |request: &Request, peer: &Peer| peer.reply(request.ok()));
        let result = ended(load(&format!("--calls 40 {flags}"), &mock.target()), json!({"ok": 40}));
        assert_eq!(result["totals"]["requests"], 40);
        assert_eq!(result["handshake_us"]["count"], sessions);
        let calls = mock.seen("tools/call");
        assert_eq!(distinct(calls.iter().map(session)), sessions);
        for call in &calls {
            assert_eq!(call.header("mcp-protocol-version"), Some(LEGACY));
            assert_eq!((call.header("mcp-method"), call.params().get("_meta")), (None, None));
        }
        // One more session served the probe.
        for method in ["notifications/initialized", "DELETE"] {
            let seen = mock.seen(method);
            assert_eq!([seen.len(), distinct(seen.iter().map(session))], [sessions + 1; 2]);
        }
    });
}

#[test]
fn a_server_that_gives_no_session_id_gets_a_get_but_no_delete() {
    let mock = Mock::new(Http, |request: &Request, peer: &Peer| match request.method() {
        "initialize" => peer.reply(request.greeting()),
        _ => peer.be_legacy(request),
    });
    ended(load("--calls 10", &mock.target()), json!({"ok": 10}));
    assert_eq!((mock.seen("GET").is_empty(), mock.seen("DELETE").len()), (false, 0));
}

#[test]
fn only_a_request_with_a_body_has_a_content_type() {
    let mock = Mock::legacy(Http, |request: &Request, peer: &Peer| peer.reply(request.ok()));
    let front = Front::http2(mock.socket_address());
    for target in [mock.target(), format!("--http2 --url http://{}/mcp", front.address)] {
        ended(load("--calls 2", &target), json!({"ok": 2}));
    }
    for (method, expected) in
        [("tools/call", Some("application/json")), ("GET", None), ("DELETE", None)]
    {
        for request in mock.await_seen(method, 2) {
            assert_eq!(request.header("content-type"), expected, "{}", request.head);
        }
    }
}

#[test]
fn a_session_that_could_not_be_ended_gets_a_warning() {
    let rows =
        [(200, None), (404, None), (405, None), (400, Some("HTTP 400")), (0, Some("no answer"))];
    each(rows, |(status, why)| {
        // The first session is that of the probe, whose end would tell nothing of the others.
        let is_first = AtomicBool::new(true);
        let mock = Mock::new(Http, move |request: &Request, peer: &Peer| match request.method() {
            "DELETE" if is_first.swap(false, SeqCst) => peer.be_legacy(request),
            "DELETE" if status == 0 => Ok(()),
            "DELETE" => peer.respond(status, "", ""),
            _ => peer.be_legacy(request),
        });
        let result = ended(load("--calls 4", &mock.target()), json!({"ok": 4}));
        match why {
            Some(why) => warns(&result, "session_not_ended", why),
            None => assert_eq!(warning(&result, "session_not_ended"), None),
        }
    });
}

#[test]
fn a_404_fails_its_call_and_the_next_has_a_new_session() {
    let mock = Mock::legacy(Http, |request: &Request, peer: &Peer| match request.number() % 10 {
        4 => peer.respond(404, "", ""),
        _ => peer.reply(request.ok()),
    });
    let ran = load(&format!("{NUMBERED} --calls 20 --concurrency 1"), &mock.target());
    let result = ended(ran, json!({"ok": 18, "http_status": 2}));
    warns(&result, "needs_affinity", "10.0% of calls");
    let calls = mock.seen("tools/call");
    assert_eq!((calls.len(), distinct(calls.iter().map(session))), (20, 3));
}

#[test]
fn pings_and_questions_are_answered_and_an_unknown_request_is_refused() {
    let callers = ["--concurrency 1", "--concurrency 3"];
    each(pairs(&TRANSPORTS, &callers), |(transport, flags)| {
        let answers = Mutex::new(HashMap::<String, Value>::new());
        let mock = Mock::new(transport, move |request: &Request, peer: &Peer| {
            if request.method() == "answer" {
                let id = request.id().as_str().unwrap().to_owned();
                answers.lock().unwrap().insert(id, request.body.clone());
            }
            if request.method() != "tools/call" {
                return peer.be_legacy(request);
            }
            let ask = |method: &str| {
                let id = format!("{method} {}", request.id());
                let mut question = Request::question(json!(id));
                question["method"] = method.into();
                peer.send(question).map(|()| eventually(|| answers.lock().unwrap().remove(&id)))
            };
            peer.open_stream()?;
            let are_right = ask("ping")?["result"] == json!({})
                && ask("elicitation/create")?["result"]["content"]["sure"] == true
                && ask("unheard/of")?["error"]["code"] == -32601;
            peer.send(if are_right { request.ok() } else { request.error(1, "wrong answers") })?;
            peer.end_stream()
        });
        ended(load(&format!("--calls 6 {flags}"), &mock.target()), json!({"ok": 6}));
    });
}

#[test]
fn a_question_on_the_get_stream_is_answered_even_in_a_new_session() {
    each(["", "--session-calls 1"], |flags| {
        let (streams, answered) = (Mutex::new(HashMap::new()), Mutex::new(Vec::new()));
        let mock = Mock::new(Http, move |request: &Request, peer: &Peer| match request.method() {
            "GET" => {
                pause(30);
                streams.lock().unwrap().insert(session(request), peer.clone());
                peer.open_stream()
            }
            "tools/call" => {
                // Like the SDKs, this has nowhere to keep a question until a stream opens.
                let Some(stream) = streams.lock().unwrap().get(&session(request)).cloned() else {
                    return peer.reply(request.error(1, "no stream is open"));
                };
                stream.send(Request::question(request.id().clone()))?;
                eventually(|| answered.lock().unwrap().contains(request.id()).then_some(()));
                peer.reply(request.ok())
            }
            method => {
                answered.lock().unwrap().extend((method == "answer").then(|| request.id().clone()));
                peer.be_legacy(request)
            }
        });
        ended(
            load(&format!("--calls 6 --concurrency 2 {flags}"), &mock.target()),
            json!({"ok": 6}),
        );
    });
}

#[test]
fn a_get_stream_that_never_begins_holds_up_no_call() {
    let mock = Mock::new(Http, |request: &Request, peer: &Peer| match request.method() {
        "GET" => Ok(()),
        _ => peer.be_legacy(request),
    });
    let ran = load("--calls 6 --concurrency 2 --session-calls 1 --threads 2", &mock.target());
    assert!(milliseconds(&ended(ran, json!({"ok": 6})), "/latency_us/p50") < 900);
}

#[test]
fn a_broken_stream_is_resumed_from_its_last_whole_event() {
    let endings: [Act; 3] = [
        |_, peer| peer.end_stream(),
        |_, peer| peer.close(),
        |_, peer| peer.write(chunk("id: lost\ndata: {\"jsonrpc\":")).and(peer.close()),
    ];
    each(endings, |end| {
        let mock = Mock::new(Http, move |request: &Request, peer: &Peer| {
            match (request.method(), request.header("last-event-id").map(str::parse::<u64>)) {
                ("tools/call", _) => {
                    peer.open_stream()?;
                    peer.write(chunk(format!("id: {}\nretry: 100\ndata:\n\n", request.id())))?;
                    end(request, peer)
                }
                ("GET", Some(Ok(id))) => {
                    let mut reply = request.ok();
                    reply["id"] = id.into();
                    peer.open_stream().and(peer.send(reply)).and(peer.end_stream())
                }
                _ => peer.be_legacy(request),
            }
        });
        let result = ended(load("--calls 4 --concurrency 2", &mock.target()), json!({"ok": 4}));
        assert!(milliseconds(&result, "/latency_us/min") >= 99, "the server's retry is respected");
        assert_eq!(mock.seen("tools/call").len(), 4);
    });
}

#[test]
fn a_batch_holds_the_reply_only_in_2025_03_26() {
    each(TRANSPORTS, |transport| {
        let mock = Mock::legacy(transport, |request: &Request, peer: &Peer| {
            peer.reply(json!([{"jsonrpc": "2.0", "method": "notifications/message"}, request.ok()]))
        });
        ended(load("--calls 2 --protocol 2025-03-26", &mock.target()), json!({"ok": 2}));
        let class = if transport == Http { "protocol" } else { "timeout" };
        ended(load("--calls 2 --timeout 1s", &mock.target()), json!({class: 2}));
    });
}

#[test]
fn the_http_sse_transport_is_found_and_carries_questions() {
    let scenario = r#"call = [{ tool = "book", expect.regex = "^booked" }]"#;
    each(["--threads 2", "--session-calls 2", "--rate 200"], |flags| {
        let server = serve(Era::Legacy);
        let target = format!("--url {}", server.url().replace("/mcp", "/sse"));
        let result =
            ended(play(scenario, &format!("--calls 30 {flags}"), &target), json!({"ok": 30}));
        assert_eq!(result["target"]["transport"], "sse");
        assert_eq!(server.counts().ok, 30);
    });
}

#[test]
fn an_http_sse_stream_that_ends_fails_its_call_and_is_opened_again() {
    let mock = Mock::over_sse("/messages", |request: &Request, stream: &Peer| {
        if request.params()["arguments"]["n"] == 2 {
            stream.close()
        } else {
            stream.be_legacy(request)
        }
    });
    let ran = load(&format!("{NUMBERED} --calls 6 --concurrency 1"), &mock.target());
    ended(ran, json!({"ok": 5, "connection": 1}));
}

#[test]
fn an_http_sse_endpoint_on_another_origin_is_refused_by_name() {
    let elsewhere = serve(Era::Dual);
    let mock = Mock::over_sse(&elsewhere.url(), |_: &Request, _: &Peer| Ok(()));
    says(load("", &mock.target()).refusal(), "another origin");
    assert_eq!(elsewhere.counts().connections, 0);
}
