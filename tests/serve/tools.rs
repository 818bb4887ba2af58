use std::{
    num::NonZeroUsize,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use mcpvolley::{
    protocol::Era,
    server::{self, Config},
};
use serde_json::{Value, json};

use crate::client::{Modern, start, text, tool, until};

#[tokio::test]
async fn plain_tools_give_their_results() {
    let server = start(Era::Modern);
    let client = Modern::new(&server, json!({}));
    for (name, arguments, expected) in [
        ("echo", json!({"message": "a \"b\"\n\u{1F3D0}", "extra": [1]}), "a \"b\"\n\u{1F3D0}"),
        ("add", json!({"a": -5, "b": 2.0}), "-3"),
        ("add", json!({"a": i64::MAX, "b": i64::MAX}), "18446744073709551614"),
        ("sleep", json!({"ms": 3}), "slept 3"),
        ("regional", json!({"region": "eu", "query": "q"}), "eu: q"),
        ("job", json!({"ms": 2}), "worked 2"),
    ] {
        let response = client.call(name, arguments).await;
        assert_eq!(text(&response), expected);
        assert_eq!(response["result"]["isError"], false);
        assert_eq!(response["result"]["resultType"], "complete");
        assert_eq!(
            response["result"]["_meta"]["io.modelcontextprotocol/serverInfo"]["name"],
            "mcpvolley"
        );
    }
}

#[tokio::test]
async fn failures_take_their_class_and_are_counted_by_it() {
    let server = start(Era::Dual);
    let client = Modern::new(&server, json!({}));
    for (name, arguments) in [
        ("fail", json!({})),
        ("echo", json!({})),
        ("add", json!({"a": 1.5, "b": 1})),
        ("sleep", json!({"ms": 60_001})),
        ("sleep", json!({"ms": -1})),
    ] {
        assert_eq!(client.call(name, arguments).await["result"]["isError"], true, "{name}");
    }
    assert_eq!(client.call("fail", json!({"kind": "rpc_error"})).await["error"]["code"], -32603);
    assert_eq!(client.call("nonesuch", json!({})).await["error"]["code"], -32602);
    client.call("echo", json!({"message": ""})).await;
    client.ask("tools/list", json!({})).await;
    assert_eq!(client.open("nonesuch", json!({})).await.status, 404);

    let counts = server.counts();
    assert_eq!((counts.ok, counts.tool_errors, counts.rpc_errors), (1, 5, 1));
    assert_eq!((counts.tool_requests, counts.requests, counts.refused), (7, 8, 2));
}

#[tokio::test]
async fn the_listing_is_paginated_and_structured_content_fits_its_schema() {
    let server = start(Era::Modern);
    let client = Modern::new(&server, json!({}));
    let first = &client.ask("tools/list", json!({})).await["result"];
    let last = &client.ask("tools/list", json!({"cursor": first["nextCursor"]})).await["result"];
    assert!(last.get("nextCursor").is_none());
    assert_eq!(
        client.ask("tools/list", json!({"cursor": "tools-1"})).await["error"]["code"],
        -32602
    );

    let tools: Vec<&Value> =
        [first, last].iter().flat_map(|page| page["tools"].as_array().unwrap()).collect();
    assert_eq!(tools.len(), 9);
    for tool in &tools {
        assert_eq!(tool["annotations"]["readOnlyHint"], tool["name"] != "book");
    }
    let schema = &tools.iter().find(|tool| tool["name"] == "count").unwrap()["outputSchema"];
    let response = client.call("count", json!({"text": "två ord"})).await;
    let structured = &response["result"]["structuredContent"];
    assert_eq!(*structured, json!({"words": 2, "characters": 7}));
    assert!(jsonschema::is_valid(schema, structured) && !jsonschema::is_valid(schema, &json!({})));
    assert_eq!(serde_json::from_str::<Value>(text(&response)).unwrap(), *structured);
}

#[tokio::test]
async fn progress_rises_and_precedes_the_result() {
    let server = start(Era::Modern);
    let mut params = tool("sleep", json!({"ms": 8}));
    params["_meta"] = json!({"progressToken": "p"});
    let mut stream = Modern::new(&server, json!({})).open("tools/call", params).await;
    for progress in 0..4 {
        assert_eq!(
            stream.message().await["params"],
            json!({"progressToken": "p", "progress": progress, "total": 4})
        );
    }
    assert_eq!(text(&stream.message().await), "slept 8");
    assert_eq!(stream.event().await, None);
}

#[tokio::test]
async fn hanging_up_cancels_a_call_whether_or_not_it_streams() {
    let server = start(Era::Modern);
    let client = Modern::new(&server, json!({}));
    let mut params = tool("sleep", json!({"ms": 60_000}));
    tokio::select! {
        _ = client.open("tools/call", params.clone()) => panic!("answered early"),
        () = until(&server, |counts| counts.tool_requests == 1) => {}
    }
    params["_meta"] = json!({"progressToken": 1});
    drop(client.open("tools/call", params).await);
    until(&server, |counts| counts.cancelled == 2).await;
    assert_eq!(server.counts().ok, 0);
}

#[tokio::test]
async fn workers_never_serve_faster_than_their_capacity() {
    let service_time = Duration::from_millis(20);
    let config = Config { service_time, workers: NonZeroUsize::new(2), ..Config::default() };
    let server = server::spawn_http(config).unwrap();
    let (client, begun) = (Modern::new(&server, json!({})), Instant::now());
    let timed = async |_| {
        client.call("echo", json!({"message": ""})).await;
        begun.elapsed()
    };
    let mut finishes = join_all((0..10).map(timed)).await;
    finishes.sort();
    for (index, finish) in (0..).zip(finishes) {
        assert!(finish >= service_time * (index / 2 + 1), "call {index} took {finish:?}");
    }
}
