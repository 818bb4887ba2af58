//! A plain HTTP client on hyper, which shares no code with the product's own.

use std::{net::SocketAddr, time::Duration};

use http::{HeaderMap, Request};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use mcpvolley::{
    protocol::Era,
    server::{self, Config, Counts, Handle},
};
use serde_json::{Value, json};
use tokio::{net::TcpStream, time::timeout};

pub const MODERN: &str = "2026-07-28";
pub const PATIENCE: Duration = Duration::from_secs(30);

pub fn start(era: Era) -> Handle {
    server::spawn_http(Config { era, ..Config::default() }).unwrap()
}

pub fn rpc(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub fn modern_rpc(
    id: impl Into<Value>,
    method: &str,
    mut params: Value,
    capabilities: &Value,
) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities.clone();
    rpc(id, method, params)
}

pub fn initialize(revision: &str, capabilities: Value) -> Value {
    let info = json!({"name": "test", "version": "1"});
    rpc(
        0,
        "initialize",
        json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": info}),
    )
}

pub fn tool(name: &str, arguments: Value) -> Value {
    json!({"name": name, "arguments": arguments})
}

pub fn accept(content: Value) -> Value {
    json!({"action": "accept", "content": content})
}

pub fn text(response: &Value) -> &str {
    response["result"]["content"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("no text in {response}"))
}

/// Waits for counts that move after the client has hung up.
pub async fn until(server: &Handle, condition: impl Fn(Counts) -> bool) {
    let wait = async {
        while !condition(server.counts()) {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    timeout(PATIENCE, wait).await.unwrap_or_else(|_| panic!("{:?}", server.counts()));
}

pub fn request(
    address: SocketAddr,
    method: &str,
    path: &str,
    headers: &[(&str, &str)],
    body: String,
) -> Request<String> {
    let standard =
        [("content-type", "application/json"), ("accept", "application/json, text/event-stream")];
    let start = Request::builder().method(method).uri(path).header("host", address.to_string());
    standard
        .iter()
        .chain(headers)
        .fold(start, |request, (name, value)| request.header(*name, *value))
        .body(body)
        .unwrap()
}

/// A request with the headers that mirror its body.
pub fn modern_request(address: SocketAddr, body: &Value) -> Request<String> {
    let params = &body["params"];
    let mut headers =
        vec![("mcp-protocol-version", MODERN), ("mcp-method", body["method"].as_str().unwrap())];
    headers.extend(
        ["name", "uri", "taskId"].iter().find_map(|key| Some(("mcp-name", params[key].as_str()?))),
    );
    headers
        .extend(params["arguments"]["region"].as_str().map(|region| ("mcp-param-region", region)));
    request(address, "POST", "/mcp", &headers, body.to_string())
}

/// Sends on a connection of its own, which closes when the response is dropped.
pub async fn send(address: SocketAddr, request: Request<String>) -> Response {
    let stream = TokioIo::new(TcpStream::connect(address).await.unwrap());
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await.unwrap();
    tokio::spawn(connection);
    timeout(PATIENCE, sender.send_request(request)).await.unwrap().unwrap().into()
}

pub struct Modern {
    address: SocketAddr,
    capabilities: Value,
}

impl Modern {
    pub fn new(server: &Handle, capabilities: Value) -> Self {
        Self { address: server.address(), capabilities }
    }

    pub async fn open(&self, method: &str, params: Value) -> Response {
        send(
            self.address,
            modern_request(self.address, &modern_rpc(7, method, params, &self.capabilities)),
        )
        .await
    }

    pub async fn ask(&self, method: &str, params: Value) -> Value {
        let response = self.open(method, params).await.json().await;
        assert_eq!(response["id"], 7);
        response
    }

    pub async fn call(&self, name: &str, arguments: Value) -> Value {
        self.ask("tools/call", tool(name, arguments)).await
    }
}

pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    body: Incoming,
    unread: String,
}

impl From<http::Response<Incoming>> for Response {
    fn from(response: http::Response<Incoming>) -> Self {
        let (head, body) = response.into_parts();
        Self { status: head.status.as_u16(), headers: head.headers, body, unread: String::new() }
    }
}

impl Response {
    pub async fn json(self) -> Value {
        assert_eq!(self.headers["content-type"], "application/json");
        serde_json::from_slice(&self.body.collect().await.unwrap().to_bytes()).unwrap()
    }

    /// The next event's name and data, or `None` at the end of the stream.
    pub async fn event(&mut self) -> Option<(String, String)> {
        assert_eq!(self.headers["content-type"], "text/event-stream");
        loop {
            let Some(end) = self.unread.find("\n\n") else {
                let frame = timeout(PATIENCE, self.body.frame()).await.unwrap()?;
                self.unread += str::from_utf8(frame.unwrap().data_ref().unwrap()).unwrap();
                continue;
            };
            let event: String = self.unread.drain(..end + 2).collect();
            if let Some((name, data)) =
                event.strip_prefix("event: ").and_then(|rest| rest.split_once("\ndata: "))
            {
                return Some((name.into(), data.trim_end().into()));
            }
        }
    }

    pub async fn message(&mut self) -> Value {
        let (name, data) = self.event().await.expect("another event");
        assert_eq!(name, "message");
        serde_json::from_str(&data).unwrap()
    }
}
