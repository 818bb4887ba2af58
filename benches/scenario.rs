//! What a scenario adds to each call: rendering, judging, capturing and answering.

use std::{fmt::Write, fs, hint::black_box, path::Path, time::Duration};

use criterion::{Criterion, criterion_group, criterion_main};
use mcpvolley::{
    protocol::{
        Tool,
        reply::{Ending, Message},
    },
    scenario::{Flags, Plan},
    workload::{Script, Vars},
};
use serde_json::json;

const ROWS: usize = 1_000_000;
const REPLY: &str = r#"{"jsonrpc":"2.0","id":1,"result":{"resultType":"complete","content":[{"type":"text","text":"order 12345"}],"structuredContent":{"id":12345},"isError":false}}"#;

fn script(directory: &Path, call: &str) -> Script {
    let region = json!({"type": "string", "x-mcp-header": "Region"});
    let input = json!({"properties": {"region": region, "n": {"type": "integer"}}});
    let output = json!({"properties": {"id": {"type": "integer"}}, "required": ["id"]});
    let tools = json!([
        {"name": "plain", "inputSchema": input},
        {"name": "checked", "inputSchema": input, "outputSchema": output},
    ]);
    let tools: Vec<Tool> = serde_json::from_value(tools).unwrap();
    let path = directory.join("bench.toml");
    fs::write(&path, format!("target.command = 'unused'\n{call}")).unwrap();
    Plan::new(Some(&path), Flags::default()).unwrap().workload.bind(&tools, true, 1).unwrap()
}

fn scenarios(criterion: &mut Criterion) {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let (mut csv, mut lines) = (String::from("email,n,city\n"), String::new());
    for n in 0..ROWS {
        writeln!(csv, "user{n}@example.com,{n},Lisbon").unwrap();
        writeln!(lines, r#"{{"email":"user{n}@example.com","n":{n},"city":"Lisbon"}}"#).unwrap();
    }
    fs::write(directory.join("rows.csv"), csv).unwrap();
    fs::write(directory.join("rows.jsonl"), lines).unwrap();
    let call = |rest: &str| format!("[[call]]\ntool = 'plain'\n{rest}");
    let data = |file: &str| {
        format!("data.d.file = '{file}'\n{}", call("args = { m = '{{d.email}}', n = '{{d.n}}' }"))
    };

    let Ok(Message::Result { result, .. }) = Message::parse(REPLY.as_bytes()) else { panic!() };
    let ending = Ending::Result(result);
    let (mut vars, mut params, mut headers) = (Vars::default(), Vec::new(), Vec::new());
    for (name, scenario) in [
        ("plain", call("args.m = 'hello'")),
        ("random", call("args = { m = '{{uuid}} {{string 32}}', n = '{{int 1 999}}' }")),
        ("mirrored", call("args.region = 'eu-{{seq}}'")),
        ("csv", data("rows.csv")),
        ("text", call("expect.text = 'order 12345'")),
        ("pointer", call("capture.id = '/structuredContent/id'")),
        ("regex", call(r"capture.id = { regex = 'order (\d+)' }")),
        ("output_schema", "[[call]]\ntool = 'checked'".into()),
    ] {
        let (script, mut index) = (script(directory, &scenario), 0);
        criterion.bench_function(&format!("call/{name}"), |bencher| {
            bencher.iter(|| {
                index += 1;
                params.clear();
                headers.clear();
                let step = &script.steps[script.begin(index, &mut vars).start];
                step.render(&mut vars, &mut params, &mut headers);
                step.judge(black_box(&ending), &mut vars).unwrap();
            });
        });
    }

    let answers = script(directory, &call("")).answers;
    let schema =
        json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
    let form = json!({"mode": "form", "message": "Name?", "requestedSchema": schema}).to_string();
    let form = mcpvolley::protocol::Raw::parse(&form);
    criterion.bench_function("answer", |bencher| {
        bencher.iter(|| {
            params.clear();
            answers.answer("elicitation/create", form, &mut vars, &mut params).unwrap()
        });
    });
    for file in ["rows.csv", "rows.jsonl"] {
        let scenario = data(file);
        criterion
            .bench_function(&format!("load/{file}"), |b| b.iter(|| script(directory, &scenario)));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(600));
    targets = scenarios
}
criterion_main!(benches);
