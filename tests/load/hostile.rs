//! Broken and hostile servers, under a cap on memory and time.

use std::{io, sync::OnceLock};

use mcpvolley::wire::MAX_MESSAGE_BYTES;
use rustix::process::Resource;
use serde_json::{Value, json};

use crate::{framing::compress, harness::*};

const MEMORY_CAP: u64 = 400 << 20;

/// A way to answer, and the outcome of a call over HTTP and over stdio. `-` is where it cannot be done.
#[derive(Clone, Copy, Debug)]
struct Attack(&'static str, Act, [&'static str; 2]);

const ATTACKS: [Attack; 19] = [
    Attack("silence", |_, _| Ok(()), ["timeout"; 2]),
    Attack("reset", |_, p| p.reset(), ["connection"; 2]),
    Attack("endless line", |_, p| p.open_stream().and(p.flood(piece(p, "a"))), ["protocol"; 2]),
    Attack("endless notices", |_, p| p.open_stream().and(p.flood(p.frame(NOTICE))), ["timeout"; 2]),
    Attack("deep nesting", |r, p| p.reply(nested(r)), ["protocol"; 2]),
    Attack("endless noise", |_, p| p.flood("y\n"), ["protocol", "timeout"]),
    Attack("endless pings", |_, p| p.open_stream().and(p.flood(p.frame(PING))), ["protocol", "-"]),
    Attack(
        "endless comments",
        |_, p| p.open_stream().and(p.flood(piece(p, ":\n"))),
        ["timeout", "-"],
    ),
    Attack(
        "endless event",
        |_, p| p.open_stream().and(p.flood(piece(p, &event_line()))),
        ["protocol", "-"],
    ),
    Attack("endless body", |_, p| head(p, "\r\n").and(p.flood(" ")), ["protocol", "-"]),
    Attack("endless header", |_, p| head(p, "X: ").and(p.flood("a")), ["protocol", "-"]),
    Attack("endless headers", |_, p| head(p, "").and(p.flood("X: a\r\n")), ["protocol", "-"]),
    Attack("endless interim replies", |_, p| p.flood("HTTP/1.1 102\r\n\r\n"), ["protocol", "-"]),
    Attack(
        "endless trailers",
        |_, p| p.open_stream().and(p.write("0\r\n")).and(p.flood("X: a\r\n")),
        ["protocol", "-"],
    ),
    Attack(
        "a length never reached",
        |_, p| head(p, "Content-Length: 99999999999\r\n\r\n"),
        ["timeout", "-"],
    ),
    Attack("gzip bomb", |_, p| bomb(p, "gzip"), ["protocol", "-"]),
    Attack("zstd bomb", |_, p| bomb(p, "zstd"), ["protocol", "-"]),
    Attack("huge state", |r, p| p.reply(r.input_required(&"s".repeat(1 << 20))), ["protocol"; 2]),
    Attack("two answers", |r, p| p.reply(format!("{0}{0}", r.ok())), ["protocol"; 2]),
];

const NOTICE: &str = r#"{"jsonrpc":"2.0","method":"notifications/message","params":{}}"#;
const PING: &str = r#"{"jsonrpc":"2.0","id":"ping","method":"ping"}"#;

fn head(peer: &Peer, rest: &str) -> io::Result<()> {
    peer.write(format!("HTTP/1.1 200 OK\r\n{JSON}{rest}"))
}

/// Part of a stream, with no framing of its own.
fn piece(peer: &Peer, text: &str) -> Vec<u8> {
    let text = text.repeat((1_usize << 16).div_ceil(text.len()));
    peer.socket().map_or_else(|| text.clone().into(), |_| chunk(&text))
}

fn event_line() -> String {
    format!("data: {}\n", "a".repeat(1 << 16))
}

