//! Requests and replies that take many writes and reads.

use mcpvolley::protocol::Era;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

use crate::{
    fronts::{Failure, Front},
    harness::*,
};

fn echoing(sizes: &str) -> String {
    let message = format!("args.message = '{{{{string {sizes}}}}}'");
    format!("call = [{{ tool = 'echo', {message}, expect.text = '{{{{args.message}}}}' }}]")
}

#[test]
fn payloads_of_every_size_come_back_whole_on_each_transport() {
    let all_sizes = |target: &str| {
        for (sizes, calls) in [("0 20000", 200), ("60000 70000", 40), ("500000 3000000", 8)] {
            let flags = format!("--calls {calls} --concurrency 8");
            ended(play(&echoing(sizes), &flags, target), json!({"ok": calls}));
        }
    };
    on_reference(Era::Modern, all_sizes);
    let server = serve(Era::Modern);
    all_sizes(&format!("--http2 --url {}", server.url()));
}

#[test]
fn a_request_is_completed_after_its_reply_has_begun() {
    let server = Front::new(answer_before_reading);
    let target = format!("--url http://{}/mcp", server.address);
    ended(play(&echoing("12000000"), "--calls 2 --concurrency 1", &target), json!({"ok": 2}));
}

async fn answer_before_reading(socket: TcpStream) -> Result<(), Failure> {
    let (mut socket, mut line, mut length) = (BufReader::new(socket), String::new(), 0);
    while socket.read_line(&mut line).await? > "\r\n".len() {
        if let Some(digits) = line.strip_prefix("Content-Length: ") {
            length = digits.trim().parse()?;
        }
        line.clear();
    }
    let head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n";
    socket.write_all(head.as_bytes()).await?;
    pause(100);
    let mut body = vec![0; length];
    socket.read_exact(&mut body).await?;
    Ok(socket.write_all(echo_event(&body)?.as_bytes()).await?)
}

/// With the small window the client waits for flow control, and with the large one for its socket.
#[test]
fn a_request_is_completed_after_its_reply_has_begun_over_http2() {
    each([65_535, 1 << 30], |window| {
        let server = Front::new(move |socket| answer_streams_before_reading(socket, window));
        let target = format!("--http2 --url http://{}/mcp", server.address);
        ended(play(&echoing("6000000"), "--calls 3 --concurrency 3", &target), json!({"ok": 3}));
    });
}

async fn answer_streams_before_reading(socket: TcpStream, window: u32) -> Result<(), Failure> {
    let mut builder = h2::server::Builder::new();
    builder.initial_window_size(window).initial_connection_window_size(window);
    let mut connection = builder.handshake::<_, bytes::Bytes>(socket).await?;
    while let Some((request, mut respond)) = connection.accept().await.transpose()? {
        let head = http::Response::builder().header("content-type", "text/event-stream");
        let mut reply = respond.send_response(head.body(())?, false)?;
        pause(100);
        tokio::spawn(async move {
            let (mut stream, mut body) = (request.into_body(), Vec::new());
            while let Some(data) = stream.data().await.transpose()? {
                stream.flow_control().release_capacity(data.len())?;
                body.extend_from_slice(&data);
            }
            reply.send_data(echo_event(&body).unwrap().into(), true)
        });
    }
    Ok(())
}

fn echo_event(body: &[u8]) -> serde_json::Result<String> {
    let request: Value = serde_json::from_slice(body)?;
    // One result does for discovery, the listing and the call.
    let result = json!({
        "supportedVersions": ["2026-07-28"],
        "capabilities": {"tools": {}},
        "tools": [{"name": "echo", "inputSchema": {"type": "object"}}],
        "content": [{"type": "text", "text": request["params"]["arguments"]["message"]}],
    });
    let reply = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
    Ok(format!("data: {reply}\n\n"))
}
