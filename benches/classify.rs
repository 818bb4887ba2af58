//! The classifier beside `serde_json::Value`, at three sizes, and on input past its limits.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use mcpvolley::protocol::{
    Revision,
    classify::{Context, MAX_BODY, Policy, ToolPolicy, Transport, Verb, classify},
    rules::Rule,
};
use serde_json::Value;

const POST: Context = Context { transport: Transport::Http(Verb::Post), negotiated: None };
const HEADERS: &[(&str, &str)] = &[
    ("host", "127.0.0.1:8080"),
    ("content-type", "application/json"),
    ("accept", "application/json, text/event-stream"),
    ("mcp-protocol-version", "2026-07-28"),
    ("mcp-method", "tools/call"),
    ("mcp-name", "echo"),
    ("content-length", "280"),
];

fn call(text: &str) -> String {
    let meta = r#"{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientInfo":{"name":"a","version":"1"},"io.modelcontextprotocol/clientCapabilities":{}}"#;
    let params = format!(r#"{{"name":"echo","arguments":{{"text":{text}}},"_meta":{meta}}}"#);
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#)
}

fn benchmarks(criterion: &mut Criterion) {
    let echo = ToolPolicy { name: "echo".into(), ..ToolPolicy::default() };
    let policy = Policy::new(&Revision::ALL, vec![echo]);
    let faults = |body: &str| {
        let classified = classify(&policy, POST, black_box(HEADERS), black_box(body.as_bytes()));
        black_box(classified).faults.decisive()
    };

    let small = call(r#""hi there""#);
    assert_eq!(small.len(), 280);
    let rows = |count| call(&format!("[{}0]", r#"{"key":"some text","n":12.5},"#.repeat(count)));
    let mut group = criterion.benchmark_group("valid");
    for body in [small, rows(1_000), rows(100_000)] {
        assert_eq!(faults(&body), None);
        group.throughput(Throughput::Bytes(body.len() as u64));
        group
            .bench_function(BenchmarkId::new("classify", body.len()), |b| b.iter(|| faults(&body)));
        group.bench_function(BenchmarkId::new("value", body.len()), |b| {
            b.iter(|| serde_json::from_slice::<Value>(black_box(body.as_bytes())).unwrap());
        });
    }
    group.finish();

    let deep = call(&("[".repeat(100_000) + &"]".repeat(100_000)));
    let large = call(&format!("{:?}", "x".repeat(MAX_BODY)));
    for (body, rule) in [(deep, Rule::JsonDepth), (large, Rule::BodySize)] {
        assert_eq!(faults(&body), Some(rule));
        criterion.bench_function(&format!("refused/{rule}"), |b| b.iter(|| faults(&body)));
    }
}

criterion_group!(benches, benchmarks);
criterion_main!(benches);
