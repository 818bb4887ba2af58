use std::net::SocketAddr;

use mcpvolley::{protocol::Era, server::Handle};
use serde_json::{Value, json};

use crate::client::{
    Modern, Response, accept, initialize, request, rpc, send, start, text, tool, until,
};

struct Session {
    address: SocketAddr,
    id: String,
    revision: String,
}

async fn post(address: SocketAddr, path: &str, body: Value) -> Response {
    send(address, request(address, "POST", path, &[], body.to_string())).await
}

impl Session {
    async fn open(server: &Handle, revision: &str, capabilities: Value) -> Self {
        let response = post(server.address(), "/mcp", initialize(revision, capabilities)).await;
        let id = response.headers["mcp-session-id"].to_str().unwrap().to_owned();
        let revision =
            response.json().await["result"]["protocolVersion"].as_str().unwrap().to_owned();
        let session = Self { address: server.address(), id, revision };
        let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        assert_eq!(session.post(initialized).await.status, 202);
        session
    }

    async fn send(&self, method: &str, body: String) -> Response {
        let headers = [("mcp-session-id", &*self.id), ("mcp-protocol-version", &*self.revision)];
        send(self.address, request(self.address, method, "/mcp", &headers, body)).await
    }

    async fn post(&self, body: Value) -> Response {
        self.send("POST", body.to_string()).await
    }

    async fn ask(&self, method: &str, params: Value) -> Value {
        self.post(rpc(1, method, params)).await.json().await
    }
}

#[tokio::test]
async fn each_revision_is_spoken_as_it_was_written() {
    for era in [Era::Legacy, Era::Dual] {
        let server = start(era);
        for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
            let session = Session::open(&server, revision, json!({})).await;
            assert_eq!(session.revision, revision);
            assert_eq!(session.ask("ping", json!({})).await["result"], json!({}));
            let counted =
                &session.ask("tools/call", tool("count", json!({"text": "a"}))).await["result"];
            assert!(counted.get("resultType").is_none());
            assert_eq!(counted.get("structuredContent").is_some(), revision >= "2025-06-18");
            let listed = &session.ask("tools/list", json!({})).await["result"];
            assert!(listed.get("ttlMs").is_none());
            assert_eq!(listed["tools"][0].get("annotations").is_some(), revision >= "2025-03-26");
            assert_eq!(
                session.ask("resources/read", json!({"uri": "x:none"})).await["error"]["code"],
                -32002
            );
        }
        for unknown in ["1900-01-01", "2026-07-28"] {
            assert_eq!(Session::open(&server, unknown, json!({})).await.revision, "2025-11-25");
        }
    }
}

#[tokio::test]
async fn a_server_of_one_era_refuses_the_other() {
    let modern = start(Era::Modern);
    let refusal = post(modern.address(), "/mcp", initialize("2025-11-25", json!({}))).await;
    assert!(!refusal.headers.contains_key("mcp-session-id"));
    assert!(refusal.json().await["error"].to_string().contains("2026-07-28"));
    for (method, path, status) in
        [("GET", "/mcp", 405), ("DELETE", "/mcp", 405), ("GET", "/sse", 404)]
    {
        let response =
            send(modern.address(), request(modern.address(), method, path, &[], String::new()))
                .await;
        assert_eq!(response.status, status);
    }

    let legacy = start(Era::Legacy);
    let refusal = Modern::new(&legacy, json!({})).open("server/discover", json!({})).await;
    assert_eq!(refusal.status, 400);
    let code = refusal.json().await["error"]["code"].as_i64().unwrap();
    assert!(!(-32022..=-32020).contains(&code), "{code} would pass for a modern server's");
}

#[tokio::test]
async fn a_session_is_required_and_delete_ends_it_with_its_streams() {
    let server = start(Era::Dual);
    assert_eq!(post(server.address(), "/mcp", rpc(1, "tools/list", json!({}))).await.status, 400);
    let session = Session::open(&server, "2025-11-25", json!({"elicitation": {}})).await;
    let mut standalone = session.send("GET", String::new()).await;
    let mut call = session.post(rpc(1, "tools/call", tool("book", json!({"city": "Oslo"})))).await;
    call.message().await;

    assert_eq!(session.send("DELETE", String::new()).await.status, 200);
    assert_eq!((standalone.event().await, call.event().await), (None, None));
    assert_eq!(session.post(rpc(2, "ping", json!({}))).await.status, 404);
    assert_eq!(session.send("DELETE", String::new()).await.status, 404);
}

