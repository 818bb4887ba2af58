use std::collections::BTreeSet;

use mcpvolley::{protocol::mirror, scenario::Workload};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::support::*;

fn values(template: &str, flows: u64) -> Vec<Value> {
    let script = script(&format!("[[call]]\ntool = 'any'\nargs.v = '''{template}'''"));
    arguments(&script, flows).iter_mut().map(|arguments| arguments["v"].take()).collect()
}

fn distinct(values: &[Value]) -> BTreeSet<String> {
    values.iter().map(Value::to_string).collect()
}

#[test]
fn a_lone_placeholder_keeps_its_type() {
    assert_eq!(values("{{seq 7}}", 2), [7, 8]);
    assert_eq!(values("n{{ seq }}", 2), ["n0", "n1"]);
    assert_eq!(values("{{seq | string}}", 1), ["0"]);
    assert_eq!(values("{{null}}", 1), [Value::Null]);
    assert_eq!(values("{{{{seq}} {}", 1), ["{{seq}} {}"]);
    assert_eq!(values("{{env.CARGO_PKG_NAME}}", 1), ["mcpvolley"]);
    let chosen = distinct(&values("{{choice 1 '2' true \"a | b\" eu}}", 200));
    assert_eq!(chosen, distinct(&[json!(1), json!("2"), json!(true), json!("a | b"), json!("eu")]));
}

#[test]
fn random_values_cover_their_range_and_no_more() {
    assert_eq!(distinct(&values("{{int -1 1}}", 200)), distinct(&[-1, 0, 1].map(Value::from)));
    assert_eq!(distinct(&values("{{bool}}", 50)).len(), 2);
    assert!(values("{{float 2 3}}", 50).iter().all(|v| (2.0..3.0).contains(&v.as_f64().unwrap())));
    let lengths = |template| -> BTreeSet<_> {
        values(template, 100).iter().map(|text| text.as_str().unwrap().len()).collect()
    };
    assert_eq!(lengths("{{string 0 2}}"), [0, 1, 2].into());
    assert_eq!(lengths("{{string 2KiB}}"), [2048].into());
    let ids = values("{{uuid}}", 5000);
    assert_eq!(distinct(&ids).len(), 5000);
    assert_eq!(uuid::Uuid::try_parse(ids[0].as_str().unwrap()).unwrap().get_version_num(), 4);
}

#[test]
fn values_depend_on_the_seed_and_the_flow_alone() {
    let run = |seed| {
        let call = "[[call]]\ntool = 'any'\nargs = { a = '{{uuid}}', b = '{{uuid}}', c = '{{id}}', d = '{{id}}' }";
        arguments(&script(&format!("load.seed = {seed}\nvars.id = '{{{{uuid}}}}'\n{call}")), 3)
    };
    assert_eq!(run(5), run(5));
    assert!(distinct(&run(5)).is_disjoint(&distinct(&run(6))));
    assert!(run(5).iter().all(|flow| flow["a"] != flow["b"] && flow["c"] == flow["d"]));
}

#[test]
fn every_stretch_of_a_run_and_every_shard_has_the_weights_proportions() {
    let script = script(&format!(
        "{ECHO}weight = 7\n{ECHO}weight = 0\n{ECHO}weight = 2.5\n{ECHO}weight = 0.5"
    ));
    let names: Vec<_> = script.steps.iter().map(|step| &step.name).collect();
    assert_eq!(names, ["echo", "echo-2", "echo-3"]);
    for (start, stride) in [(0, 1), (123_456, 1), (1, 4), (2, 3)] {
        let mut counts = [0i32; 3];
        (0..1000).for_each(|n| counts[Flow::begin(&script, start + n * stride).step] += 1);
        assert!(counts.iter().zip([700, 250, 50]).all(|(a, b)| (a - b).abs() <= 6), "{counts:?}");
    }
}

