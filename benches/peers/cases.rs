//! What is run, and the files that it needs.

use std::{fs, io, path::Path};

use serde_json::json;

use crate::support::responder::Ports;

const ECHO: &str = r#"--tool echo --args '{"message":"hello"}'"#;
const HEADERS: [(&str, &str); 5] = [
    ("Accept", "application/json, text/event-stream"),
    ("Content-Type", "application/json"),
    ("MCP-Protocol-Version", "2026-07-28"),
    ("Mcp-Method", "tools/call"),
    ("Mcp-Name", "echo"),
];

/// The command line of a case. `ours` stands for `mcpvolley run`, and `this` is the benchmark itself.
pub fn command(case: &str, ports: &Ports, seconds: u64, this: &str) -> Option<String> {
    let url = |path: &str| format!("http://127.0.0.1:{}/{path}", ports.plain);
    let (json, tls, http2) = (
        url("json"),
        format!("https://127.0.0.1:{}/json", ports.tls),
        format!("http://127.0.0.1:{}/json", ports.http2),
    );
    let headers = HEADERS.map(|(name, value)| format!("-H '{name}: {value}'")).join(" ");
    let ours = format!("ours --concurrency 64 --duration {seconds}s");
    let oha = format!("oha --no-tui -z {seconds}s -m POST -D body.json {headers}");
    Some(match case {
        "plain" => format!("{ours} {ECHO} --url {json}"),
        "wrk" => format!("wrk -t1 -c64 -d{seconds}s -s post.lua {headers} {json}"),
        "oha" => format!("{oha} -c 64 {json}"),
        "k6" => format!(
            "k6 run --no-usage-report --address '' --quiet --vus 64 --duration {seconds}s -e URL={json} k6.js"
        ),
        "floor" => format!("{this} --floor {} --seconds {seconds}", ports.plain),
        "book" => format!(r#"{ours} --tool book --args '{{"city":"Oslo"}}' --url {json}"#),
        "sse" => format!("{ours} {ECHO} --url {}", url("sse")),
        "legacy" => format!("{ours} {ECHO} --protocol 2025-11-25 --url {}", url("legacy")),
        "csv" => format!("{ours} csv.toml --url {json}"),
        "capture" => format!("{ours} capture.toml --url {json}"),
        "tls" => format!("{ours} {ECHO} --ca ca.pem --url {tls}"),
        "oha-tls" => format!("{oha} -c 64 --http-version 1.1 --cacert ca.pem {tls}"),
        "http2" => format!("{ours} {ECHO} --http2 --url {http2}"),
        "oha-http2" => format!("{oha} --http2 -c 1 -p 64 {http2}"),
        "h2load" => format!("h2load -c 1 -m 64 -D {seconds} -d body.json {headers} {http2}"),
        "stdio" => format!("{ours} {ECHO} -- {this} --respond-on-stdio"),
        "paced" => format!("ours --rate 5000 --duration {seconds}s {ECHO} --url {json}"),
        "100k-calls" => format!("ours --concurrency 64 --calls 100000 {ECHO} --url {json}"),
        "1m-calls" => format!("ours --concurrency 64 --calls 1000000 {ECHO} --url {json}"),
        "10k-connections" => {
            format!("ours --concurrency 10000 --duration {seconds}s {ECHO} --url {json}")
        }
        "10k-streams" => format!("{ours} listen.toml --url {}", url("listen")),
        _ => return None,
    })
}

pub fn write_files(directory: &Path, ports: &Ports) -> io::Result<()> {
    // The peers send what mcpvolley sends, with a fixed id.
    let mut body = Vec::new();
    let capabilities = mcpvolley::scenario::Workload::default_capabilities();
    let dialect =
        mcpvolley::protocol::Dialect::new(mcpvolley::protocol::Revision::LATEST, capabilities);
    dialect.write_request(
        1,
        "tools/call",
        [br#""name":"echo","arguments":{"message":"hello"}"#, b""],
        false,
        &mut body,
    );
    let body = String::from_utf8_lossy(&body);
    let tail = json!(body.split_once(":1,").map(|(_, tail)| tail));
    let headers = serde_json::Value::from_iter(HEADERS);
    let k6 = format!(
        r#"import http from 'k6/http';
import {{ check }} from 'k6';
export default function () {{
  const id = __VU * 1e7 + __ITER;
  const reply = http.post(__ENV.URL, `{{"jsonrpc":"2.0","id":${{id}},` + {tail}, {{ headers: {headers} }}).json();
  check(reply, {{ ok: r => r.id === id && !r.result.isError }});
}}"#
    );
    let rows: String = (0..100_000).map(|row| format!("message number {row}\n")).collect();
    let lines = HEADERS.map(|(name, value)| format!("{name}: {value}\r\n")).concat();
    let request = format!(
        "POST /json HTTP/1.1\r\nHost: 127.0.0.1\r\n{lines}Content-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let files = [
        ("body.json", &*body),
        ("post.lua", &format!("wrk.method = 'POST'\nwrk.body = [[{body}]]")),
        ("k6.js", &k6),
        ("request.http", &request),
        ("ca.pem", &ports.certificate_pem),
        ("rows.csv", &format!("message\n{rows}")),
        ("csv.toml", include_str!("csv.toml")),
        ("capture.toml", include_str!("capture.toml")),
        ("listen.toml", include_str!("listen.toml")),
    ];
    files.iter().try_for_each(|(name, text)| fs::write(directory.join(name), text))
}