#[tokio::test]
async fn book_elicits_on_the_calls_own_stream() {
    let server = start(Era::Legacy);
    let session = Session::open(&server, "2025-06-18", json!({"elicitation": {}})).await;
    let mut call =
        session.post(rpc("b", "tools/call", tool("book", json!({"city": "Oslo"})))).await;
    for content in [json!({"name": "Ada"}), json!({"confirm": true})] {
        let question = call.message().await;
        assert_eq!(question["method"], "elicitation/create");
        let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": accept(content)});
        assert_eq!(session.post(answer).await.status, 202);
    }
    assert_eq!(text(&call.message().await), "booked Oslo for Ada");
    assert_eq!(call.event().await, None);
}

#[tokio::test]
async fn book_fails_without_asking_a_client_that_cannot_answer() {
    let server = start(Era::Legacy);
    for (revision, capabilities) in
        [("2025-11-25", json!({})), ("2025-03-26", json!({"elicitation": {}}))]
    {
        let session = Session::open(&server, revision, capabilities).await;
        let response = session.ask("tools/call", tool("book", json!({"city": "Oslo"}))).await;
        assert_eq!(response["result"]["isError"], true);
    }
}

#[tokio::test]
async fn a_cancelled_call_gets_no_response() {
    let server = start(Era::Legacy);
    let session = Session::open(&server, "2025-11-25", json!({})).await;
    let cancel = async {
        until(&server, |counts| counts.tool_requests == 1).await;
        session.post(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 5}})).await
    };
    let (mut call, _) = tokio::join!(
        session.post(rpc(5, "tools/call", tool("sleep", json!({"ms": 60_000})))),
        cancel
    );
    assert_eq!(call.event().await, None);
    assert_eq!(server.counts().cancelled, 1);
}

#[tokio::test]
async fn batches_are_served_in_2025_03_26_alone() {
    let server = start(Era::Dual);
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/roots/list_changed"});
    let sleep = rpc(2, "tools/call", tool("sleep", json!({"ms": 1})));
    let batch =
        json!([rpc(1, "ping", json!({})), notification, sleep, rpc(3, "nonesuch", json!({}))]);

    let session = Session::open(&server, "2025-03-26", json!({})).await;
    let responses = session.post(batch.clone()).await.json().await;
    let responses = responses.as_array().unwrap();
    let by_id = |id| responses.iter().find(|response| response["id"] == id).unwrap();
    assert_eq!(responses.len(), 3);
    assert_eq!((&by_id(1)["result"], text(by_id(2))), (&json!({}), "slept 1"));
    assert_eq!(by_id(3)["error"]["code"], -32601);
    assert_eq!(session.post(json!([notification])).await.status, 202);

    let later = Session::open(&server, "2025-06-18", json!({})).await;
    assert_eq!(later.post(batch).await.json().await["error"]["code"], -32600);
}

#[tokio::test]
async fn a_subscribed_resource_is_reported_on_the_get_stream() {
    let server = start(Era::Legacy);
    let session = Session::open(&server, "2025-11-25", json!({})).await;
    let mut standalone = session.send("GET", String::new()).await;
    let clock = json!({"uri": "mcpvolley://clock"});
    assert_eq!(session.ask("resources/subscribe", clock.clone()).await["result"], json!({}));
    assert_eq!(standalone.message().await["params"], clock);
    assert_eq!(session.ask("resources/unsubscribe", clock).await["result"], json!({}));
}

#[tokio::test]
async fn http_with_sse_answers_on_the_stream_for_as_long_as_it_is_open() {
    let server = start(Era::Dual);
    let address = server.address();
    let mut stream = send(address, request(address, "GET", "/sse", &[], String::new())).await;
    let (event, endpoint) = stream.event().await.unwrap();
    assert_eq!(event, "endpoint");

    assert_eq!(
        post(address, &endpoint, initialize("2024-11-05", json!({"sampling": {}}))).await.status,
        202
    );
    assert_eq!(stream.message().await["result"]["protocolVersion"], "2024-11-05");
    post(address, &endpoint, rpc(1, "tools/call", tool("consult", json!({"question": "?"})))).await;
    let sample =
        json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "!"}});
    post(
        address,
        &endpoint,
        json!({"jsonrpc": "2.0", "id": stream.message().await["id"], "result": sample}),
    )
    .await;
    assert_eq!(text(&stream.message().await), "sampled: !");

    post(address, &endpoint, rpc(2, "tools/call", tool("sleep", json!({"ms": 60_000})))).await;
    drop(stream);
    until(&server, |counts| counts.cancelled == 1).await;
    assert_eq!(post(address, &endpoint, rpc(3, "ping", json!({}))).await.status, 404);
}
