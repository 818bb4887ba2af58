//! The sockets of [`crate::bent`]: one client's requests go through a bug, and on to the server.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpStream,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
};

use mcpvolley::{
    Era,
    wire::{Body, Media, Part, ReplyParser},
};

use crate::bent::{Forward, Reply, Request};

pub fn authority(url: &str) -> String {
    url.split('/').nth(2).unwrap().to_owned()
}

pub fn relay(
    client: TcpStream,
    era: Era,
    address: &str,
    bug: &impl Fn(&Request, Forward) -> Reply,
    is_stopped: &AtomicBool,
) -> io::Result<()> {
    client.set_nodelay(true)?;
    let (mut input, mut upstream) = (BufReader::new(&client), None);
    while let Some(request) = read_request(&mut input, era).filter(|_| !is_stopped.load(SeqCst)) {
        let mut forward = |request: &Request| {
            exchange(&mut upstream, address, request).unwrap_or(Reply::new(400, []))
        };
        let Reply { status, headers, messages } = bug(&request, &mut forward);
        if status == 0 {
            is_stopped.store(true, SeqCst);
            return TcpStream::connect(client.local_addr()?).map(drop);
        }
        let (media, body) = match &messages[..] {
            [] => ("text/plain", String::new()),
            [only] => ("application/json", only.to_string()),
            all => {
                ("text/event-stream", all.iter().map(|one| format!("data: {one}\n\n")).collect())
            }
        };
        let body = with_exact_id(body, &request);
        let head = format!(
            "HTTP/1.1 {status} X\r\nContent-Type: {media}\r\nContent-Length: {}\r\n",
            body.len()
        );
        (&client).write_all(format!("{head}{headers}\r\n{body}").as_bytes())?;
    }
    Ok(())
}

/// A `Value` rounds an integer past 2^64, which would be a second bug.
fn with_exact_id(body: String, request: &Request) -> String {
    match mcpvolley::protocol::Raw::pick(&String::from_utf8_lossy(&request.body), ["id"]) {
        Some([Some(id)]) if request.json["id"].is_f64() => body
            .replace(&format!(r#""id":{}"#, request.json["id"]), &format!(r#""id":{}"#, id.text())),
        _ => body,
    }
}

fn read_request(input: &mut impl BufRead, era: Era) -> Option<Request> {
    let mut lines = input.split(b'\n').map_while(Result::ok).take_while(|line| line.len() > 1);
    let verb = String::from_utf8_lossy(&lines.next()?).split(' ').next()?.to_owned();
    let field = |line: Vec<u8>| {
        let (name, value) = line.split_at(line.iter().position(|&byte| byte == b':')?);
        Some((String::from_utf8_lossy(name).into_owned(), value[1..].trim_ascii().to_vec()))
    };
    let mut headers: Vec<_> = lines.filter_map(field).collect();
    let length = headers.extract_if(.., |(name, _)| name == "Content-Length").next();
    let mut body =
        vec![
            0;
            length.map_or(Some(0), |(_, length)| String::from_utf8_lossy(&length).parse().ok())?
        ];
    input.read_exact(&mut body).ok()?;
    Some(Request {
        verb,
        headers,
        json: serde_json::from_slice(&body).unwrap_or_default(),
        body,
        era,
    })
}

fn exchange(kept: &mut Option<TcpStream>, address: &str, request: &Request) -> Option<Reply> {
    // The server may stop reading a very large body, and the test is not about that.
    if request.body.len() > 4 << 20 {
        return Some(Reply::new(413, []));
    }
    let mut stream = kept.take().or_else(|| TcpStream::connect(address).ok())?;
    let mut bytes =
        format!("{} /mcp HTTP/1.1\r\nContent-Length: {}\r\n", request.verb, request.body.len())
            .into_bytes();
    bytes.extend(
        request
            .headers
            .iter()
            .flat_map(|(name, value)| [name.as_bytes(), b": ", value, b"\r\n"].concat()),
    );
    stream.write_all(&[&bytes, &b"\r\n"[..], &request.body].concat()).ok()?;
    let (mut parser, mut body, mut input, mut messages) =
        (ReplyParser::default(), Body::default(), Vec::new(), Vec::new());
    let mut is_endless = false;
    while !body.has_ended() && !is_endless {
        let mut buffer = [0; 8192];
        let read = stream.read(&mut buffer).ok().filter(|read| *read > 0)?;
        input.extend_from_slice(&buffer[..read]);
        while let Some((taken, part)) = parser.advance(&input).ok()? {
            match part {
                Part::Head => body.restart(parser.head()).ok()?,
                Part::Data(data) => body.push(data).ok()?,
                Part::End => body.end(),
                Part::Framing => {}
            }
            input.drain(..taken);
            if body.has_ended() {
                break;
            }
        }
        while body.advance().ok()? {
            messages.push(serde_json::from_slice(body.message()).unwrap_or_default());
        }
        is_endless = parser.head().media == Media::EventStream
            && (request.verb == "GET"
                || request.is("subscriptions/listen") && !messages.is_empty());
    }
    *kept = (!is_endless && parser.keeps_alive()).then_some(stream);
    let session = parser.head().get("mcp-session-id").map(|id| format!("Mcp-Session-Id: {id}\r\n"));
    Some(Reply { status: parser.head().status, headers: session.unwrap_or_default(), messages })
}
