//! The parts of one call that cost the generator's own time: encoding, reply parsing and recording.

use std::{hint::black_box, time::Duration};

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use mcpvolley::{
    protocol::{
        Dialect, Revision, Tool,
        call::{Call, CallOptions},
        reply::Message,
    },
    scenario::Workload,
    stats::Histogram,
    wire::{Body, Part, ReplyParser},
    workload::Vars,
};
use serde_json::json;

const SIZES: [usize; 3] = [100, 10_000, 1_000_000];

fn encoding(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("encode");
    let dialect = Dialect::new(Revision::LATEST, Workload::default_capabilities());
    let tools = [Tool { name: "echo".to_owned(), ..Tool::default() }];
    let sized = SIZES.map(|size| (format!("{size} bytes"), "x".repeat(size)));
    for (name, message) in sized.into_iter().chain([("uuid".to_owned(), "{{uuid}}".to_owned())]) {
        let workload = Workload::tool("echo", Some(json!({"message": message}))).unwrap();
        let script = workload.bind(&tools, true, 1).unwrap();
        let (mut vars, mut call, mut id) = (Vars::default(), Call::default(), 0);
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                id += 1;
                let step = &script.steps[script.begin(id, &mut vars).start];
                let (params, headers) = call.begin(&step.method, CallOptions::default());
                step.render(&mut vars, params, headers);
                black_box(call.request(&dialect, id).1.len())
            });
        });
    }
}

fn parsing(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("parse");
    for size in SIZES {
        let content = json!([{"type": "text", "text": "x".repeat(size)}]);
        let message = json!({"jsonrpc": "2.0", "id": 7, "result": {"resultType": "complete", "content": content}});
        let bodies = [
            ("application/json", message.to_string()),
            ("text/event-stream", format!("data: {message}\n\n")),
        ];
        for (media, body) in bodies {
            let reply = format!(
                "HTTP/1.1 200 OK\r\nContent-Type: {media}\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
            let (mut parser, mut body) = (ReplyParser::default(), Body::default());
            group.throughput(Throughput::Bytes(reply.len() as u64));
            group.bench_function(BenchmarkId::new(media, size), |bencher| {
                bencher.iter(|| {
                    frame(black_box(reply.as_bytes()), &mut parser, &mut body);
                    assert!(matches!(Message::parse(body.message()), Ok(Message::Result { .. })));
                });
            });
        }
    }
}

fn frame(mut reply: &[u8], parser: &mut ReplyParser, body: &mut Body) {
    while let Some((taken, part)) = parser.advance(reply).unwrap() {
        reply = &reply[taken..];
        match part {
            Part::Framing => {}
            Part::Head => body.restart(parser.head()).unwrap(),
            Part::Data(data) => body.push(data).unwrap(),
            Part::End => body.end(),
        }
    }
    assert!(body.advance().unwrap());
}

fn recording(criterion: &mut Criterion) {
    let (mut histogram, mut random) = (Histogram::default(), fastrand::Rng::with_seed(1));
    criterion.bench_function("record/one time", |bencher| {
        bencher.iter(|| histogram.record(Duration::from_micros(random.u64(50..100_000))));
    });
    criterion
        .bench_function("record/pack an interval", |bencher| bencher.iter(|| histogram.pack()));
}

criterion_group!(benches, encoding, parsing, recording);
criterion_main!(benches);
