//! HTTP/2 in cleartext.

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use bytes::Bytes;
use h2::{Reason, RecvStream, server::SendResponse};
use mcpvolley::protocol::Era;
use serde_json::json;
use tokio::net::TcpStream;

use crate::{
    fronts::{Failure, Front},
    harness::*,
};

#[test]
fn calls_share_as_few_connections_as_they_need() {
    let rows = [
        ("--concurrency 50", 1),
        ("--concurrency 150", 2),
        ("--concurrency 10 -H 'Connection: keep-alive'", 1),
        ("--concurrency 50 --connections 3", 3),
        ("--concurrency 10 --protocol 2025-11-25", 1),
    ];
    each(rows, |(flags, connections)| {
        let server = serve(Era::Dual);
        let line =
            format!("run --json --tool book --calls 150 --http2 {flags} --url {}", server.url());
        let result = ended(mcpvolley(&line), json!({"ok": 150}));
        assert_eq!(result["target"]["transport"], "http2");
        // One more served the probe.
        assert_eq!((server.counts().ok, server.counts().connections), (150, connections + 1));
    });
}

/// The numbers of the calls that were refused, and of those that were taken.
#[derive(Default)]
struct Ledger {
    refused: Vec<u64>,
    taken: Vec<u64>,
    has_closed: bool,
}

#[test]
fn only_a_stream_that_the_server_did_not_take_is_sent_again() {
    let ledger = Arc::<Mutex<Ledger>>::default();
    let servers_ledger = Arc::clone(&ledger);
    let server = Front::new(move |socket| serve_a_while(socket, Arc::clone(&servers_ledger)));
    let target = format!("--http2 --url http://{}/mcp", server.address);
    let ran = load(&format!("{NUMBERED} --calls 200 --concurrency 8"), &target);
    let result = ended(ran, json!({"ok": 180, "connection": 20}));
    assert_eq!(result["totals"]["requests"], 200);
    let ledger = ledger.lock().unwrap();
    assert_eq!((ledger.refused.len(), ledger.taken.len(), distinct(&ledger.taken)), (4, 200, 200));
}

#[test]
fn a_call_that_waits_for_one_of_the_servers_few_streams_is_not_lost_with_a_connection() {
    for flags in ["", "--connections 1"] {
        let ledger = Arc::<Mutex<Ledger>>::default();
        let servers_ledger = Arc::clone(&ledger);
        let server =
            Front::new(move |socket| allow_two_then_close(socket, Arc::clone(&servers_ledger)));
        let target = format!("--http2 --url http://{}/mcp", server.address);
        let ran =
            load(&format!("{NUMBERED} --calls 120 --concurrency 60 --threads 1 {flags}"), &target);
        let result: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
        // Twelve are reset by `answer`, and two at most are in flight when the connection closes.
        assert!((12..=14).contains(&figure(&result, "/totals/failed")), "{}", result["totals"]);
        assert_eq!(figure(&result, "/totals/ok") + figure(&result, "/totals/failed"), 120);
        assert!(ledger.lock().unwrap().has_closed);
    }
}

async fn allow_two_then_close(
    socket: TcpStream,
    ledger: Arc<Mutex<Ledger>>,
) -> Result<(), Failure> {
    let mut connection =
        h2::server::Builder::new().max_concurrent_streams(2).handshake(socket).await?;
    while let Some((request, respond)) = connection.accept().await.transpose()? {
        let mut seen = ledger.lock().unwrap();
        if seen.taken.len() >= 20 && !std::mem::replace(&mut seen.has_closed, true) {
            break;
        }
        tokio::spawn(answer(request.into_body(), respond, Arc::clone(&ledger)));
    }
    Ok(())
}

/// Sends GOAWAY after some requests, as nginx does.
async fn serve_a_while(socket: TcpStream, ledger: Arc<Mutex<Ledger>>) -> Result<(), Failure> {
    let (mut connection, mut served) = (h2::server::handshake(socket).await?, 0);
    while let Some((request, respond)) = connection.accept().await.transpose()? {
        tokio::spawn(answer(request.into_body(), respond, Arc::clone(&ledger)));
        served += 1;
        if served == 20 {
            connection.graceful_shutdown();
        }
    }
    Ok(())
}

async fn answer(
    mut stream: RecvStream,
    mut respond: SendResponse<Bytes>,
    ledger: Arc<Mutex<Ledger>>,
) -> Result<(), h2::Error> {
    let mut body = Vec::new();
    while let Some(data) = stream.data().await.transpose()? {
        stream.flow_control().release_capacity(data.len())?;
        body.extend(data);
    }
    let body = serde_json::from_slice(&body).unwrap();
    let request = Request { head: String::new(), body, link: 0, at: Instant::now() };
    let reply = match request.method() {
        "server/discover" => request.discovery(),
        "tools/list" => request.listing(),
        _ => {
            let (number, mut ledger) = (request.number(), ledger.lock().unwrap());
            if number % 50 == 1 && !ledger.refused.contains(&number) {
                ledger.refused.push(number);
                respond.send_reset(Reason::REFUSED_STREAM);
                return Ok(());
            }
            ledger.taken.push(number);
            if number % 10 == 5 {
                respond.send_reset(Reason::INTERNAL_ERROR);
                return Ok(());
            }
            request.ok()
        }
    };
    let head = http::Response::builder().header("content-type", "application/json").body(());
    respond.send_response(head.unwrap(), false)?.send_data(reply.to_string().into(), true)
}
