//! The least that a server can do: find the id, and send it back in a fixed reply.
//!
//! The path picks the shape: `/json`, `/sse`, `/gzip` or `/legacy`. Calls are counted here, so no generator's report is trusted.

use std::{
    convert::Infallible,
    fs,
    io::{self, Read, Write},
    net::{Ipv4Addr, SocketAddr},
    path::Path,
    sync::{
        Arc, LazyLock, RwLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use bytes::{Buf, Bytes, BytesMut};
use flate2::{Compression, write::GzEncoder};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::{TokioExecutor, TokioIo};
use memchr::memmem::Finder;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpSocket,
};

/// `tools/call` requests answered.
static CALLS: AtomicU64 = AtomicU64::new(0);
/// Where a responder on stdio leaves its count.
const COUNT_FILE: &str = "calls";

/// The requests answered since this was last asked, here or by a process that ran in `directory`.
pub fn take_count(directory: &Path) -> u64 {
    let file = directory.join(COUNT_FILE);
    let on_stdio = fs::read_to_string(&file).ok().and_then(|count| count.parse().ok());
    let _ = fs::remove_file(file);
    CALLS.swap(0, Relaxed) + on_stdio.unwrap_or(0)
}

struct Replies {
    echoed: String,
    /// The end of a reply from `echoed` on, as one member of a gzip stream.
    gzipped: Vec<u8>,
    tools: String,
}

static REPLIES: LazyLock<RwLock<Replies>> =
    LazyLock::new(|| RwLock::new(Replies::in_directory(Path::new("."))));

impl Replies {
    fn in_directory(directory: &Path) -> Self {
        let read = |name, usual: &str| {
            fs::read_to_string(directory.join(name)).unwrap_or_else(|_| usual.to_owned())
        };
        let echoed = read("echoed.json", ECHOED);
        let gzipped = gzip(format!("{echoed}}}").as_bytes(), Compression::fast());
        Self { echoed, gzipped, tools: read("tools.json", TOOLS) }
    }
}

/// From now on the results of `echo` and of `tools/list` are any `echoed.json` and `tools.json` there.
pub fn answer_from(directory: &Path) {
    *REPLIES.write().unwrap() = Replies::in_directory(directory);
}

fn gzip(bytes: &[u8], level: Compression) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), level);
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("a Vec takes any bytes")
}

const DISCOVERED: &str =
    r#"{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}"#;
const INITIALIZED: &str = r#"{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"responder","version":"1"}}"#;
const TOOLS: &str = r#"{"tools":[{"name":"echo","inputSchema":{"type":"object"}},{"name":"book","inputSchema":{"type":"object"}}]}"#;
const ECHOED: &str = r#"{"resultType":"complete","content":[{"type":"text","text":"hello"}]}"#;
const ASK_NAME: &str = r#"{"resultType":"input_required","inputRequests":{"guest":{"method":"elicitation/create","params":{"mode":"form","message":"Who is travelling to Oslo?","requestedSchema":{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}}}},"requestState":"1.eyJjaXR5IjoiT3NsbyJ9.q83vEjRWeJCrze8SNFZ4kKvN7xI0VniQq83vEjRWeJA"}"#;
const ASK_CONFIRMATION: &str = r#"{"resultType":"input_required","inputRequests":{"confirm":{"method":"elicitation/create","params":{"mode":"form","message":"Book Oslo?","requestedSchema":{"type":"object","properties":{"confirm":{"type":"boolean"}},"required":["confirm"]}}}},"requestState":"2.eyJjaXR5IjoiT3NsbyJ9.q83vEjRWeJCrze8SNFZ4kKvN7xI0VniQq83vEjRWeJA"}"#;
const BOOKED: &str =
    r#"{"resultType":"complete","content":[{"type":"text","text":"booked Oslo"}]}"#;
const ACKNOWLEDGED: &str =
    r#"{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{}}"#;

static STATE: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""requestState":""#));
static END_OF_HEAD: LazyLock<Finder> = LazyLock::new(|| Finder::new("\r\n\r\n"));
static LENGTH: LazyLock<Finder> = LazyLock::new(|| Finder::new("ength: "));

