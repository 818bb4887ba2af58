//! Replies of a few hundred kilobytes that decompress to gigabytes.

use std::{collections::HashMap, io, sync::Mutex};

use rustix::process::Resource;
use serde_json::json;

use super::ways::{Broken, Route};
use crate::{framing::compress, harness::*};

const MEMORY_CAP: u64 = 300 << 20;
const ONE_CALL: &str = "run --json --tool echo --calls 1 --timeout 110s";
const TOO_LARGE: &str = "a message passes the limit of 32 MiB";
const EVENTS: &str = "text/event-stream";

fn capped(workspace: &Workspace, line: &str) -> Ran {
    Running::limited(workspace, line, Resource::Data, MEMORY_CAP).wait_minutes(2)
}

fn fails_with(ran: Ran, message: &str) {
    says(&ended(ran, json!({"protocol": 1}))["samples"].to_string(), message);
}

/// A gibibyte of one letter, as HTTP chunks that each stay under the limit of a message.
fn bomb(coding: &str) -> Vec<u8> {
    let [flushed, end] = compress(coding, &vec![b'x'; 1 << 20]).unwrap();
    match coding {
        "br" => chunk(brotli_bomb()),
        // Only the first block has the two bytes of the zlib header.
        "deflate" => [chunk(&flushed), chunk(&flushed[2..]).repeat(1023)].concat(),
        _ => chunk([flushed, end].concat()).repeat(1024),
    }
}

/// Meta-blocks of 16 MiB, whose prefix codes have one symbol each and so take no bits (RFC 7932).
fn brotli_bomb() -> Vec<u8> {
    let header = [(0, 1), (2, 2), ((1 << 24) - 1, 24), (0, 14)];
    let codes = [(1, 4), (u32::from(b'x'), 8), (1, 4), (504, 10), (1, 4), (0, 6)];
    let block = [&header[..], &codes, &[((1 << 24) - 22_594, 24)]].concat();
    let fields = [(0, 1)].into_iter().chain(block.repeat(64));
    let bits = fields.flat_map(|(value, width)| (0..width).map(move |i| (value >> i & 1) as u8));
    let byte = |bits: &[u8]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit);
    bits.collect::<Vec<_>>().chunks(8).map(byte).collect()
}

fn begin(peer: &Peer, media: &str, coding: &str) -> io::Result<()> {
    let headers = format!("Content-Type: {media}\r\nContent-Encoding: {coding}\r\n");
    peer.write(format!("HTTP/1.1 200 OK\r\n{headers}Transfer-Encoding: chunked\r\n\r\n"))
}

fn sending(route: Route, media: &'static str, coding: &'static str, body: Vec<u8>) -> Broken {
    Broken::new(route, "tools/call", move |_: &Request, peer: &Peer| {
        begin(peer, media, coding)?;
        peer.write([&body[..], &chunk("")].concat())
    })
}

fn zstd_chunk(text: impl AsRef<[u8]>) -> Vec<u8> {
    chunk(compress("zstd", text.as_ref()).unwrap().concat())
}

#[test]
fn a_bomb_in_any_coding_is_one_protocol_failure() {
    let ways = [(Route::Plain, EVENTS), (Route::Http2, "application/json")];
    let mut rows = pairs(&["gzip", "deflate", "br", "zstd"], &ways);
    rows.extend([("zstd", (Route::Http2, EVENTS)), ("zstd", (Route::Plain, "application/json"))]);
    few_at_once(rows, |(coding, (route, media))| {
        let server = sending(route, media, coding, bomb(coding));
        fails_with(capped(&server.workspace, &server.aim(ONE_CALL, "")), TOO_LARGE);
    });
}

#[test]
fn a_bomb_of_comments_is_one_too() {
    let comments = format!(":{}\n", "x".repeat(1 << 16)).repeat(256);
    let server = sending(Route::Plain, EVENTS, "zstd", zstd_chunk(comments).repeat(64));
    fails_with(capped(&server.workspace, &server.aim(ONE_CALL, "")), "with no message");
}

#[test]
fn a_brotli_window_past_the_standard_is_refused() {
    // The marker of the large-window format, and a window of 1 GiB.
    let server = sending(Route::Plain, EVENTS, "br", chunk([0x11, 30, 0, 0]));
    fails_with(capped(&server.workspace, &server.aim(ONE_CALL, "")), "cannot be decompressed");
}

#[test]
fn large_messages_that_arrive_together_are_all_read() {
    let notice = json!({"jsonrpc": "2.0", "method": "notifications/message", "params": {}});
    let padded = zstd_chunk(format!(":{}\n{}", "x".repeat(20 << 20), event(notice)));
    let server = Broken::new(Route::Plain, "tools/call", move |request: &Request, peer: &Peer| {
        begin(peer, EVENTS, "zstd")?;
        peer.write([padded.repeat(4), zstd_chunk(event(request.ok()))].concat())
    });
    ended(capped(&server.workspace, &server.aim(ONE_CALL, "")), json!({"ok": 1}));
}

#[test]
fn a_bomb_on_the_shared_stream_of_http_and_sse_is_one_protocol_failure() {
    let streams = Mutex::new(HashMap::new());
    let mock = Mock::new(Http, move |request: &Request, peer: &Peer| {
        if request.method() == "GET" {
            let address = format!("/messages?session={}", request.link);
            streams.lock().unwrap().insert(address.clone(), peer.clone());
            begin(peer, EVENTS, "zstd")?;
            return peer.write(zstd_chunk(format!("event: endpoint\ndata: {address}\n\n")));
        }
        let Some(stream) = streams.lock().unwrap().get(request.path()).cloned() else {
            return peer.respond(405, "", "");
        };
        let answer = match request.method() {
            "initialize" => zstd_chunk(event(request.greeting())),
            "tools/list" => zstd_chunk(event(request.listing())),
            "tools/call" => bomb("zstd"),
            _ if request.id().is_null() => Vec::new(),
            _ => zstd_chunk(event(request.error(-32601, "no such method"))),
        };
        peer.respond(202, "", "")?;
        stream.write(answer)
    });
    fails_with(capped(&Workspace::new(), &aim(ONE_CALL, "", &mock)), TOO_LARGE);
}