#[test]
fn arguments_are_generated_or_typed_from_the_input_schema() {
    let generated = arguments(&script(ECHO), 100);
    assert!(generated.iter().all(|arguments| arguments["message"].is_string()));
    assert!(distinct(&generated).len() > 8);
    let script = script(&format!("{ECHO}args = {{ message = '{{{{seq}}}}', on = 2027-01-31 }}"));
    assert_eq!(arguments(&script, 1), [json!({"message": "0", "on": "2027-01-31"})]);
}

#[test]
fn mirrored_headers_follow_generated_and_nested_arguments() {
    let generated = script("[[call]]\ntool = 'regional'");
    let nested = script("[[call]]\ntool = 'regional'\nargs.page.size = '{{int 1 999}}'");
    for index in 0..20 {
        let start = "Mcp-Method: tools/call\r\nMcp-Name: regional\r\nMcp-Param-";
        let (params, headers) = Flow::begin(&generated, index).render();
        let region = params["arguments"]["region"].as_str().unwrap();
        assert_eq!(headers, format!("{start}Region: {region}\r\n"));
        let (params, headers) = Flow::begin(&nested, index).render();
        assert_eq!(headers, format!("{start}Size: {}\r\n", params["arguments"]["page"]["size"]));
    }
}

#[test]
fn each_kind_of_call_has_its_method_and_params() {
    let completion = json!({
        "ref": {"type": "ref/resource", "uri": "a://{b}"},
        "argument": {"name": "b", "value": "0"},
        "context": {"arguments": {"c": "1"}},
    });
    for (call, headers, params) in [
        ("list = 'resource_templates'", "resources/templates/list", json!({})),
        ("resource = 'a://{{seq}}'", "resources/read\r\nMcp-Name: a://0", json!({"uri": "a://0"})),
        (
            "prompt = 'p'\nargs = '{\"n\": 1}'",
            "prompts/get\r\nMcp-Name: p",
            json!({"name": "p", "arguments": {"n": "1"}}),
        ),
        (
            "resource = 'a://{b}'\ncomplete = { argument = 'b', value = '{{seq}}' }\nargs.c = 1",
            "completion/complete",
            completion,
        ),
        ("method = 'x/y'\nargs.n = '{{seq}}'", "x/y", json!({"n": 0})),
    ] {
        let script = script(&format!("[[call]]\n{call}"));
        let expected = (params, format!("Mcp-Method: {headers}\r\n"));
        assert_eq!(Flow::begin(&script, 0).render(), expected);
        assert_eq!(script.steps[0].paginate, call.starts_with("list"));
    }
}

#[test]
fn no_header_is_written_unless_mirroring() {
    let tools = [mcpvolley::protocol::Tool { name: "t".into(), ..Default::default() }];
    let script = Workload::tool("t", None).unwrap().bind(&tools, false, 1).unwrap();
    let params = json!({"name": "t", "arguments": {}});
    assert_eq!(Flow::begin(&script, 0).render(), (params, String::new()));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_reaches_the_body_and_its_header_unchanged(text in "(?s)(.|[\"\\\\\r\n\0 ]|\\{\\{seq\\}\\}){0,12}") {
        let folder = Folder::new();
        folder.write("rows.jsonl", json!({"region": text}).to_string());
        for (args, expected) in [
            ("{ region = '{{rows.region}}' }", text.clone()),
            ("{ region = '{{rows.region}}/{{seq}}' }", format!("{text}/0")),
            ("'{{rows}}'", text.clone()),
        ] {
            let scenario = format!("data.rows.file = 'rows.jsonl'\n[[call]]\ntool = 'regional'\nargs = {args}");
            let (params, headers) = Flow::begin(&folder.script(&scenario).unwrap(), 0).render();
            prop_assert_eq!(&params["arguments"], &json!({"region": expected}));
            let lines: Vec<_> = headers.split_terminator("\r\n").collect();
            prop_assert_eq!(lines.len(), 3);
            let header = lines[2].strip_prefix("Mcp-Param-Region: ").unwrap();
            prop_assert_eq!(mirror::decode(header.as_bytes()).unwrap(), expected);
        }
    }
}
