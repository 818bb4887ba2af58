//! Every way in which a broken server answers, and every route to it.

use std::io;

use rustls::server::WebPkiClientVerifier;
use serde_json::json;

use crate::{
    framing::compress,
    fronts::{Front, authority, identity},
    harness::*,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Plain,
    Tls,
    Http2,
    Sse,
    Pipes,
}

/// A way to answer, and the outcome of a call over HTTP/1.1, HTTP/2, HTTP+SSE and stdio. `-` is
/// where it cannot be done.
#[derive(Clone, Copy)]
pub struct Attack(pub &'static str, pub Act, [&'static str; 4]);

const P: &str = "protocol";
const T: &str = "timeout";

#[rustfmt::skip]
const ATTACKS: [Attack; 21] = [
    Attack("silence", |_, _| Ok(()), [T; 4]),
    Attack("reset", |_, p| p.reset(), ["connection"; 4]),
    Attack("endless line", |_, p| stream(p, piece(p, "a")), [P; 4]),
    Attack("endless notices", |_, p| stream(p, p.frame(NOTICE)), [T; 4]),
    Attack("deep nesting", |r, p| p.reply(nested(r)), [P; 4]),
    Attack("endless noise", |_, p| p.flood("y\n"), [P, "-", P, T]),
    Attack("endless pings", |_, p| stream(p, p.frame(PING)), [P, P, "-", "-"]),
    Attack("endless comments", |_, p| stream(p, piece(p, ":\n")), [T, T, T, "-"]),
    Attack("endless event", |_, p| stream(p, piece(p, &event_line())), [P, P, P, "-"]),
    Attack("endless body", |_, p| head(p, "\r\n").and(p.flood(" ")), [P, P, "-", "-"]),
    Attack("endless header", |_, p| head(p, "X: ").and(p.flood("a")), [P, "-", "-", "-"]),
    Attack("endless headers", |_, p| head(p, "").and(p.flood("X: a\r\n")), [P, "-", "-", "-"]),
    Attack("endless interim replies", |_, p| p.flood("HTTP/1.1 102\r\n\r\n"), [P, "-", "-", "-"]),
    Attack("endless trailers", |_, p| trailers(p), [P, "-", P, "-"]),
    Attack("a length never reached", |_, p| head(p, HUGE_LENGTH), [T, T, "-", "-"]),
    Attack("gzip bomb", |_, p| bomb(p, "gzip"), [P, P, "-", "-"]),
    Attack("zstd bomb", |_, p| bomb(p, "zstd"), [P, P, "-", "-"]),
    Attack("huge state", |r, p| p.reply(r.input_required(&"s".repeat(1 << 20))), [P; 4]),
    Attack("two answers", |r, p| p.reply(format!("{0}{0}", r.ok())), [P; 4]),
    Attack("endless rounds", |r, p| p.reply(r.input_required("again")), [P; 4]),
    Attack("endless pages", |r, p| p.reply(next_page(r)), [P; 4]),
];

/// Each attack on each route that can carry it, with the outcome of a call.
pub fn possible() -> Vec<(Attack, Route, &'static str)> {
    use Route::*;
    let routes = [(Plain, 0), (Tls, 0), (Http2, 1), (Sse, 2), (Pipes, 3)];
    let all = pairs(&ATTACKS, &routes).into_iter();
    let all = all.map(|(attack, (route, column))| (attack, route, attack.2[column]));
    all.filter(|(.., outcome)| *outcome != "-").collect()
}

impl std::fmt::Debug for Attack {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

/// A server at the end of a route, which is sound but for one method.
pub struct Broken {
    pub mock: Mock,
    pub workspace: Workspace,
    front: Option<Front>,
    route: Route,
}

impl Broken {
    pub fn new(route: Route, method: &'static str, act: impl Script) -> Self {
        let script = move |request: &Request, peer: &Peer| match route {
            _ if request.method() == method => act(request, peer),
            Route::Sse => peer.be_legacy(request),
            _ => peer.be_modern(request),
        };
        let mock = match route {
            Route::Sse => Mock::over_sse("/messages", script),
            Route::Pipes => Mock::new(Stdio, script),
            _ => Mock::new(Http, script),
        };
        let authority = authority();
        let tls = || identity(&authority, "127.0.0.1", WebPkiClientVerifier::no_client_auth());
        let front = match route {
            Route::Tls => Some(Front::tls(tls(), mock.socket_address())),
            Route::Http2 => Some(Front::http2(mock.socket_address())),
            _ => None,
        };
        let workspace = Workspace::new().with_file("ca.pem", authority.pem());
        Self { mock, workspace, front, route }
    }

    /// As [`aim`].
    pub fn aim(&self, command: &str, flags: &str) -> String {
        let Some(Front { address, .. }) = &self.front else {
            return aim(command, flags, &self.mock);
        };
        let (scheme, flag) =
            if self.route == Route::Tls { ("https", "--ca ca.pem") } else { ("http", "--http2") };
        aim_at(command, &format!("{flags} {flag}"), Http, &format!("{scheme}://{address}/mcp"))
    }
}

const HUGE_LENGTH: &str = "Content-Length: 99999999999\r\n\r\n";
const NOTICE: &str = r#"{"jsonrpc":"2.0","method":"notifications/message","params":{}}"#;
pub const PING: &str = r#"{"jsonrpc":"2.0","id":"ping","method":"ping"}"#;

pub fn head(peer: &Peer, rest: &str) -> io::Result<()> {
    peer.write(format!("HTTP/1.1 200 OK\r\n{JSON}{rest}"))
}

/// Part of a stream, with no framing of its own.
fn piece(peer: &Peer, text: &str) -> Vec<u8> {
    let text = text.repeat((1_usize << 16).div_ceil(text.len()));
    peer.socket().map_or_else(|| text.clone().into(), |_| chunk(&text))
}

fn event_line() -> String {
    format!("data: {}\n", "a".repeat(1 << 16))
}

fn nested(request: &Request) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{},"result":{{"a":{}"#, request.id(), "[".repeat(200_000))
}

/// Both formats let one compressed piece follow another.
fn bomb(peer: &Peer, coding: &str) -> io::Result<()> {
    head(peer, &format!("Content-Encoding: {coding}\r\n\r\n"))?;
    peer.flood(compress(coding, &vec![b' '; 1 << 18])?.concat())
}

fn stream(peer: &Peer, bytes: Vec<u8>) -> io::Result<()> {
    peer.open_stream().and(peer.flood(bytes))
}

fn trailers(peer: &Peer) -> io::Result<()> {
    peer.open_stream().and(peer.write("0\r\n")).and(peer.flood("X: a\r\n"))
}

fn next_page(request: &Request) -> serde_json::Value {
    request.result(json!({"tools": [], "nextCursor": request.id().to_string()}))
}
