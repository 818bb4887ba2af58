//! Which era and revision get spoken.

use std::{
    io,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
};

use mcpvolley::protocol::{Era, Revision};
use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn every_client_era_meets_every_server_era() {
    let rows = [
        (MODERN, Era::Modern, Ok(MODERN)),
        (MODERN, Era::Dual, Ok(MODERN)),
        (MODERN, Era::Legacy, Err("does not speak 2026-07-28")),
        ("auto", Era::Modern, Ok(MODERN)),
        ("auto", Era::Dual, Ok(MODERN)),
        ("auto", Era::Legacy, Ok(LEGACY)),
        (LEGACY, Era::Modern, Err(MODERN)),
        (LEGACY, Era::Dual, Ok(LEGACY)),
        (LEGACY, Era::Legacy, Ok(LEGACY)),
    ];
    let older = Revision::ALL[..3].iter().map(|old| (old.as_str(), Era::Dual, Ok(old.as_str())));
    each(rows.into_iter().chain(older), |(client, server, expected)| {
        on_reference(server, |target| {
            let ran = load(&format!("--calls 20 --protocol {client}"), target);
            match expected {
                Err(message) => says(ran.refusal(), message),
                Ok(revision) => {
                    let result = ended(ran, json!({"ok": 20}));
                    let era = if revision == MODERN { "modern" } else { "legacy" };
                    assert_eq!(result["target"]["era"], era);
                    assert_eq!(result["target"]["protocol"], revision);
                    assert_eq!(warning(&result, "legacy_fallback"), None);
                }
            }
        })
    });
}

#[test]
fn probe_names_each_era_and_its_revisions() {
    each([(Era::Modern, 1), (Era::Legacy, 4), (Era::Dual, 5)], |(era, revisions)| {
        on_reference(era, |target| {
            let result = mcpvolley(&format!("probe --json {target}")).result(0);
            assert_eq!(result["target"]["era"], era.to_string());
            assert_eq!(result["versions"].as_array().unwrap().len(), revisions);
            assert_eq!(result["tools"].as_array().unwrap().len(), 9);
        })
    });
}

fn refuse(request: &Request, peer: &Peer, code: i64, data: Value) -> io::Result<()> {
    let mut error = request.error(code, "refused");
    error["error"]["data"] = data;
    peer.respond(400, JSON, error.to_string())
}

/// A server that would serve either era, but for what `act` says to `server/discover`.
fn discovering(transport: Transport, act: impl Script) -> Mock {
    Mock::new(transport, move |request: &Request, peer: &Peer| match request.method() {
        "server/discover" => act(request, peer),
        _ => peer.be_legacy(request),
    })
}

#[test]
fn a_modern_error_never_leads_to_initialize() {
    let rows = [
        (-32020, json!(null), "Mcp-* headers"),
        (-32021, json!({"requiredCapabilities": {"x": {}}}), "-32021"),
        (-32022, json!({"supported": ["2099-01-01"]}), "2099-01-01"),
        (-32022, json!({"supported": [MODERN, LEGACY]}), "while listing it"),
        (-32022, json!(null), "no revision"),
    ];
    each(pairs(&TRANSPORTS, &rows), |(transport, (code, data, message))| {
        let mock =
            discovering(transport, move |r: &Request, p: &Peer| refuse(r, p, code, data.clone()));
        says(load("--calls 1", &mock.target()).refusal(), message);
        assert!(mock.seen("server/discover").len() <= 2, "negotiation is bounded");
        assert_eq!(mock.seen("initialize").len(), 0);
    });
}

#[test]
fn a_modern_error_corrects_the_request() {
    each(TRANSPORTS, |transport| {
        let declares = |request: &Request| {
            request.params()["_meta"]["io.modelcontextprotocol/clientCapabilities"]["x"].is_object()
        };
        let mock = discovering(transport, move |request: &Request, peer: &Peer| {
            if declares(request) {
                return peer.be_modern(request);
            }
            refuse(request, peer, -32021, json!({"requiredCapabilities": {"x": {}}}))
        });
        ended(load("--calls 1", &mock.target()), json!({"ok": 1}));
        assert!(declares(&mock.seen("tools/call")[0]));
    });
}

