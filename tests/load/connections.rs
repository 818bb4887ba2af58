//! Opening, keeping and losing connections, and what goes on each request.

use std::net::Ipv6Addr;

use mcpvolley::{
    protocol::Era,
    server::{Config, spawn_http},
};
use serde_json::json;

use crate::harness::*;

#[test]
fn connections_are_reused_unless_each_call_is_to_have_its_own() {
    let rows = [
        ("--concurrency 4", 1..=4),
        ("--concurrency 8 --connections 2 --threads 2", 1..=2),
        ("--concurrency 4 --new-connection-per-call", 40..=40),
    ];
    each(rows, |(flags, expected)| {
        let mock = Mock::modern(Http, |request: &Request, peer: &Peer| peer.reply(request.ok()));
        ended(load(&format!("--calls 40 {flags}"), &mock.target()), json!({"ok": 40}));
        let used = distinct(mock.seen("tools/call").iter().map(|call| call.link));
        assert!(expected.contains(&used), "{used}");
    });
}

#[test]
fn a_server_that_closes_idle_connections_costs_no_call() {
    let farewells: [Act; 3] = [
        |_, peer| peer.close(),
        |_, peer| peer.reset(),
        |_, peer| peer.respond(408, "Connection: close\r\n", "").and(peer.close()),
    ];
    each(farewells, |farewell| {
        let mock = Mock::modern(Http, move |request: &Request, peer: &Peer| {
            peer.reply(request.ok())?;
            pause(20);
            farewell(request, peer)
        });
        ended(load("--rate 0.6 --calls 2", &mock.target()), json!({"ok": 2}));
    });
}

#[test]
fn a_connection_is_retired_before_a_server_is_likely_to_close_it() {
    let mock = Mock::modern(Http, |request: &Request, peer: &Peer| peer.reply(request.ok()));
    ended(load("--rate 0.35 --calls 2", &mock.target()), json!({"ok": 2}));
    assert_eq!(distinct(mock.seen("tools/call").iter().map(|call| call.link)), 2);
}

#[test]
fn a_call_that_may_have_arrived_is_not_sent_again_to_any_replica() {
    let losses: [Act; 4] = [
        |_, peer| peer.close(),
        |_, peer| peer.reset(),
        |_, peer| {
            peer.write(format!("HTTP/1.1 200 OK\r\n{JSON}Content-Length: 99\r\n\r\n{{"))
                .and(peer.close())
        },
        |_, peer| peer.open_stream().and(peer.write(chunk("id: 1\ndata:\n\n"))).and(peer.close()),
    ];
    each(losses, |lose| {
        let script = move |request: &Request, peer: &Peer| match request.number() % 3 {
            2 => lose(request, peer),
            _ => peer.reply(request.ok()),
        };
        let mocks = [Mock::modern(Http, script), Mock::modern(Http, script)];
        let target = format!("{} {}", mocks[0].target(), mocks[1].target());
        let ran = load(&format!("{NUMBERED} --calls 30 --concurrency 2"), &target);
        ended(ran, json!({"ok": 20, "connection": 10}));
        assert_eq!(mocks.map(|mock| mock.seen("tools/call").len()), [15, 15]);
    });
}

#[test]
fn a_redirect_is_followed_once_before_the_clock_starts() {
    each([MODERN, LEGACY], |revision| {
        let mock = Mock::new(Http, move |request: &Request, peer: &Peer| match request.path() {
            "/mcp" => peer.respond(307, "Location: /mcp/\r\n", ""),
            _ if revision == MODERN => peer.be_modern(request),
            _ => peer.be_legacy(request),
        });
        let result = ended(load("--calls 10 --threads 2", &mock.target()), json!({"ok": 10}));
        assert_eq!(result["totals"]["requests"], 10);
        assert_eq!(mock.seen("tools/call").len(), 10);
    });
}

#[test]
fn a_redirect_to_another_origin_or_in_a_circle_is_refused() {
    let elsewhere = serve(Era::Dual);
    each(
        [(elsewhere.url(), "another origin"), ("/mcp".into(), "more than 5 times")],
        |(to, message)| {
            let mock = Mock::new(Http, move |_: &Request, peer: &Peer| {
                peer.respond(307, &format!("Location: {to}\r\n"), "")
            });
            says(load("", &mock.target()).refusal(), message);
        },
    );
    assert_eq!(elsewhere.counts().connections, 0);
}

#[test]
fn ipv6_loopback_is_reached_by_address() {
    let config = Config { address: (Ipv6Addr::LOCALHOST, 0).into(), ..Config::default() };
    let Ok(server) = spawn_http(config) else { return eprintln!("this machine has no IPv6") };
    says(&server.url(), "[::1]");
    each(["", "--http2"], |flags| {
        ended(
            load(&format!("--calls 5 {flags}"), &format!("--url {}", server.url())),
            json!({"ok": 5}),
        );
    });
}

#[test]
fn a_token_goes_on_every_request_and_a_401_says_what_was_asked_for() {
    const CHALLENGE: &str = r#"Bearer realm="mcp", scope="tools:call""#;
    let mock =
        Mock::new(Http, |request: &Request, peer: &Peer| match request.header("authorization") {
            Some("Bearer first-token-1") => peer.be_legacy(request),
            Some("Bearer no-calls-2") if request.method() != "tools/call" => {
                peer.be_legacy(request)
            }
            _ => peer.respond(401, &format!("WWW-Authenticate: {CHALLENGE}\r\n"), ""),
        });
    let with = |token: &str, flags: &str| -> Ran {
        let line = format!("run --json --tool echo --calls 3 {flags} {}", mock.target());
        Workspace::new().command(&line).env("TOKEN", token).output().unwrap().into()
    };
    for flags in ["--bearer-env TOKEN", "-H 'Authorization: Bearer ${TOKEN}'"] {
        ended(with("first-token-1", flags), json!({"ok": 3}));
    }
    for method in ["GET", "DELETE", "notifications/initialized"] {
        assert!(
            mock.await_seen(method, 1).iter().all(|seen| seen.header("authorization").is_some())
        );
    }
    let result = ended(with("no-calls-2", "--bearer-env TOKEN"), json!({"http_status": 3}));
    says(result["samples"]["http_status"].as_str().unwrap(), CHALLENGE);
    let without = with("", "");
    says(without.refusal(), CHALLENGE);
    says(without.refusal(), "--bearer-env");
    says(with("", "--bearer-env MCPVOLLEY_UNSET").refusal(), "MCPVOLLEY_UNSET");
}