fn nested(request: &Request) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{},"result":{{"a":{}"#, request.id(), "[".repeat(200_000))
}

/// Both formats let one compressed piece follow another.
fn bomb(peer: &Peer, coding: &str) -> io::Result<()> {
    head(peer, &format!("Content-Encoding: {coding}\r\n\r\n"))?;
    peer.flood(compress(coding, &vec![b' '; 1 << 18])?.concat())
}

/// Runs `line` with its memory capped, and checks that it ends by itself and does not crash.
fn contained(workspace: &Workspace, line: &str) -> Ran {
    let ran = Running::limited(workspace, line, Resource::Data, MEMORY_CAP).wait();
    assert!(matches!(ran.code, Some(0..=3)) && !ran.stderr.contains("panicked"), "{ran:?}");
    ran
}

fn possible(attacks: &[Attack]) -> Vec<(Transport, Attack, &'static str)> {
    let all = pairs(&TRANSPORTS, attacks).into_iter();
    let all = all.map(|(transport, attack)| (transport, attack, attack.2[transport as usize]));
    all.filter(|(.., outcome)| *outcome != "-").collect()
}

#[test]
fn a_call_ends_in_its_class() {
    each(possible(&ATTACKS), |(transport, attack, outcome)| {
        let mock = Mock::modern(transport, attack.1);
        let timeout = if outcome == "timeout" { "300ms" } else { "50s" };
        let line =
            format!("run --json --tool echo --calls 1 --timeout {timeout} {}", mock.target());
        ended(contained(&Workspace::new(), &line), json!({outcome: 1}));
        assert_eq!(mock.await_seen("tools/call", 1).len(), 1, "{}", attack.0);
    });
}

fn every_command_survives(attacks: &[Attack], victims: &[&'static str]) {
    for &victim in victims {
        for (transport, attack, _) in possible(attacks) {
            each(
                COMMANDS.map(|command| (transport, attack.0, victim, command)),
                |(.., command)| {
                    let mock = Mock::new(transport, move |request: &Request, peer: &Peer| {
                        if request.method() == victim {
                            attack.1(request, peer)
                        } else {
                            peer.be_modern(request)
                        }
                    });
                    let ran = contained(&Workspace::new(), &aim(command, "--timeout 200ms", &mock));
                    let was_attacked = !mock.seen(victim).is_empty();
                    assert!(
                        !was_attacked || ran.code != Some(0) || !command.contains("--rate"),
                        "{ran:?}"
                    );
                },
            );
        }
    }
}

#[test]
fn every_command_survives_a_broken_server() {
    every_command_survives(&[ATTACKS[4]], &["server/discover", "tools/call"]);
}

#[test]
#[ignore = "takes many minutes"]
fn every_command_survives_every_attack_on_its_calls() {
    every_command_survives(&ATTACKS, &["tools/call"]);
}

#[test]
#[ignore = "takes many minutes"]
fn every_command_survives_every_attack_on_its_set_up() {
    every_command_survives(&ATTACKS, &["tools/list", "server/discover"]);
}

#[test]
fn a_legacy_server_may_ping_for_ever_and_read_no_answer() {
    each(TRANSPORTS, |transport| {
        let mock = Mock::new(transport, |request: &Request, peer: &Peer| match request.method() {
            "tools/call" | "GET" => peer.open_stream().and(peer.flood(peer.frame(PING))),
            "answer" => peer.hang(),
            _ => peer.be_legacy(request),
        });
        let line = format!(
            "run --json --tool echo --calls 2 --concurrency 2 --timeout 500ms {}",
            mock.target()
        );
        let result = ended(contained(&Workspace::new(), &line), json!({"timeout": 2}));
        assert!(figure(&result, "/events/connections_opened") < 100);
    });
}

#[test]
fn a_listing_that_never_ends_or_cannot_be_held_is_refused() {
    fn page(request: &Request, peer: &Peer, padding: &str, cursor: &str) -> io::Result<()> {
        let result = format!(r#"{{"tools":[],"pad":{padding},"nextCursor":"{cursor}"}}"#);
        peer.reply(format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, request.id()))
    }
    fn zeros() -> &'static str {
        static ZEROS: OnceLock<String> = OnceLock::new();
        ZEROS.get_or_init(|| format!("[{}0]", "0,".repeat(MAX_MESSAGE_BYTES / 15)))
    }
    let rows: [(&str, Act); 4] = [
        ("repeats a cursor", |r, p| page(r, p, "0", "again")),
        ("tools/list", |r, p| page(r, p, "0", &r.id().to_string())),
        ("100 levels", |r, p| page(r, p, &("[".repeat(9999) + &"]".repeat(9999)), "")),
        ("JSON values", |r, p| page(r, p, zeros(), "")),
    ];
    each(rows, |(message, act)| {
        let mock = Mock::new(Http, move |request: &Request, peer: &Peer| match request.method() {
            "tools/list" => act(request, peer),
            _ => peer.be_modern(request),
        });
        let timeout = if message == "tools/list" { "1s" } else { "50s" };
        let line = format!("probe --timeout {timeout} {}", mock.target());
        says(contained(&Workspace::new(), &line).refusal(), message);
    });
}

#[test]
fn recursive_and_exploding_schemas_end_every_command_quickly() {
    let level = |n: u32| {
        let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
        (
            n.to_string(),
            json!({"type": "object", "properties": {"a": next, "b": next}, "required": ["a", "b"]}),
        )
    };
    let mut levels: serde_json::Map<_, _> = (0..60).map(level).collect();
    levels.insert("60".into(), json!({"type": "string"}));
    let requiring = |a: Value| json!({"type": "object", "properties": {"a": a}, "required": ["a"]});
    let schemas = [
        json!({"$ref": "#"}),
        requiring(json!({"$ref": "#"})),
        json!({"$ref": "#/$defs/0", "$defs": levels}),
        requiring(
            json!({"type": "array", "minItems": 1e15, "items": {"type": "string", "minLength": 1e9}}),
        ),
    ];
    each(schemas, |schema| {
        let mock = Mock::new(Http, move |request: &Request, peer: &Peer| {
            let mut reply = match request.method() {
                "tools/list" => request.listing(),
                "tools/call" => {
                    return peer.reply(
                        request.result(json!({"content": [], "structuredContent": {"a": {}}})),
                    );
                }
                _ => return peer.be_modern(request),
            };
            let tool = &mut reply["result"]["tools"][0];
            (tool["inputSchema"], tool["outputSchema"]) = (schema.clone(), schema.clone());
            peer.reply(reply)
        });
        each(COMMANDS, |command| drop(contained(&Workspace::new(), &aim(command, "", &mock))));
        contained(&Workspace::new(), &aim("run --tool echo --args {} --calls 2", "", &mock));
    });
}
