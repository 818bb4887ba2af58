//! Each rule about answers, against a server that breaks that rule and no other.

use mcpvolley::protocol::{
    Era::{self, *},
    meta,
    rules::Rule,
};
use serde_json::{Value, json};

use crate::{
    bent::{Bent, Forward, Reply, Request, trim},
    check, each, fuzz, ids, naming,
};

type Edit = fn(&Request, &mut Value);
type Bug = fn(&Request, Forward) -> Reply;

fn set(message: &mut Value, pointer: &str, value: Value) {
    message.pointer_mut(pointer).into_iter().for_each(|member| *member = value.clone());
}

fn remove(message: &mut Value, pointer: &str, key: &str) {
    message.pointer_mut(pointer).and_then(Value::as_object_mut).map(|object| object.remove(key));
}

fn complaint(wanted: &str, found: Vec<String>) -> Option<String> {
    (found != [wanted]).then(|| format!("{wanted}: {found:?}"))
}

#[test]
fn a_wrong_member_of_an_answer_gives_one_finding() {
    let edits: &[(&str, Era, Edit)] = &[
        ("must result-type", Modern, |_, it| remove(it, "/result", "resultType")),
        ("must result-type", Modern, |request, it| {
            if request.is("tools/call") && it["result"]["resultType"] == "complete" {
                set(it, "/result/resultType", json!("banana"))
            }
        }),
        ("must cache-hints", Modern, |_, it| remove(it, "/result", "ttlMs")),
        ("should server-info", Modern, |_, it| remove(it, "/result", "_meta")),
        ("must result-shape/tools/call", Modern, |_, it| remove(it, "/result", "content")),
        ("must response-shape", Modern, |_, it| remove(it, "/error", "message")),
        ("must response-id/result", Modern, |request, it| {
            if request.json["id"] == "" {
                it["id"] = json!(-1)
            }
        }),
        ("must supported-versions/missing", Modern, |_, it| remove(it, "/error/data", "supported")),
        ("must supported-versions/offers-refused", Modern, |_, it| {
            set(
                it,
                "/error/data/supported",
                json!(["2026-07-28", it["error"]["data"]["requested"].clone()]),
            );
        }),
        ("must version-echoed", Legacy, |request, it| {
            if request.json["params"]["protocolVersion"] == "1900-01-01" {
                set(it, "/result/protocolVersion", json!("1900-01-01"));
            }
        }),
        ("must capability-required/refusal", Modern, |_, it| {
            let is_asked_twice =
                it["error"]["data"]["requiredCapabilities"]["extensions"].is_object();
            if is_asked_twice {
                remove(it, "/error", "data")
            }
        }),
        ("must output-schema/content", Modern, |_, it| {
            set(it, "/result/structuredContent/words", json!("two"))
        }),
        ("should pagination/repeats", Modern, |_, it| {
            set(it, "/result/resources/1/uri", json!("mcpvolley://clock"))
        }),
        ("must reserved-code", Modern, |request, it| {
            if request.json["params"]["uri"] == "mcpvolley-decoy://missing" {
                set(it, "/error/code", json!(-32002))
            }
        }),
        ("must subscription/acknowledgment", Modern, |_, it| remove(it, "/params", "_meta")),
        ("must tasks/state", Modern, |request, it| {
            if request.is("tasks/get") {
                remove(it, "/result", "result")
            }
        }),
        ("should extension-undeclared/apps", Modern, |_, it| {
            let count = it.pointer_mut("/result/tools/1").filter(|tool| tool["name"] == "count");
            count.into_iter().for_each(|tool| {
                tool["_meta"] = json!({"ui": {"resourceUri": "ui://mcpvolley/count"}})
            });
        }),
    ];
    each(edits, |&(wanted, era, edit)| {
        complaint(wanted, ids(&check(&Bent::editing(era, edit).target(), &naming(&[]))))
    });
}

