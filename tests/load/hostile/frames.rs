//! What only an HTTP/2 server can do, written frame by frame.

use std::time::Instant;

use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{contained, one_call};
use crate::{
    fronts::{Failure, Front},
    harness::*,
};

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const CONTINUATION: u8 = 9;
const END_STREAM: u8 = 1;
const ACK: u8 = 1;
const END_HEADERS: u8 = 4;

/// For a stream: what opens the reply, and what then follows for ever.
type Flood = fn(u32) -> [Vec<u8>; 2];

#[test]
fn a_flood_of_frames_ends_the_call() {
    let floods: [(&str, Flood, &str); 6] = [
        (
            "headers",
            |id| [head(id, "200", 0), frame(CONTINUATION, 0, id, &field("x", "a"))],
            "connection",
        ),
        ("interim replies", |id| [Vec::new(), head(id, "103", END_HEADERS)], "timeout"),
        ("empty data", |id| [head(id, "200", END_HEADERS), frame(DATA, 0, id, b"")], "connection"),
        ("pings", |_| [Vec::new(), frame(PING, 0, 0, &[0; 8])], "timeout"),
        ("settings", |_| [Vec::new(), frame(SETTINGS, 0, 0, b"")], "timeout"),
        ("unknown frames", |_| [Vec::new(), frame(99, 0, 0, b"")], "timeout"),
    ];
    each(floods, |(_, flood, outcome)| {
        let server = Front::new(move |socket| converse(socket, flood));
        let line = format!("{} --http2 --url http://{}/mcp", one_call(outcome), server.address);
        ended(contained(&Workspace::new(), &line), json!({outcome: 1}));
    });
}

async fn converse(mut socket: TcpStream, flood: Flood) -> Result<(), Failure> {
    socket.read_exact(&mut [0; 24]).await?;
    socket.write_all(&[frame(SETTINGS, 0, 0, b""), frame(SETTINGS, ACK, 0, b"")].concat()).await?;
    loop {
        let (start, _flags) = (socket.read_u32().await?, socket.read_u8().await?);
        let (id, mut payload) = (socket.read_u32().await?, vec![0; start as usize >> 8]);
        socket.read_exact(&mut payload).await?;
        let (DATA, Ok(body)) = (start as u8, serde_json::from_slice(&payload)) else { continue };
        let request = Request { head: String::new(), body, link: 0, at: Instant::now() };
        let reply = match request.method() {
            "server/discover" => request.discovery(),
            "tools/list" => request.listing(),
            _ => {
                let [opening, again] = flood(id);
                socket.write_all(&opening).await?;
                loop {
                    socket.write_all(&again.repeat(1000)).await?;
                }
            }
        };
        let data = frame(DATA, END_STREAM, id, reply.to_string().as_bytes());
        socket.write_all(&[head(id, "200", END_HEADERS), data].concat()).await?;
    }
}

fn frame(kind: u8, flags: u8, id: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &id.to_be_bytes(), payload]
        .concat()
}

fn head(id: u32, status: &str, flags: u8) -> Vec<u8> {
    let fields = [field(":status", status), field("content-type", "application/json")];
    frame(HEADERS, flags, id, &fields.concat())
}

/// In HPACK, as a literal that is not indexed.
fn field(name: &str, value: &str) -> Vec<u8> {
    [&[0, name.len() as u8], name.as_bytes(), &[value.len() as u8], value.as_bytes()].concat()
}
