//! The reference server behind a proxy, in which a test plants its bug.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
};

use mcpvolley::{
    protocol::{
        Era, Revision,
        classify::{Context, Policy, ToolPolicy, Transport, classify},
        meta,
        mirror::Mirror,
        rules::Faults,
    },
    scenario::Target,
    wire::{Body, Media, Part, ReplyParser},
};
use serde_json::{Value, json};

use crate::support::serve;

pub struct Bent {
    pub url: String,
    is_stopped: Arc<AtomicBool>,
}

#[derive(Clone)]
pub struct Request {
    pub verb: String,
    pub headers: Vec<(String, Vec<u8>)>,
    pub body: Vec<u8>,
    /// The body, if it is JSON.
    pub json: Value,
    era: Era,
}

pub struct Reply {
    /// With 0, the server goes down.
    pub status: u16,
    pub headers: String,
    /// With several, they are sent as events.
    pub messages: Vec<Value>,
}

/// The reference server's reply to a request.
pub type Forward<'a> = &'a mut dyn FnMut(&Request) -> Reply;

impl Bent {
    pub fn new(era: Era, bug: impl Fn(&Request, Forward) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let bent = Self { url, is_stopped: Arc::default() };
        let (is_stopped, server) = (Arc::clone(&bent.is_stopped), serve(era));
        let upstream = authority(&server.url());
        thread::spawn(move || {
            let (shared, _server) = (Arc::new((bug, upstream, is_stopped)), server);
            for client in listener.incoming().flatten().take_while(|_| !shared.2.load(SeqCst)) {
                let shared = Arc::clone(&shared);
                thread::spawn(move || relay(client, era, &shared.1, &shared.0, &shared.2));
            }
        });
        bent
    }

    /// Changes the last message of each reply.
    pub fn editing(era: Era, edit: impl Fn(&Request, &mut Value) + Send + Sync + 'static) -> Self {
        Self::new(era, move |request, forward| {
            let mut reply = forward(request);
            reply.messages.last_mut().into_iter().for_each(|message| edit(request, message));
            reply
        })
    }

    pub fn target(&self) -> Target {
        Target::url(&self.url).unwrap()
    }
}

impl Drop for Bent {
    fn drop(&mut self) {
        self.is_stopped.store(true, SeqCst);
        let _ = TcpStream::connect(authority(&self.url));
    }
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&[u8]> {
        self.headers
            .iter()
            .find(|(other, _)| other.eq_ignore_ascii_case(name))
            .map(|(_, value)| &value[..])
    }

    pub fn is(&self, method: &str) -> bool {
        self.json["method"] == method
    }

    pub fn calls(&self, tool: &str) -> bool {
        self.is("tools/call") && self.json["params"]["name"] == tool
    }

    pub fn with(&self, edit: impl FnOnce(&mut Value)) -> Self {
        let mut changed = self.clone();
        edit(&mut changed.json);
        Self { body: changed.json.to_string().into(), ..changed }
    }

    pub fn faults(&self) -> Faults {
        let is_spoken = |revision: &Revision| self.era == Era::Dual || revision.era() == self.era;
        let revisions: Vec<_> = Revision::ALL.into_iter().filter(is_spoken).collect();
        let tool = |name: &str| ToolPolicy { name: name.into(), ..ToolPolicy::default() };
        let mirrors = vec![Mirror { name: "Region".into(), path: vec!["region".into()] }];
        let tools = vec![tool("echo"), tool("book"), ToolPolicy { mirrors, ..tool("regional") }];
        let policy = Policy { sessions: true, ..Policy::new(&revisions, tools) };
        // Only the revisions before 2025-06-18 send no version header.
        let revision = self
            .header("mcp-protocol-version")
            .map_or(Revision::V2025_03_26, |_| Revision::LATEST_LEGACY);
        let negotiated = self
            .header("mcp-session-id")
            .filter(|id| !id.starts_with(b"mcpvolley"))
            .map(|_| revision);
        let context = Context { transport: Transport::Http(self.verb.as_str().into()), negotiated };
        classify(&policy, context, &self.headers[..], &self.body).faults
    }

    /// A success, whatever was asked.
    pub fn served(&self) -> Reply {
        let result =
            json!({"resultType": "complete", "content": [], "_meta": {meta::SERVER_INFO: {}}});
        Reply::new(200, [json!({"jsonrpc": "2.0", "id": self.json["id"], "result": result})])
    }

    pub fn refused(&self, status: u16, code: i64) -> Reply {
        let error = json!({"code": code, "message": "No"});
        Reply::new(status, [json!({"jsonrpc": "2.0", "id": self.json["id"], "error": error})])
    }
}

impl Reply {
    pub fn new(status: u16, messages: impl IntoIterator<Item = Value>) -> Self {
        Self { status, headers: String::new(), messages: messages.into_iter().collect() }
    }
}

/// Leaves `echo`, `regional` and `book` as all that a server offers, which keeps a test short.
pub fn trim(mut reply: Reply) -> Reply {
    let result = reply.messages.last_mut().and_then(|last| last.get_mut("result")?.as_object_mut());
    let Some(result) = result else { return reply };
    result.remove("nextCursor");
    if let Some(capabilities) = result.get_mut("capabilities") {
        *capabilities = json!({"tools": {}});
    }
    if let Some(Value::Array(tools)) = result.get_mut("tools") {
        tools.retain(|tool| ["echo", "regional", "book"].iter().any(|name| tool["name"] == *name));
    }
    reply
}

fn authority(url: &str) -> String {
    url.split('/').nth(2).unwrap().to_owned()
}

fn relay(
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
    type Members<'a> = std::collections::HashMap<String, &'a serde_json::value::RawValue>;
    match serde_json::from_slice::<Members>(&request.body) {
        Ok(members) if request.json["id"].is_f64() => body.replace(
            &format!(r#""id":{}"#, request.json["id"]),
            &format!(r#""id":{}"#, members["id"]),
        ),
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
