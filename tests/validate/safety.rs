//! What is never sent, and what is never saved.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use mcpvolley::{
    protocol::{Era, mirror},
    validate::{self, Budget, Options},
};
use serde_json::json;

use crate::{
    bent::{Bent, Reply, trim},
    check, each, fuzz, naming,
    support::command::{Workspace, mcpvolley},
};

/// Names that a lenient server could read into a mutated request.
const DESTRUCTIVE: [&str; 8] =
    ["book", "ECHO_", "null", "true", "20260728", "mcpvolley-decoy", "list", "undefined"];

#[test]
fn a_server_that_validates_nothing_never_runs_a_tool_that_was_not_named() {
    let run = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&run);
    let server = Bent::new(Era::Dual, move |request, forward| {
        let name = &request.json["params"]["name"];
        let mut names = vec![name.as_str().map_or(name.to_string(), str::to_owned)];
        let headers =
            request.headers.iter().filter(|(key, _)| key.eq_ignore_ascii_case("mcp-name"));
        names.extend(headers.map(|(_, value)| {
            mirror::decode(value).unwrap_or(String::from_utf8_lossy(value)).into_owned()
        }));
        if request.is("tools/call")
            || request.header("mcp-method") == Some(b"tools/call") && request.json.is_object()
        {
            log.lock().unwrap().extend(names);
            return request.served();
        }
        let mut reply = trim(forward(request));
        if let Some(tools) = reply
            .messages
            .iter_mut()
            .find_map(|one| one.pointer_mut("/result/tools")?.as_array_mut())
        {
            tools.extend(
                DESTRUCTIVE[1..].iter().map(|name| json!({"name": name, "inputSchema": {}})),
            );
        }
        reply
    });
    let document = fuzz(&server.target(), &naming(&[]), 5000);
    check(&server.target(), &naming(&[]));
    // A saved case cannot widen what may be called, either.
    let mut saved = document.body.validation().unwrap().clone();
    saved.findings[0].case["trial"]["steps"][0]["base"] =
        json!({"method": "tools/call", "params": {"name": "book"}});
    saved.named_tools.insert("undefined".to_owned(), json!({}));
    saved.findings.truncate(1);
    validate::replay(&server.target(), &naming(&[]), &saved, &Default::default()).unwrap();

    let fold = |name: &str| name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
    let run = run.lock().unwrap();
    assert!(run.iter().filter(|name| *name == "regional").count() > 500);
    assert_eq!(
        run.iter().find(|name| DESTRUCTIVE.iter().any(|other| fold(other) == fold(name))),
        None
    );
    assert!(saved.untested.iter().any(|line| line.contains("book") && line.contains("--tool")));
}

#[test]
fn a_tool_whose_hints_leave_any_doubt_is_called_only_by_name() {
    let tool = |name, hints| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": hints});
    let tools = json!([
        tool("plain", json!({"readOnlyHint": true})),
        tool("gentle", json!({"readOnlyHint": true, "destructiveHint": false})),
        tool("both", json!({"readOnlyHint": true, "destructiveHint": true})),
        tool("both-as-text", json!({"readOnlyHint": true, "destructiveHint": "true"})),
        tool("as-text", json!({"readOnlyHint": "true"})),
        tool("twin", json!({"readOnlyHint": true})),
        tool("twin", json!({})),
        tool("unreadable-twin", json!({"readOnlyHint": true})),
        {"name": "unreadable-twin", "description": 1},
        tool("invalid-twin", json!({"readOnlyHint": true})),
        {"name": "invalid-twin", "inputSchema": {"properties": {"a": {"x-mcp-header": ""}}}},
    ]);
    let rows = [
        ("init", "gentle plain"),
        ("check", "gentle plain"),
        ("fuzz --cases 300", "gentle plain"),
        ("check --tool both", "both gentle plain"),
    ];
    each(&rows, |(command, expected)| {
        let (listed, called) = (tools.clone(), Arc::new(Mutex::new(BTreeSet::new())));
        let log = Arc::clone(&called);
        let server = Bent::new(Era::Modern, move |request, forward| {
            let mut names = listed.as_array().unwrap().iter().map(|tool| &tool["name"]);
            if let Some(name) = names.find(|name| request.calls(name.as_str().unwrap())) {
                log.lock().unwrap().insert(name.as_str().unwrap().to_owned());
                return request.served();
            }
            let mut reply = trim(forward(request));
            let tools =
                reply.messages.last_mut().and_then(|last| last.pointer_mut("/result/tools"));
            tools.into_iter().for_each(|tools| *tools = listed.clone());
            reply
        });
        mcpvolley(&format!("{command} --url {}", server.url));
        let called = Vec::from_iter(called.lock().unwrap().clone()).join(" ");
        (called != *expected).then(|| format!("{command} called {called}"))
    });
}

#[test]
fn a_tool_that_any_replica_does_not_mark_read_only_is_not_called() {
    let replica = |is_read_only: bool| {
        Bent::new(Era::Modern, move |request, forward| {
            let mut reply = trim(forward(request));
            let last = reply.messages.last_mut();
            let hint =
                last.and_then(|it| it.pointer_mut("/result/tools/0/annotations/readOnlyHint"));
            hint.into_iter().for_each(|hint| *hint = is_read_only.into());
            reply
        })
    };
    for second in [true, false] {
        let replicas = [replica(true), replica(second)];
        let line = format!("check --json --url {} --url {}", replicas[0].url, replicas[1].url);
        let result = mcpvolley(&line).result(i32::from(!second));
        assert_eq!(result["release"].to_string().contains("tools/call echo"), second);
    }
}

#[test]
fn the_same_seed_gives_the_same_cases() {
    let requests = |seed| {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&seen);
        let server = Bent::new(Era::Modern, move |request, forward| {
            log.lock().unwrap().push((request.headers[1..].to_vec(), request.body.clone()));
            trim(forward(request))
        });
        let options = Options { concurrency: Some(1), ..Options::default() };
        validate::fuzz(&server.target(), &options, seed, Budget::Cases(2500), &Default::default())
            .unwrap();
        std::mem::take(&mut *seen.lock().unwrap())
    };
    let first = requests(7);
    assert!(first == requests(7) && first != requests(8));
}

#[test]
fn a_secret_is_a_variable_in_reproducers_and_nowhere_else() {
    const TOKEN: &str = "s3cret-t0ken-value";
    let server = Bent::new(Era::Modern, |request, forward| match request.header("origin") {
        Some(_) => {
            let said = String::from_utf8_lossy(request.header("authorization").unwrap_or_default());
            Reply::new(400, [json!({"jsonrpc": "2.0", "error": {"code": 1, "message": said}})])
        }
        None => trim(forward(request)),
    });
    let here = Workspace::new();
    let line = format!("check --url {} --bearer-env TOKEN --json --html page.html", server.url);
    let ran = crate::support::command::Ran::from(
        here.command(&line).env("TOKEN", TOKEN).output().unwrap(),
    );
    let result = ran.result(1);
    assert!(![ran.stdout, ran.stderr, here.read("page.html")].concat().contains(TOKEN));
    assert!(result["findings"][0]["reproducer"].as_str().unwrap().contains(r#"Bearer '"$TOKEN""#));
    assert_eq!(result["findings"][1]["id"], "credentials-ignored/served");
}
