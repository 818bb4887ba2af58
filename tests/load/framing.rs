//! Whatever HTTP/1.1 and server-sent events allow a server to do with a good reply.

use std::io::{self, Write};

use flate2::{
    Compression,
    write::{GzEncoder, ZlibEncoder},
};
use serde_json::json;

use crate::harness::*;

/// `{ok}` stands for the reply and `{n}` for its length; `{hex}` is that length as a chunk has it.
/// Each has whether the server then closes the connection.
const REPLIES: [(&str, bool); 12] = [
    (
        "HTTP/1.1 200\r\ncontent-type:APPLICATION/JSON ; charset=utf-8\r\ncontent-length:  {n} \r\n\r\n{ok}",
        false,
    ),
    (
        "HTTP/1.1 200 OK\r\n{json}Transfer-Encoding: Chunked\r\n\r\n1;a=\"b\"\r\n \r\n00{hex}\r\n{ok}\r\n0\r\nX-Sum: 1\r\n\r\n",
        false,
    ),
    (
        "HTTP/1.1 200 OK\r\n{json}Content-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n{hex}\r\n{ok}\r\n0\r\n\r\n",
        false,
    ),
    (
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 200 OK\r\n{json}Content-Length: {n}\r\n\r\n{ok}",
        false,
    ),
    (
        "HTTP/1.1 200 Très bien\r\nX-Folded: a\r\n b\r\nX-Empty:\r\nX-Text: é\r\n{json}Content-Length: {n}\r\n\r\n{ok}",
        false,
    ),
    ("HTTP/1.1 200 OK\nContent-Type: application/json\nContent-Length: {n}\n\n{ok}", false),
    (
        "HTTP/1.1 200 OK\r\n{json}Content-Length: {n}\r\nContent-Length: {n}\r\nContent-Encoding: identity\r\n\r\n{ok}",
        false,
    ),
    ("HTTP/1.0 200 OK\r\n{json}Connection: Keep-Alive\r\nContent-Length: {n}\r\n\r\n{ok}", false),
    ("HTTP/1.0 200 OK\r\n{json}Content-Length: {n}\r\n\r\n{ok}", true),
    ("HTTP/1.1 200 OK\r\n{json}Connection: close\r\nContent-Length: {n}\r\n\r\n{ok}", true),
    ("HTTP/1.1 200 OK\r\n{json}\r\n\n{ok}\n", true),
    ("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: {ok}\n\n", true),
];

const STREAMS: [&str; 9] = [
    "event: message\r\ndata: {ok}\r\n\r\n",
    "data:{ok}\r\r",
    "\u{feff}data: {ok}\n\n",
    "id: 1\ndata:\n\nretry: 10\n\n\n\ndata: {ok}\nid: 2\n\n",
    ": ping\n\n:\ndata: {ok}\n: in between\nunknown: field\n\n: after\n\n",
    "data: {lines}\n\n",
    "event: ping\ndata: not JSON\n\nevent:\ndata: {ok}\n\n",
    "data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/message\",\"params\":{}}\n\ndata: {ok}\n\n",
    "data: {ok}\n\ndata: {ok}\n\n",
];

fn fill(template: &str, request: &Request) -> String {
    let ok = request.ok().to_string();
    let values = [
        ("{json}", JSON.into()),
        ("{n}", ok.len().to_string()),
        ("{hex}", format!("{:X}", ok.len())),
        ("{lines}", format!("{:#}", request.ok()).replace('\n', "\ndata: ")),
        ("{ok}", ok),
    ];
    values.iter().fold(template.into(), |text, (name, value)| text.replace(name, value))
}

/// Every other reply comes a byte at a time.
fn pieces<'a>(request: &Request, bytes: &'a [u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    bytes.chunks(if request.number().is_multiple_of(2) { bytes.len() } else { 1 })
}

