use futures_util::future::join_all;
use hyper_util::rt::{TokioExecutor, TokioIo};
use mcpvolley::{
    protocol::Era,
    server::{self, Config},
};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::client::{
    Modern, PATIENCE, Response, modern_request, modern_rpc, request, send, start, text, tool,
};

fn echo(id: u32, message: &str) -> Value {
    modern_rpc(id, "tools/call", tool("echo", json!({"message": message})), &json!({}))
}

#[tokio::test]
async fn cleartext_http2_carries_many_calls_on_one_connection() {
    let server = start(Era::Dual);
    let stream = TokioIo::new(TcpStream::connect(server.address()).await.unwrap());
    let (sender, connection) =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), stream).await.unwrap();
    tokio::spawn(connection);
    let call = async |id: u32| {
        let mut request = modern_request(server.address(), &echo(id, &id.to_string()));
        *request.uri_mut() = server.url().parse().unwrap();
        let response =
            Response::from(sender.clone().send_request(request).await.unwrap()).json().await;
        assert_eq!((&response["id"], text(&response)), (&json!(id), &*id.to_string()));
    };
    join_all((0..300).map(call)).await;
    assert_eq!((server.counts().connections, server.counts().ok), (1, 300));
}

#[tokio::test]
async fn the_gate_covers_every_path() {
    let server = start(Era::Dual);
    let address = server.address();
    for (method, path) in
        [("POST", "/mcp"), ("GET", "/mcp"), ("GET", "/sse"), ("POST", "/messages?session=a")]
    {
        let foreign =
            request(address, method, path, &[("origin", "http://evil.example")], String::new());
        assert_eq!(send(address, foreign).await.status, 403, "{method} {path}");
    }
    assert_eq!(send(address, request(address, "POST", "/", &[], String::new())).await.status, 404);
    let put = send(address, request(address, "PUT", "/mcp", &[], String::new())).await;
    assert_eq!(put.status, 405);
    assert_eq!(put.headers["allow"], "GET, POST, DELETE");

    let mut mismatched = modern_request(address, &echo(1, ""));
    mismatched.headers_mut().insert("mcp-name", "add".parse().unwrap());
    assert_eq!(send(address, mismatched).await.json().await["error"]["code"], -32020);
    assert_eq!(server.counts().requests, 0);
}

#[tokio::test]
async fn a_large_body_is_served_and_a_larger_one_refused_before_it_is_sent() {
    let server = start(Era::Modern);
    let address = server.address();
    let large = "x".repeat(1 << 20);
    assert_eq!(
        text(&send(address, modern_request(address, &echo(1, &large))).await.json().await),
        large
    );
    assert_eq!(
        send(address, modern_request(address, &echo(1, &large.repeat(5)))).await.status,
        413
    );

    let mut stream = TcpStream::connect(address).await.unwrap();
    let head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\naccept: */*\r\n";
    stream.write_all(format!("{head}content-length: 9999999999\r\n\r\n").as_bytes()).await.unwrap();
    let mut status = [0; 12];
    tokio::time::timeout(PATIENCE, stream.read_exact(&mut status)).await.unwrap().unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
}

#[tokio::test]
async fn a_taken_port_is_an_error_until_its_server_is_dropped() {
    let server = start(Era::Modern);
    let client = Modern::new(&server, json!({}));
    let _held = client.open("subscriptions/listen", json!({"notifications": {}})).await;
    let same_port = Config { address: server.address(), ..Config::default() };
    assert!(server::spawn_http(same_port.clone()).is_err());
    drop(server);
    // A child that another test is starting holds a copy of the socket until it execs.
    let mut attempts = (0..1000).map(|_| {
        std::thread::sleep(std::time::Duration::from_millis(5));
        server::spawn_http(same_port.clone())
    });
    let successor = attempts.find_map(Result::ok).unwrap();
    client.call("echo", json!({"message": ""})).await;
    assert_eq!(successor.counts().ok, 1);
}