/// Appends the reply to a request, and returns `false` for a notification.
fn reply(request: &[u8], out: &mut Vec<u8>) -> bool {
    let Some(rest) = request.strip_prefix(br#"{"jsonrpc":"2.0","id":"#) else { return false };
    let (id, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let replies = REPLIES.read().unwrap();
    let result = match rest.strip_prefix(br#","method":""#).unwrap_or_default() {
        method if let Some(tool) = method.strip_prefix(br#"tools/call","params":{"name":""#) => {
            CALLS.store(CALLS.load(Relaxed) + 1, Relaxed);
            match tool
                .starts_with(b"book")
                .then(|| STATE.find(tool).map(|at| tool[at + STATE.needle().len()]))
            {
                None => &replies.echoed,
                Some(None) => ASK_NAME,
                Some(Some(b'1')) => ASK_CONFIRMATION,
                Some(Some(_)) => BOOKED,
            }
        }
        method if method.starts_with(b"server/discover") => DISCOVERED,
        method if method.starts_with(b"initialize") => INITIALIZED,
        _ => &replies.tools,
    };
    [br#"{"jsonrpc":"2.0","id":"#, id, br#","result":"#, result.as_bytes(), b"}"]
        .iter()
        .for_each(|part| out.extend_from_slice(part));
    true
}

pub fn serve_stdio() -> io::Result<()> {
    let (mut input, mut held, mut out) = (vec![0; 1 << 16], 0, Vec::new());
    let (mut stdin, mut stdout) = (io::stdin().lock(), io::stdout().lock());
    while let read @ 1.. = stdin.read(&mut input[held..])? {
        let (mut start, searched) = (0, held);
        held += read;
        for end in memchr::memchr_iter(b'\n', &input[searched..held]).map(|at| searched + at) {
            if reply(&input[start..end], &mut out) {
                out.push(b'\n');
            }
            start = end + 1;
        }
        if start > 0 {
            input.copy_within(start..held, 0);
            held -= start;
        }
        input.resize(input.len().max(held * 2), 0);
        stdout.write_all(&out)?;
        out.clear();
    }
    fs::write(COUNT_FILE, CALLS.load(Relaxed).to_string())
}

pub struct Ports {
    pub plain: u16,
    pub tls: u16,
    pub http2: u16,
    pub certificate_pem: String,
}

/// Listens on loopback, on a thread pinned to `core`.
pub fn serve_http(core: usize) -> anyhow::Result<Ports> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    let config = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    )
    .with_safe_default_protocol_versions()?
    .with_no_client_auth()
    .with_single_cert(vec![identity.cert.der().clone()], identity.signing_key.into())?;
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let ports = {
        let _inside = runtime.enter();
        let over_tls = move |stream| {
            let accepting = acceptor.accept(stream);
            async { http1(accepting.await?).await }
        };
        Ports {
            plain: listen(http1)?,
            tls: listen(over_tls)?,
            http2: listen(http2)?,
            certificate_pem: identity.cert.pem(),
        }
    };
    std::thread::spawn(move || {
        super::process::pin(core).expect("the responder's core exists");
        runtime.block_on(std::future::pending::<()>());
    });
    Ok(ports)
}

fn listen<F: Future<Output = io::Result<()>> + Send + 'static>(
    serve: impl Fn(tokio::net::TcpStream) -> F + Send + 'static,
) -> io::Result<u16> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)))?;
    socket.set_nodelay(true)?;
    let listener = socket.listen(4096)?;
    let port = listener.local_addr()?.port();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(stream));
        }
    });
    Ok(port)
}

async fn http1(mut stream: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
    let (mut input, mut body, mut out) = (BytesMut::new(), Vec::new(), Vec::new());
    loop {
        input.reserve(2048);
        if stream.read_buf(&mut input).await? == 0 {
            return Ok(());
        }
        let Some(head) = END_OF_HEAD.find(&input).map(|at| at + 4) else { continue };
        let digits =
            LENGTH.find(&input[..head]).map_or(&[][..], |at| &input[at + LENGTH.needle().len()..]);
        let end = head
            + digits
                .iter()
                .take_while(|byte| byte.is_ascii_digit())
                .fold(0, |length, digit| length * 10 + usize::from(digit - b'0'));
        if input.len() >= end {
            respond(&input[..head], &input[head..end], &mut body, &mut out)?;
            input.advance(end);
            stream.write_all(&out).await?;
            stream.flush().await?;
        }
    }
}

fn respond(head: &[u8], request: &[u8], body: &mut Vec<u8>, out: &mut Vec<u8>) -> io::Result<()> {
    const STREAM: &str =
        "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";
    body.clear();
    out.clear();
    if !head.starts_with(b"POST") {
        return Write::write_all(
            out,
            b"HTTP/1.1 405 Method Not Allowed\r\nContent-Length: 0\r\n\r\n",
        );
    }
    if head.starts_with(b"POST /listen")
        && memchr::memmem::find(request, b"subscriptions/listen").is_some()
    {
        return write!(out, "{STREAM}{:x}\r\ndata: {ACKNOWLEDGED}\n\n\r\n", ACKNOWLEDGED.len() + 8);
    }
    if !reply(request, body) {
        return Write::write_all(out, b"HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n");
    }
    if head.starts_with(b"POST /sse") {
        write!(out, "{STREAM}{:x}\r\nevent: message\ndata: ", body.len() + 23)?;
        out.extend_from_slice(body);
        return Write::write_all(out, b"\n\n\r\n0\r\n\r\n");
    }
    out.extend_from_slice(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n");
    if head.starts_with(b"POST /legacy") {
        out.extend_from_slice(b"Mcp-Session-Id: 6f1c9a52e07b4d3c8a15b9e2d4c7f803\r\n");
    }
    if head.starts_with(b"POST /gzip")
        && let replies = REPLIES.read().unwrap()
        && body[..body.len() - 1].ends_with(replies.echoed.as_bytes())
    {
        out.extend_from_slice(b"Content-Encoding: gzip\r\n");
        *body = gzip(&body[..body.len() - 1 - replies.echoed.len()], Compression::none());
        body.extend_from_slice(&replies.gzipped);
    }
    [b"Content-Length: ", itoa::Buffer::new().format(body.len()).as_bytes(), b"\r\n\r\n", body]
        .iter()
        .try_for_each(|part| Write::write_all(out, part))
}

async fn http2(stream: tokio::net::TcpStream) -> io::Result<()> {
    let service =
        hyper::service::service_fn(async |request: hyper::Request<hyper::body::Incoming>| {
            let mut body = Vec::new();
            reply(
                &request.collect().await.map(|whole| whole.to_bytes()).unwrap_or_default(),
                &mut body,
            );
            let mut response = hyper::Response::new(Full::new(Bytes::from(body)));
            response
                .headers_mut()
                .insert("content-type", http::HeaderValue::from_static("application/json"));
            Ok::<_, Infallible>(response)
        });
    let connection = hyper::server::conn::http2::Builder::new(TokioExecutor::new())
        .serve_connection(TokioIo::new(stream), service);
    connection.await.map_err(io::Error::other)
}
