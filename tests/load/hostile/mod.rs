//! Broken and hostile servers, under a cap on memory and time.

mod bombs;
mod frames;
mod matrix;
mod ways;

use std::{
    io,
    sync::{Barrier, OnceLock},
};

use mcpvolley::wire::MAX_MESSAGE_BYTES;
use rustix::process::Resource;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use ways::{Broken, PING, Route, head, possible};

use crate::{
    fronts::{Front, connect},
    harness::*,
};

const MEMORY_CAP: u64 = 400 << 20;

/// Runs `line` with its memory capped, and checks that it ends by itself and does not crash.
fn contained(workspace: &Workspace, line: &str) -> Ran {
    // Each of its hundreds of cases may get a huge reply, or several rounds.
    let minutes = if name(line) == "check" { 4 } else { 1 };
    let ran = Running::limited(workspace, line, Resource::Data, MEMORY_CAP).wait_minutes(minutes);
    assert!(matches!(ran.code, Some(0..=3)) && !ran.stderr.contains("panicked"), "{ran:?}");
    ran
}

/// One call, with time enough for any outcome but a timeout.
fn one_call(outcome: &str) -> String {
    let timeout = if outcome == "timeout" { "300ms" } else { "50s" };
    format!("run --json --tool echo --calls 1 --timeout {timeout}")
}

#[test]
fn a_call_ends_in_its_class() {
    few_at_once(possible(), |(attack, route, outcome)| {
        let server = Broken::new(route, "tools/call", attack.1);
        let ran = contained(&server.workspace, &server.aim(&one_call(outcome), ""));
        let sent = figure(&ended(ran, json!({outcome: 1})), "/totals/requests") as usize;
        assert_eq!(server.mock.await_seen("tools/call", sent).len(), sent);
        assert!(sent == 1 || attack.0 == "endless rounds");
    });
}

#[test]
fn a_server_that_stops_reading_gets_timeouts() {
    let mock = Mock::modern(Http, |_: &Request, peer: &Peer| peer.close());
    let http2 = Front::http2(mock.socket_address());
    each([("", mock.socket_address()), ("--http2", http2.address)], |(flags, upstream)| {
        let deaf = Front::new(move |mut outer| async move {
            let mut inner = connect(upstream).await?;
            let ((from_outer, mut to_outer), (mut from_inner, mut to_inner)) =
                (outer.split(), inner.split());
            let mut heard = from_outer.take(1 << 16);
            let requests = tokio::io::copy(&mut heard, &mut to_inner);
            Ok(tokio::try_join!(requests, tokio::io::copy(&mut from_inner, &mut to_outer))
                .map(drop)?)
        });
        let call = r#"--tool echo --args '{"message": "{{string 16MiB}}"}' --calls 2"#;
        let line =
            format!("run --json {call} --timeout 2s {flags} --url http://{}/mcp", deaf.address);
        ended(contained(&Workspace::new(), &line), json!({"timeout": 2}));
    });
}

#[test]
fn no_command_leaves_a_process_that_ignores_eof_and_sigterm() {
    each(commands(Stdio), |command| {
        let (mock, workspace) =
            (Mock::modern(Stdio, |r: &Request, p: &Peer| p.reply(r.ok())), Workspace::new());
        let stubborn =
            format!("trap '' TERM; sleep 100 & echo $$ $! >> pids; {}; wait", mock.address);
        let address = shell_words::join(["sh", "-c", &stubborn]);
        let ran = contained(&workspace, &aim_at(command, "--timeout 2s", Stdio, &address));
        assert_ne!(ran.code, Some(2), "{ran:?}");
        for pid in workspace.read("pids").split_whitespace() {
            eventually(|| (!is_alive(pid.parse().unwrap())).then_some(()));
        }
    });
}

#[test]
#[ignore = "needs 2 GiB of memory"]
fn replies_in_flight_share_one_gibibyte() {
    const CALLS: usize = 96;
    for route in [Route::Plain, Route::Http2] {
        let all_sent = Barrier::new(CALLS);
        let server = Broken::new(route, "tools/call", move |_: &Request, peer: &Peer| {
            let _ = head(peer, "Content-Length: 30000000\r\n\r\n")
                .and_then(|()| (0..250).try_for_each(|_| peer.write([b' '; 1 << 16])));
            all_sent.wait();
            peer.close()
        });
        let flags = format!("--calls {CALLS} --concurrency {CALLS} --timeout 50s");
        let line = server.aim("run --json --tool echo", &flags);
        let result =
            Running::limited(&server.workspace, &line, Resource::Data, 2 << 30).wait().result(1);
        let refused = figure(&result, "/totals/dropped") as usize;
        assert_eq!(outcomes(&result), json!({"dropped": refused, "connection": CALLS - refused}));
        assert!(refused < CALLS / 2, "{refused}");
        warns(&result, "local_resources", "mcpvolley's limit of 1024 MiB");
    }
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
fn a_reply_of_many_values_is_never_held_as_a_tree() {
    let zeros = format!("[{}0]", "0,".repeat(4_200_000));
    let answers = [
        format!(r#""result":{{"content":[],"structuredContent":{{"a":{zeros}}}}}"#),
        format!(r#""result":{{"resultType":"input_required","inputRequests":{zeros}}}"#),
        format!(r#""error":{{"code":1,"message":"","data":{zeros}}}"#),
    ];
    let replay = COMMANDS.into_iter().find(|line| name(line) == "replay").unwrap();
    let commands = ["run s.toml --calls 1", "run --tool echo --calls 1", replay];
    each(pairs(&[0, 1, 2], &commands), |(answer, command)| {
        let is_sound = answer == 0 && command.contains("--tool");
        let answer = answers[answer].clone();
        let mock = Mock::new(Http, move |request: &Request, peer: &Peer| match request.method() {
            "tools/call" => {
                peer.reply(format!(r#"{{"jsonrpc":"2.0","id":{},{answer}}}"#, request.id()))
            }
            "tools/list" => {
                let mut listing = request.listing();
                listing["result"]["tools"][0]["outputSchema"] = json!({"type": "object"});
                peer.reply(listing)
            }
            _ => peer.be_modern(request),
        });
        let scenario = "[[call]]\ntool = 'echo'\nexpect = { output_schema = false, json.'/structuredContent' = 1 }";
        let workspace = Workspace::new().with_file("s.toml", scenario);
        let ran = contained(&workspace, &aim(command, "--timeout 50s", &mock));
        assert!(matches!(ran.code, Some(1 | 3)) || is_sound, "{ran:?}");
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
