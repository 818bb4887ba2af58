//! What a request costs as its payload, its connections and its scenario grow.

use serde_json::{Value, json};

use crate::{Job, Table};

const BYTES: &[usize] = &[100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000];

pub const PLAIN: &str = "url = '{plain}/json'";
const SSE: &str = "url = '{plain}/sse'";
const GZIP: &str = "url = '{plain}/gzip'";
const LEGACY: &str = "url = '{plain}/legacy'\nprotocol = '2025-11-25'";
const TLS: &str = "url = '{tls}/json'\nca = 'ca.pem'";
const HTTP2: &str = "url = '{http2}/json'\nhttp2 = true";
const STDIO: &str = "command = ['{this}', '--respond-on-stdio']";

const FEW: &str = "concurrency = 8";
pub const ECHO: &str = "[[call]]\ntool = 'echo'\nargs = { message = 'hello' }\n";

pub fn tables() -> [Table; 5] {
    let replies = Table {
        title: "µs a request, by bytes of reply",
        sizes: BYTES,
        rows: vec![
            ("wrk, which checks nothing", |size| wrk(8, "").echoing(text(&prose(size)))),
            ("Prose", |size| load(PLAIN, FEW, ECHO).echoing(text(&prose(size)))),
            ("Prose in an event stream", |size| load(SSE, FEW, ECHO).echoing(text(&prose(size)))),
            ("Prose in gzip", |size| load(GZIP, FEW, ECHO).echoing(text(&prose(size)))),
            ("Prose over TLS", |size| load(TLS, FEW, ECHO).echoing(text(&prose(size)))),
            ("Prose over HTTP/2", |size| load(HTTP2, FEW, ECHO).echoing(text(&prose(size)))),
            ("Prose on stdio, both ends", |size| {
                load(STDIO, FEW, ECHO).echoing(text(&prose(size)))
            }),
            ("Japanese", |size| load(PLAIN, FEW, ECHO).echoing(text(&japanese(size)))),
            ("JSON in a text", |size| {
                load(PLAIN, FEW, ECHO).echoing(text(&records(size).to_string()))
            }),
            ("Records", |size| load(PLAIN, FEW, ECHO).echoing(structured(size))),
            ("Prose with `contains`", |size| {
                expecting("expect.contains = 'The end'").echoing(text(&prose(size)))
            }),
            ("Prose with `regex`", |size| {
                expecting(r"expect.regex = '\w+ end'").echoing(text(&prose(size)))
            }),
            ("Records with `json`", |size| {
                expecting("expect.json = { '/structuredContent/rows/0/id' = 0 }")
                    .echoing(structured(size))
            }),
            ("Records with a capture", |size| {
                expecting("capture.next = '/structuredContent/next'").echoing(structured(size))
            }),
            ("Records with an `outputSchema`", |size| {
                expecting("expect.output_schema = true")
                    .echoing(structured(size))
                    .with("tools.json", tool_with_output_schema().to_string())
            }),
        ],
    };
    let requests = Table {
        title: "µs a request, by bytes of arguments",
        sizes: BYTES,
        rows: vec![
            ("wrk", |size| wrk(8, &"a".repeat(size))),
            ("Fixed", |size| load(PLAIN, FEW, &sending(&"a".repeat(size)))),
            ("Fixed, over TLS", |size| load(TLS, FEW, &sending(&"a".repeat(size)))),
            ("Fixed, over HTTP/2", |size| load(HTTP2, FEW, &sending(&"a".repeat(size)))),
            ("Fixed, on stdio, both ends", |size| load(STDIO, FEW, &sending(&"a".repeat(size)))),
            ("A random string", |size| {
                load(PLAIN, FEW, &sending(&format!("{{{{string {size}}}}}")))
            }),
        ],
    };
    let connections = Table {
        title: "µs a request, by callers",
        sizes: &[1, 10, 100, 1_000, 10_000],
        rows: vec![
            ("wrk", |size| wrk(size, "hello")),
            ("HTTP/1.1", |size| callers(PLAIN, size)),
            ("Legacy sessions", |size| callers(LEGACY, size)),
            ("TLS", |size| callers(TLS, size)),
            ("HTTP/2", |size| callers(HTTP2, size)),
            ("stdio, both ends", |size| callers(STDIO, size)),
        ],
    };
    let scenarios = Table {
        title: "µs a request, by parts of the scenario",
        sizes: &[1, 10, 100, 1_000],
        rows: vec![
            ("Calls in a mix", |size| load(PLAIN, "concurrency = 64", &ECHO.repeat(size))),
            ("Steps of a flow", |size| load(PLAIN, "concurrency = 64", &flow(size))),
            ("Replicas", |size| {
                let urls: Vec<_> = (0..size).map(|n| format!("{{plain}}/json/{n}")).collect();
                callers(&format!("url = {urls:?}"), 64)
            }),
            ("Placeholders", |size| {
                load(PLAIN, "concurrency = 64", &sending(&"{{seq}} ".repeat(size)))
            }),
        ],
    };
    let rates = Table {
        title: "µs a request, by rate",
        sizes: &[1_000, 10_000, 100_000],
        rows: vec![
            ("Even", |size| load(PLAIN, &format!("rate = {size}"), ECHO)),
            ("Poisson", |size| load(PLAIN, &format!("rate = {size}\narrivals = 'poisson'"), ECHO)),
        ],
    };
    [replies, requests, connections, scenarios, rates]
}