#[track_caller]
fn survives(script: impl Script) -> Mock {
    let mock = Mock::modern(Http, script);
    let ran = load(&format!("{NUMBERED} --calls 6 --concurrency 1"), &mock.target());
    ended(ran, json!({"ok": 6}));
    mock
}

#[test]
fn every_framing_of_http_is_read() {
    each(REPLIES, |(template, closes)| {
        let mock = survives(move |request: &Request, peer: &Peer| {
            let reply = fill(template, request);
            pieces(request, reply.as_bytes()).try_for_each(|piece| peer.write(piece))?;
            if closes { peer.close() } else { Ok(()) }
        });
        let connections = distinct(mock.seen("tools/call").iter().map(|call| call.link));
        assert_eq!(connections, if closes { 6 } else { 1 });
    });
}

#[test]
fn every_spelling_of_an_event_stream_is_read() {
    each(STREAMS, |template| {
        survives(move |request: &Request, peer: &Peer| {
            peer.open_stream()?;
            let stream = fill(template, request);
            pieces(request, stream.as_bytes()).try_for_each(|piece| peer.write(chunk(piece)))?;
            peer.end_stream()
        });
    });
}

#[test]
fn a_server_may_switch_between_json_and_a_stream_and_leave_the_stream_open() {
    survives(|request: &Request, peer: &Peer| match request.number() % 3 {
        0 => peer.reply(request.ok()),
        1 => peer.open_stream().and(peer.send(request.ok())).and(peer.end_stream()),
        _ => peer.open_stream().and(peer.send(request.ok())).and(peer.hang()),
    });
}

/// All that an encoder has written once it is flushed, and what it adds when it is finished.
pub fn compress(coding: &str, plain: &[u8]) -> io::Result<[Vec<u8>; 2]> {
    macro_rules! through {
        ($encoder:expr) => {{
            let mut encoder = $encoder;
            encoder.write_all(plain)?;
            encoder.flush()?;
            [std::mem::take(encoder.get_mut()), encoder.finish()?]
        }};
    }
    Ok(match coding {
        "gzip" | "x-gzip" => through!(GzEncoder::new(Vec::new(), Compression::default())),
        "deflate" => through!(ZlibEncoder::new(Vec::new(), Compression::default())),
        "zstd" => through!(zstd::Encoder::new(Vec::new(), 1)?),
        // Brotli: one stored meta-block, and then an empty last one.
        _ => {
            let header = ((plain.len() as u32 - 1) << 4 | 1 << 20).to_le_bytes();
            [[&header[..3], plain].concat(), vec![3]]
        }
    })
}

#[test]
fn each_compression_is_undone_whole_or_as_a_stream() {
    each(["gzip", "x-gzip", "deflate", "br", "zstd"], |coding| {
        let encoded = format!("Content-Encoding: {coding}\r\n");
        let headers = format!("{JSON}{encoded}");
        survives(move |request: &Request, peer: &Peer| {
            let reply = request.text(&"long ".repeat(10_000)).to_string();
            peer.respond(200, &headers, compress(coding, reply.as_bytes())?.concat())
        });
        // The stream is never finished, so the reply must be read as soon as it is flushed.
        survives(move |request: &Request, peer: &Peer| {
            let [flushed, _] = compress(coding, event(request.ok()).as_bytes())?;
            peer.write(STREAM.replace("\r\n\r\n", &format!("\r\n{encoded}\r\n")))?;
            pieces(request, &flushed).try_for_each(|piece| peer.write(chunk(piece)))
        });
    });
}

#[test]
fn a_transfer_coding_is_undone_too() {
    survives(|request: &Request, peer: &Peer| {
        let body = compress("gzip", request.ok().to_string().as_bytes())?.concat();
        peer.write(format!("HTTP/1.1 200 OK\r\n{JSON}Transfer-Encoding: gzip, chunked\r\n\r\n"))?;
        peer.write([chunk(body), chunk("")].concat())
    });
}
