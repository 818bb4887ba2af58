//! The reference server behind a proxy, in which a test plants its bug.

use std::{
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
};
use serde_json::{Value, json};

use crate::{
    relay::{authority, relay},
    support::serve,
};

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
    pub era: Era,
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
        Self::at("127.0.0.1:0", era, bug)
    }

    pub fn at(
        address: &str,
        era: Era,
        bug: impl Fn(&Request, Forward) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind(address).unwrap();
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