fn load(target: &str, pace: &str, calls: &str) -> Job {
    Job {
        is_per_request: true,
        ..run(target, &format!("{pace}\nduration = '{{duration}}'"), calls)
    }
}

pub fn run(target: &str, load: &str, calls: &str) -> Job {
    Job {
        files: vec![("load.toml", format!("[target]\n{target}\n[load]\n{load}\n{calls}"))],
        command: "{ours} run load.toml --out result.json".to_owned(),
        library: Some("run load.toml".to_owned()),
        ..Job::default()
    }
}

/// Many callers get longer, so that their handshakes are a smaller part.
fn callers(target: &str, count: usize) -> Job {
    let length = if count < 1_000 { "{duration}" } else { "4s" };
    Job {
        is_per_request: true,
        ..run(target, &format!("concurrency = {count}\nduration = '{length}'"), ECHO)
    }
}

fn wrk(connections: usize, message: &str) -> Job {
    let params = json!({"name": "echo", "arguments": {"message": message}});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let seconds = if connections < 1_000 { 1 } else { 4 };
    Job {
        files: vec![("post.lua", format!("wrk.method = 'POST'\nwrk.body = [[{body}]]"))],
        command: format!("wrk -t1 -c{connections} -d{seconds}s -s post.lua {{plain}}/json"),
        is_per_request: true,
        ..Job::default()
    }
}

fn expecting(line: &str) -> Job {
    load(PLAIN, FEW, &format!("{ECHO}{line}"))
}

fn sending(message: &str) -> String {
    format!("[[call]]\ntool = 'echo'\nargs = {{ message = '{message}' }}")
}

/// Each step sends what the one before it captured.
fn flow(steps: usize) -> String {
    let step = |n: usize| {
        let message =
            n.checked_sub(1).map_or("hello".to_owned(), |last| format!("{{{{v{last}}}}}"));
        format!(
            "{}\ncapture.v{n} = '/content/0/text'\n",
            sending(&message).replace("call", "flow.step")
        )
    };
    "[[flow]]\n".to_owned() + &(0..steps).map(step).collect::<String>()
}

impl Job {
    pub fn with(mut self, name: &'static str, text: String) -> Self {
        self.files.push((name, text));
        self
    }

    fn echoing(self, result: Value) -> Self {
        self.with("echoed.json", result.to_string())
    }
}

fn text(text: &str) -> Value {
    json!({"resultType": "complete", "content": [{"type": "text", "text": text}]})
}

fn structured(bytes: usize) -> Value {
    json!({"resultType": "complete", "content": [], "structuredContent": records(bytes)})
}

/// Random words, with a line break or a quotation mark about every 80 bytes.
fn prose(bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let words: Vec<String> = (0..500)
        .map(|_| (0..random.usize(2..10)).map(|_| random.lowercase()).collect::<String>())
        .collect();
    let mut text = String::new();
    while text.len() + 10 < bytes {
        text += &words[random.usize(..words.len())];
        text.push(match random.u8(..50) {
            0..3 => '\n',
            3 => '"',
            _ => ' ',
        });
    }
    text + "The end"
}

fn japanese(bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    (0..bytes / 3)
        .map(|_| if random.u8(..20) == 0 { ' ' } else { random.char('ぁ'..'ヶ') })
        .collect()
}

fn records(bytes: usize) -> Value {
    let mut random = fastrand::Rng::with_seed(1);
    let row = |id: usize| {
        let name: String = (0..random.usize(4..24)).map(|_| random.alphabetic()).collect();
        let price = f64::from(random.u32(..100_000)) / 100.0;
        json!({"id": id, "name": name, "price": price, "in_stock": random.bool(), "tags": ["new", "sale"]})
    };
    json!({"rows": (0..bytes / 90).map(row).collect::<Value>(), "next": "page-2"})
}

fn tool_with_output_schema() -> Value {
    let of = |kind: &str| json!({"type": kind});
    let list = |items: Value| json!({"type": "array", "items": items});
    let row = json!({"type": "object", "required": ["id", "name"], "properties": {
        "id": of("integer"), "name": of("string"), "price": of("number"), "in_stock": of("boolean"),
        "tags": list(of("string")),
    }});
    let schema = json!({"type": "object", "properties": {"rows": list(row), "next": of("string")}});
    json!({"tools": [{"name": "echo", "inputSchema": of("object"), "outputSchema": schema}]})
}