#[test]
fn wrong_behaviour_gives_one_finding() {
    fn declaring(request: &Request, capabilities: Value) -> Request {
        request.with(|json| json["params"]["_meta"][meta::CLIENT_CAPABILITIES] = capabilities)
    }
    let bugs: &[(&str, Era, Bug)] = &[
        ("must valid-request/400:-32020", Modern, |request, forward| {
            match request.header("mcp-name") {
                Some(name) if name.starts_with(b"=?base64?") => request.refused(400, -32020),
                _ => forward(request),
            }
        }),
        ("must notification-answered", Modern, |request, forward| match forward(request) {
            Reply { status: 202, .. } => Reply::new(200, []),
            reply => reply,
        }),
        ("must capability-undeclared", Modern, |request, forward| match forward(request) {
            Reply { status: 400, .. } if request.calls("book") && request.faults().is_empty() => {
                forward(&declaring(request, json!({"elicitation": {}})))
            }
            reply => reply,
        }),
        ("must extension-undeclared/tasks", Modern, |request, forward| {
            match request.calls("job") {
                true if request.json["params"]["_meta"][meta::CLIENT_CAPABILITIES] == json!({}) => {
                    forward(&declaring(request, json!({"extensions": {meta::TASKS_EXTENSION: {}}})))
                }
                _ => forward(request),
            }
        }),
        ("must server-request", Modern, |request, forward| {
            let mut reply = forward(request);
            if request.calls("add") && reply.status == 200 {
                reply
                    .messages
                    .insert(0, json!({"jsonrpc": "2.0", "id": 1, "method": "roots/list"}));
            }
            reply
        }),
        ("must progress/events", Modern, |request, forward| {
            let mut reply = forward(request);
            reply
                .messages
                .iter_mut()
                .for_each(|message| set(message, "/params/progress", json!(1)));
            reply
        }),
        ("must resource-missing/empty", Modern, |request, forward| {
            if request.json["params"]["uri"] != "mcpvolley-decoy://missing" {
                return forward(request);
            }
            let result = json!({"resultType": "complete", "contents": [], "ttlMs": 0, "cacheScope": "public", "_meta": {meta::SERVER_INFO: {}}});
            Reply::new(200, [json!({"jsonrpc": "2.0", "id": request.json["id"], "result": result})])
        }),
        ("should failure-hidden/tool", Modern, |request, forward| match request.faults() {
            faults if faults == Rule::ToolUnknown.into() && request.calls("mcpvolley-decoy") => {
                request.served()
            }
            _ => forward(request),
        }),
        ("should state-tampered", Modern, |request, forward| {
            match request.json["params"]["requestState"].as_str() {
                Some("garbage") => request.served(),
                _ => forward(request),
            }
        }),
        ("should state-swapped", Modern, |request, forward| {
            // The state is verified, and its call is not: the arguments are taken from the state.
            let city = json!({"city": "mcpvolley-decoy"});
            let reply = forward(request);
            let is_refused = reply.status == 200
                && reply.messages.iter().any(|one| one["error"]["code"] == -32602);
            if is_refused && request.calls("book") && request.faults().is_empty() {
                forward(&request.with(|json| json["params"]["arguments"] = city))
            } else {
                reply
            }
        }),
        ("should input-not-asked-again", Modern, |request, forward| {
            let params = &request.json["params"];
            if params["requestState"].is_string()
                && params.get("inputResponses").is_none()
                && request.faults().is_empty()
            {
                request.refused(200, -32602)
            } else {
                forward(request)
            }
        }),
        ("note handshake-skipped/served", Legacy, |request, forward| match request.faults() {
            faults if faults == Rule::Uninitialized.into() && request.is("tools/call") => {
                request.served()
            }
            _ => forward(request),
        }),
        ("should session-minted/modern", Modern, |request, forward| Reply {
            headers: "Mcp-Session-Id: 1\r\n".into(),
            ..forward(request)
        }),
    ];
    each(bugs, |&(wanted, era, bug)| {
        complaint(wanted, ids(&check(&Bent::new(era, bug).target(), &naming(&["book"]))))
    });
}

#[test]
fn only_a_named_tool_is_sent_arguments_from_its_schema() {
    let server =
        Bent::new(Modern, |request, forward| match request.json["params"]["arguments"]["message"]
            .get("mcpvolley")
        {
            Some(_) => request.served(),
            None => trim(forward(request)),
        });
    assert_eq!(
        ids(&fuzz(&server.target(), &naming(&["echo"]), 1200)),
        ["should arguments-unchecked"]
    );
    assert!(ids(&fuzz(&server.target(), &naming(&[]), 1200)).is_empty());
}

#[test]
fn a_narrow_token_and_a_description_that_changes_are_no_violation() {
    let scoped = Bent::new(Modern, |request, forward| match request.is("prompts/list") {
        true => Reply {
            headers: "WWW-Authenticate: Bearer error=\"insufficient_scope\"\r\n".into(),
            ..Reply::new(403, [])
        },
        false => trim(forward(request)),
    });
    let changing = Bent::editing(Modern, |_, it| {
        set(it, "/result/tools/0/description", json!(format!("{:?}", std::time::Instant::now())))
    });
    for server in [scoped, changing] {
        assert_eq!(ids(&check(&server.target(), &naming(&[]))), [""; 0]);
    }
}
