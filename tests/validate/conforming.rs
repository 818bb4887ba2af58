//! Servers that break no MUST, in ways that a careless judge would hold against them. Each gets
//! exactly the weaker findings that are listed, and its faulty counterpart is still found.

use std::{collections::HashSet, sync::Mutex};

use mcpvolley::{
    protocol::{
        Era::{self, *},
        Revision::{self, *},
        meta,
        rules::Rule,
    },
    result::{Document, Status},
    scenario::Target,
    validate::Options,
};
use serde_json::{Value, json};

use crate::{
    bent::{Bent, Forward, Reply, Request, trim},
    check, each, findings, ids, naming,
    support::{
        command::BINARY,
        mock::{Mock, Peer, Request as Message, Transport, chunk},
    },
};

type Behaviour = fn(&Request, Forward) -> Reply;

/// What a server does, the revision in which it is checked, and the findings that it deserves.
struct Row(&'static str, Era, Revision, &'static [&'static str], Behaviour);

fn expect(rows: &[Row], options: &Options) {
    each(rows, |&Row(name, era, revision, wanted, behaviour)| {
        let server = Bent::new(era, behaviour);
        let document = check(&Target { protocol: Some(revision), ..server.target() }, options);
        complaint(name, wanted, &document)
    });
}

fn complaint(name: &str, wanted: &[&str], document: &Document) -> Option<String> {
    let (found, status) = (ids(document), document.status);
    let fails = wanted.iter().any(|id| id.starts_with("must"));
    let is_right = found == wanted && status == if fails { Status::Failed } else { Status::Passed };
    (!is_right).then(|| format!("{name}: {status:?}, {found:?}"))
}

/// Refuses the requests that `is_meant` picks, and serves the rest as the reference server does.
fn refusing(is_meant: bool, status: u16, code: i64, request: &Request, forward: Forward) -> Reply {
    if is_meant { request.refused(status, code) } else { forward(request) }
}

fn is_valid(request: &Request, method: &str) -> bool {
    request.is(method) && request.faults().is_empty() && request.json.get("id").is_some()
}

fn declared(request: &Request) -> &Value {
    &request.json["params"]["_meta"][meta::CLIENT_CAPABILITIES]
}

fn requiring(request: &Request, capabilities: Value) -> Reply {
    let mut reply = request.refused(400, -32021);
    reply.messages[0]["error"]["data"] = json!({"requiredCapabilities": capabilities});
    reply
}

#[test]
fn an_error_for_a_valid_request_is_a_must_only_where_a_clause_demands_a_result() {
    let unknown_prompt: Behaviour = |it, forward| {
        let is_unknown = it.is("prompts/get") && it.json["params"]["name"] == "mcpvolley-decoy";
        refusing(is_unknown, 200, -32601, it, forward)
    };
    let no_prompts: Behaviour =
        |it, forward| refusing(is_valid(it, "prompts/list"), 200, -32601, it, forward);
    let rows = [
        Row(
            "unknown prompt",
            Modern,
            V2026_07_28,
            &["should valid-request/200:-32601"],
            unknown_prompt,
        ),
        Row(
            "legacy unknown prompt",
            Legacy,
            V2025_11_25,
            &["should valid-request/200:-32601"],
            unknown_prompt,
        ),
        Row("no list", Modern, V2026_07_28, &["must valid-request/200:-32601"], no_prompts),
        Row(
            "no legacy list",
            Legacy,
            V2025_11_25,
            &["should valid-request/200:-32601"],
            no_prompts,
        ),
        Row("no ping", Legacy, V2025_06_18, &["must valid-request/200:-32601"], |it, forward| {
            refusing(is_valid(it, "ping"), 200, -32601, it, forward)
        }),
        Row(
            "no tasks/get",
            Modern,
            V2026_07_28,
            &["must valid-request/404:-32601"],
            |it, forward| refusing(it.is("tasks/get"), 404, -32601, it, forward),
        ),
        Row(
            "own reason",
            Modern,
            V2026_07_28,
            &["should valid-request/200:1001"],
            |it, forward| refusing(is_valid(it, "prompts/list"), 200, 1001, it, forward),
        ),
        Row(
            "expired cursor",
            Modern,
            V2026_07_28,
            &["should valid-request/200:-32602"],
            |it, forward| {
                let is_later =
                    is_valid(it, "resources/list") && it.json["params"]["cursor"].is_string();
                refusing(is_later, 200, -32602, it, forward)
            },
        ),
        Row(
            "no room to listen",
            Modern,
            V2026_07_28,
            &["should valid-request/200:-32603"],
            |it, forward| refusing(it.is("subscriptions/listen"), 200, -32603, it, forward),
        ),
    ];
    expect(&rows, &naming(&[]));
}

#[test]
fn any_request_may_need_a_capability() {
    let rows = [
        Row("list", Modern, V2026_07_28, &[], |it, forward| {
            match is_valid(it, "prompts/list") || it.is("subscriptions/listen") {
                true => requiring(it, json!({"roots": {}})),
                false => forward(it),
            }
        }),
        Row("checked first", Modern, V2026_07_28, &[], |it, forward| {
            match it.faults() == Rule::MethodUnknown.into() {
                true => requiring(it, json!({"roots": {}})),
                false => trim(forward(it)),
            }
        }),
        Row(
            "nothing is missing",
            Modern,
            V2026_07_28,
            &["must valid-request/400:-32021"],
            |it, forward| {
                if is_valid(it, "prompts/list") { requiring(it, json!({})) } else { forward(it) }
            },
        ),
        Row("result of an extension", Modern, V2026_07_28, &[], |it, forward| {
            if !it.calls("regional") || !it.faults().is_empty() || it.json.get("id").is_none() {
                return trim(forward(it));
            }
            if !declared(it)["extensions"]["com.example/later"].is_object() {
                return requiring(it, json!({"extensions": {"com.example/later": {}}}));
            }
            let mut reply = it.served();
            reply.messages[0]["result"]["resultType"] = "later".into();
            reply
        }),
    ];
    expect(&rows, &naming(&[]));
}

#[test]
fn validation_may_be_stricter_than_ours_or_in_another_order() {
    let rows = [
        Row(
            "unknown mirror",
            Modern,
            V2026_07_28,
            &["should valid-request/400:-32020"],
            |it, forward| {
                let is_unknown = it.header("mcp-param-mcpvolley-decoy").is_some();
                trim(refusing(is_unknown, 400, -32020, it, forward))
            },
        ),
        Row(
            "support first",
            Dual,
            V2026_07_28,
            &["should refusal-32020/400:-32022"],
            |it, forward| {
                let differs = it.faults() == Rule::VersionMismatch.into();
                trim(refusing(differs, 400, -32022, it, forward))
            },
        ),
        Row(
            "headers first",
            Modern,
            V2026_07_28,
            &["should refusal-32602/400:-32020"],
            |it, forward| {
                let absent = [Rule::MetaMissing, Rule::MetaVersionMissing].map(Into::into);
                trim(refusing(absent.contains(&it.faults()), 400, -32020, it, forward))
            },
        ),
        Row("malformed is unsupported", Modern, V2026_07_28, &[], |it, forward| {
            let is_malformed = it.faults() == Rule::VersionHeaderMalformed.into();
            trim(refusing(is_malformed, 400, -32022, it, forward))
        }),
        Row("empty is absent", Dual, V2026_07_28, &[], |it, forward| {
            let is_empty = it.header("mcp-protocol-version") == Some(b"");
            trim(refusing(is_empty, 400, -32600, it, forward))
        }),
        Row(
            "reserved keys",
            Legacy,
            V2025_11_25,
            &["should valid-request/200:-32602"],
            |it, forward| trim(refusing(!declared(it).is_null(), 200, -32602, it, forward)),
        ),
        Row(
            "a method of its own",
            Modern,
            V2026_07_28,
            &["should refusal-32601/200:-32602"],
            |it, forward| trim(refusing(it.is("rpc.discover"), 200, -32602, it, forward)),
        ),
        Row(
            "wrong code",
            Modern,
            V2026_07_28,
            &["must refusal-32601/200:-32602"],
            |it, forward| {
                trim(refusing(it.faults() == Rule::MethodUnknown.into(), 200, -32602, it, forward))
            },
        ),
    ];
    expect(&rows, &naming(&[]));
}

#[test]
fn a_legacy_server_may_refuse_an_id_that_its_session_has_used() {
    let used = Mutex::new(HashSet::new());
    let server = Bent::new(Legacy, move |request, forward| {
        let id = &request.json["id"];
        let session = request.header("mcp-session-id").map(<[u8]>::to_vec);
        // The handshake, which has no session yet, has the id 0.
        let is_used = session.is_some()
            && (*id == 0 || *id == "" && !used.lock().unwrap().insert(session))
            && request.faults().is_empty();
        trim(refusing(is_used, 200, -32600, request, forward))
    });
    assert_eq!(complaint("ids", &[], &check(&server.target(), &naming(&[]))), None);
}

#[test]
fn a_clause_binds_only_the_revisions_that_have_it() {
    let origin_as_error: Behaviour =
        |it, forward| trim(refusing(it.header("origin").is_some(), 200, -32600, it, forward));
    let no_content: Behaviour = |it, forward| match trim(forward(it)) {
        Reply { status: 202, .. } => Reply::new(200, []),
        reply => reply,
    };
    let scopes: Behaviour = |it, forward| {
        let mut reply = forward(it);
        if is_valid(it, "resources/list") && reply.status == 200 {
            let is_first = it.json["params"]["cursor"].is_null();
            let result = reply.messages[0].get_mut("result").filter(|_| !is_first);
            result.into_iter().for_each(|result| result["cacheScope"] = "public".into());
        }
        reply
    };
    let rows = [
        Row("old origin", Legacy, V2025_06_18, &["should origin/200:-32600"], origin_as_error),
        Row("new origin", Legacy, V2025_11_25, &["must origin/200:-32600"], origin_as_error),
        Row(
            "no such transport",
            Legacy,
            V2024_11_05,
            &["should notification-answered"],
            no_content,
        ),
        Row("202", Legacy, V2025_03_26, &["must notification-answered"], no_content),
        Row("legacy scopes", Legacy, V2025_11_25, &[], scopes),
        Row("scopes", Modern, V2026_07_28, &["must cache-hints/pages"], scopes),
        Row(
            "legacy on another path",
            Modern,
            V2026_07_28,
            &["should supported-versions/offers-refused"],
            |it, forward| {
                let mut reply = trim(forward(it));
                let last = reply.messages.last_mut();
                let supported = last.and_then(|last| last.pointer_mut("/error/data/supported"));
                supported.into_iter().for_each(|all| *all = json!(["2026-07-28", "2024-11-05"]));
                reply
            },
        ),
    ];
    expect(&rows, &naming(&[]));
}

#[test]
fn an_intermediary_owes_no_json_rpc() {
    let own_json: Behaviour = |it, forward| match it.header("origin") {
        Some(_) => Reply::new(403, [json!({"id": "req-1", "error": "Forbidden"})]),
        None => trim(forward(it)),
    };
    let own_code: Behaviour = |it, forward| {
        trim(refusing(it.faults() == Rule::MethodHeaderMissing.into(), 400, -32600, it, forward))
    };
    let bad_gateway: Behaviour = |it, forward| match it.faults() == Rule::NameHeaderMalformed.into()
    {
        true => Reply::new(502, []),
        false => trim(forward(it)),
    };
    let direct = [
        Row("own JSON", Modern, V2026_07_28, &[], own_json),
        Row("own code, direct", Modern, V2026_07_28, &["must refusal-32020/400:-32600"], own_code),
    ];
    expect(&direct, &naming(&[]));
    let proxied = [
        Row("own code", Modern, V2026_07_28, &["should refusal-32020/400:-32600"], own_code),
        Row("bad gateway", Modern, V2026_07_28, &["should refusal-32020/502:plain"], bad_gateway),
    ];
    expect(&proxied, &Options { behind_proxy: true, ..naming(&[]) });
}

#[test]
fn a_legacy_server_is_judged_as_one_however_it_answers_the_probe() {
    let rows = [
        Row("404", Legacy, V2025_11_25, &[], |it, forward| {
            trim(refusing(it.is("server/discover"), 404, -32601, it, forward))
        }),
        Row("500", Legacy, V2025_11_25, &[], |it, forward| match it.header("mcp-method") {
            Some(b"server/discover") => Reply::new(500, [json!({"message": "Missing handler"})]),
            _ => trim(forward(it)),
        }),
        Row("a gateway that lists methods", Legacy, V2025_11_25, &[], |it, forward| {
            if it.is("server/discover") { Reply::new(403, []) } else { trim(forward(it)) }
        }),
    ];
    expect(&rows, &naming(&[]));
}

#[test]
fn an_event_that_is_no_message_is_no_finding() {
    let rows: [(&str, &[&str]); 2] =
        [("event: ping\ndata: 1\n\n", &[]), ("data: 1\n\n", &["should stdout-noise"])];
    each(&rows, |&(event, wanted)| {
        let server = Mock::over_sse("/post", move |message: &Message, peer: &Peer| {
            peer.write(chunk(event))?;
            match message.method() {
                "ping" => peer.reply(message.result(json!({}))),
                _ => peer.be_legacy(message),
            }
        });
        let target =
            Target { protocol: Some(V2024_11_05), ..Target::url(&server.address).unwrap() };
        let mut found = ids(&crate::fuzz(&target, &naming(&[]), 3));
        found.retain(|id| id.contains("noise") || id.starts_with("must"));
        (found != wanted).then(|| format!("{event:?}: {found:?}"))
    });
}

#[test]
fn a_stream_may_end_early_where_the_revision_allows_it() {
    let rows: [(Revision, &str, &[&str]); 4] = [
        (V2025_11_25, "id: 1\ndata:\n\nevent: ping\ndata: 1\n\n", &[]),
        (V2025_11_25, "event: ping\ndata: 1\n\n", &["should valid-request/200:plain"]),
        (V2025_06_18, "id: 1\ndata:\n\n", &["should valid-request/200:plain"]),
        (V2026_07_28, "id: 1\ndata:\n\n", &["must valid-request/200:plain"]),
    ];
    each(&rows, |&(revision, events, wanted)| {
        let server = Mock::new(Transport::Http, move |message: &Message, peer: &Peer| {
            let is_cut = message.method() == "tools/list" && *message.id() == "";
            match message.method() {
                _ if is_cut => peer.respond(200, "Content-Type: text/event-stream\r\n", events),
                "ping" => peer.reply(message.result(json!({}))),
                _ if revision.is_modern() => peer.be_modern(message),
                _ => peer.be_legacy(message),
            }
        });
        let target = Target { protocol: Some(revision), ..Target::url(&server.address).unwrap() };
        let document = check(&target, &naming(&[]));
        let mut found = ids(&document);
        found.retain(|id| id.ends_with("valid-request/200:plain"));
        let was_sent = server.seen("tools/list").iter().any(|one| *one.id() == "");
        (!was_sent || found != wanted).then(|| format!("{revision}, {events:?}: {found:?}"))
    });
}

#[test]
fn only_http_demands_one_code_for_an_unknown_method() {
    let script = r#""$0" serve --stdio --era modern | while IFS= read -r line; do
        case $line in *-32601*) line="${line%%-32601*}-32600${line#*-32601}";; esac
        printf '%s\n' "$line"; done"#;
    let document = check(&Target::command(["sh", "-c", script, BINARY]).unwrap(), &naming(&[]));
    assert_eq!(complaint("stdio", &["should refusal-32601/-32600"], &document), None);
}

#[test]
fn a_finding_links_to_its_clause_in_the_revision_that_was_spoken() {
    let careless: Behaviour = |it, forward| {
        let mut trusting = it.clone();
        trusting.headers.retain(|(name, _)| name != "Origin");
        let is_lost =
            is_valid(it, "ping") || is_valid(it, "prompts/list") && !declared(it).is_null();
        match refusing(is_lost, 200, -32603, &trusting, forward) {
            Reply { status: 202, .. } => Reply::new(200, []),
            reply => reply,
        }
    };
    let rows = [
        (
            V2026_07_28,
            [
                "basic/transports/streamable-http#sending-messages",
                "basic/transports/streamable-http#security--endpoint",
                "server/prompts#capabilities",
            ],
        ),
        (
            V2025_03_26,
            [
                "basic/transports#sending-messages-to-the-server",
                "basic/transports#security-warning",
                "basic/utilities/ping#behavior-requirements",
            ],
        ),
    ];
    each(&rows, |&(revision, sections)| {
        let server = Bent::new(revision.era(), careless);
        let document = check(&Target { protocol: Some(revision), ..server.target() }, &naming(&[]));
        let links: Vec<_> = findings(&document).iter().map(|one| &*one.specification).collect();
        let wanted = sections.map(|section| {
            format!("https://modelcontextprotocol.io/specification/{revision}/{section}")
        });
        (links != wanted).then(|| format!("{revision}: {links:?}"))
    });
}