#[test]
fn the_answer_to_discover_picks_the_revision() {
    let stray_refusal: Act = |_, peer| {
        let error = r#"{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600,"message":""}}"#;
        peer.respond(400, &format!("{JSON}Mcp-Session-Id: stray\r\n"), error)
    };
    let only_older: Act = |r, p| refuse(r, p, -32022, json!({"supported": ["2025-06-18"]}));
    let unknown_method: Act = |r, p| p.respond(404, JSON, r.error(-32601, "").to_string());
    let no_handler: Act = |_, p| p.respond(500, JSON, r#"{"message":"Missing handler"}"#);
    // With whether the user is warned.
    let rows: [(Transport, Act, &str, bool); 14] = [
        (Http, unknown_method, LEGACY, false),
        (Http, no_handler, LEGACY, true),
        (Http, |r, p| p.respond(500, JSON, r.error(-32603, "").to_string()), LEGACY, true),
        (Stdio, unknown_method, LEGACY, false),
        (Http, |r, p| p.reply(r.error(-32601, "")), LEGACY, false),
        (Http, |_, p| p.respond(400, "", "Bad Request"), LEGACY, false),
        (Stdio, |r, p| p.reply(r.error(-32602, "")), LEGACY, false),
        (Http, stray_refusal, LEGACY, false),
        (Stdio, stray_refusal, LEGACY, false),
        (Http, only_older, "2025-06-18", true),
        (Stdio, only_older, "2025-06-18", true),
        (Stdio, |_, _| Ok(()), LEGACY, true),
        (Stdio, |_, p| p.close(), LEGACY, true),
        (Http, |_, p| p.close(), LEGACY, true),
    ];
    each(rows.into_iter().enumerate(), |(_, (transport, act, revision, is_warned))| {
        let mock = discovering(transport, act);
        let result = ended(load("--calls 2", &mock.target()), json!({"ok": 2}));
        assert_eq!(result["target"]["protocol"], revision);
        assert_eq!(warning(&result, "legacy_fallback").is_some(), is_warned);
        let (probe, call) = (&mock.seen("server/discover")[0], &mock.seen("tools/call")[0]);
        assert_ne!(call.header("mcp-session-id"), Some("stray"));
        assert!(transport == Http || probe.link != call.link, "each era has a fresh process");
    });
}

#[test]
fn a_refusal_by_a_gateway_selects_no_era() {
    each(pairs(&[401, 403, 429, 502, 503], &[true, false]), |(status, is_json_rpc)| {
        let mock = discovering(Http, move |request: &Request, peer: &Peer| {
            let body =
                if is_json_rpc { request.error(-32600, "").to_string() } else { "no".into() };
            peer.respond(status, JSON, body)
        });
        says(load("--calls 1", &mock.target()).refusal(), &format!("HTTP {status}"));
        assert_eq!(mock.seen("initialize").len(), 0);
    });
}

#[test]
fn a_modern_server_without_discover_is_known_by_its_other_answers() {
    each([true, false], |is_dual| {
        let mock = Mock::new(Http, move |request: &Request, peer: &Peer| match request.method() {
            "server/discover" => peer.respond(404, JSON, request.error(-32601, "").to_string()),
            "initialize" if is_dual => peer.be_legacy(request),
            "tools/list" if is_dual => {
                let mut listing = request.listing();
                listing["result"]["resultType"] = "complete".into();
                peer.reply(listing)
            }
            _ => peer.be_modern(request),
        });
        let result = ended(load("--calls 1", &mock.target()), json!({"ok": 1}));
        assert_eq!(result["target"]["protocol"], MODERN);
    });
}

#[test]
fn an_outage_is_not_taken_for_a_legacy_server() {
    let is_down = AtomicBool::new(true);
    let recovers = discovering(Http, move |request: &Request, peer: &Peer| {
        if is_down.swap(false, SeqCst) {
            peer.respond(500, "", "")
        } else {
            peer.be_modern(request)
        }
    });
    let result = ended(load("--calls 1", &recovers.target()), json!({"ok": 1}));
    assert_eq!(result["target"]["protocol"], MODERN);

    let down = Mock::new(Http, |_: &Request, peer: &Peer| peer.respond(500, "", "no database"));
    says(load("--calls 1", &down.target()).refusal(), "server/discover got HTTP 500 no database");
    let half_down = discovering(Http, |_: &Request, peer: &Peer| peer.respond(500, "", ""));
    says(load(&format!("--protocol {MODERN}"), &half_down.target()).refusal(), "fails in 2026");
}

#[test]
fn a_pinned_revision_fails_at_the_probe_even_where_a_call_would_be_served() {
    let rows = [(MODERN, "does not speak 2026-07-28"), (LEGACY, "offers 2025-03-26")];
    each(pairs(&TRANSPORTS, &rows), |(transport, (pinned, message))| {
        let mock = Mock::new(transport, |request: &Request, peer: &Peer| match request.method() {
            "initialize" => {
                peer.reply(request.greeting().to_string().replace(LEGACY, "2025-03-26"))
            }
            _ => peer.be_legacy(request),
        });
        says(load(&format!("--protocol {pinned}"), &mock.target()).refusal(), message);
        assert_eq!(mock.seen("tools/call").len(), 0);
    });
}

#[test]
fn a_slow_start_is_not_taken_for_a_legacy_server() {
    each(TRANSPORTS, |transport| {
        let is_cold = AtomicBool::new(true);
        let warm = std::sync::Once::new();
        let mock = Mock::new(transport, move |request: &Request, peer: &Peer| {
            let is_first = is_cold.swap(false, SeqCst);
            warm.call_once(|| pause(3100));
            // The answer to a later request overtakes that to the first.
            pause(if is_first { 50 } else { 0 });
            if request.method() == "initialize" {
                peer.be_legacy(request)
            } else {
                peer.be_modern(request)
            }
        });
        let result = ended(load("--calls 2", &mock.target()), json!({"ok": 2}));
        assert_eq!(result["target"]["era"], "modern");
    });
}

#[test]
fn replicas_must_agree() {
    let [modern, legacy] = [Era::Modern, Era::Legacy].map(serve);
    let ran = load("", &format!("--url {} --url {}", modern.url(), legacy.url()));
    says(ran.refusal(), "the replicas disagree");
}
