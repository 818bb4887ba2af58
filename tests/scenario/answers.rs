use std::time::Duration;

use mcpvolley::{
    protocol::{Failure, Raw},
    workload::Script,
};
use serde_json::{Value, json};

use crate::support::*;

const ELICIT: &str = "elicitation/create";

fn ask(
    script: &Script,
    flow: u64,
    method: &str,
    params: &Value,
) -> Result<(Value, Duration), Failure> {
    let (params, mut out) = (params.to_string(), Vec::new());
    let mut flow = Flow::begin(script, flow);
    let think = script.answers.answer(method, Raw::parse(&params), &mut flow.vars, &mut out)?;
    Ok((serde_json::from_slice(&out).unwrap(), think))
}

fn form(message: &str, properties: Value) -> Value {
    json!({"message": message, "requestedSchema": {"type": "object", "properties": properties}})
}

#[test]
fn an_unscripted_form_is_accepted_with_valid_values() {
    let titled = json!([{"const": "a", "title": "A"}, {"const": "b", "title": "B"}]);
    let form = form(
        "",
        json!({
            "confirm": {"type": "boolean"},
            "news": {"type": "boolean", "default": false},
            "size": {"type": "string", "enum": ["s", "m"]},
            "kind": {"type": "string", "oneOf": titled},
            "kinds": {"type": "array", "minItems": 2, "items": {"anyOf": titled}},
            "e\"mail": {"type": "string", "format": "email"},
            "pin": {"type": "string", "minLength": 2, "maxLength": 3},
            "age": {"type": "integer", "minimum": 18, "maximum": 20},
        }),
    );
    let (answer, think) = ask(&script(ECHO), 0, ELICIT, &form).unwrap();
    assert_eq!((&answer["action"], think), (&json!("accept"), Duration::ZERO));
    let content = &answer["content"];
    let fixed = json!(["confirm", "news", "size", "kind", "kinds"].map(|field| &content[field]));
    assert_eq!(fixed, json!([true, false, "s", "a", ["a", "b"]]));
    let schema =
        jsonschema::options().should_validate_formats(true).build(&form["requestedSchema"]);
    assert!(schema.unwrap().is_valid(content) && content.as_object().unwrap().len() == 8);
}

#[test]
fn the_first_matching_answer_fills_the_fields_that_are_asked_for() {
    let script = script(&format!(
        "{ECHO}[[answer]]\nmessage = 'pay'\ndecline = 1\n[[answer]]\ncontent = {{ name = 'G{{{{seq}}}}', age = 3 }}\n[[answer]]\ncontent.confirm = false"
    ));
    let answer = |form| ask(&script, 4, ELICIT, &form).unwrap().0;
    assert_eq!(answer(form("Will you pay?", json!({"name": {}}))), json!({"action": "decline"}));
    let both = form("", json!({"name": {}, "ok": {"type": "boolean"}}));
    assert_eq!(answer(both)["content"], json!({"name": "G4", "ok": true}));
    assert_eq!(answer(form("", json!({"confirm": {}})))["content"], json!({"confirm": false}));
}

#[test]
fn actions_and_think_times_follow_the_script() {
    let script = script(&format!(
        "{ECHO}[[answer]]\naccept = 7\ndecline = 2\ncancel = 1\nthink = ['1s', '3s']"
    ));
    let answers: Vec<_> =
        (0..4000).map(|n| ask(&script, n, ELICIT, &form("", json!({}))).unwrap()).collect();
    for (action, expected) in [("accept", 2800), ("decline", 800), ("cancel", 400)] {
        let count = answers.iter().filter(|(answer, _)| answer["action"] == action).count();
        assert!(count.abs_diff(expected) < 100, "{count} of {action}");
    }
    let seconds = || answers.iter().map(|(_, think)| think.as_secs_f64());
    assert!(seconds().all(|seconds| (1.0..=3.0).contains(&seconds)));
    assert!((seconds().sum::<f64>() / 4000.0 - 2.0).abs() < 0.05);
}

#[test]
fn only_declared_questions_are_answered() {
    let url = json!({"mode": "url", "message": "", "url": URL});
    let plain = script(&format!("client.sampling = false\n{ECHO}"));
    assert_eq!(plain.answers.capabilities(), json!({"elicitation": {"form": {}}, "roots": {}}));
    assert_eq!(ask(&plain, 0, "roots/list", &json!({})).unwrap().0, json!({"roots": []}));
    for (method, params) in [
        (ELICIT, url.clone()),
        (ELICIT, json!({"message": "no schema"})),
        (ELICIT, form("", json!({"a": {"type": "array", "minItems": 1_000_000_000}}))),
        ("sampling/createMessage", json!({})),
        ("other/question", json!({})),
    ] {
        assert!(ask(&plain, 0, method, &params).is_err(), "{method} {params}");
    }

    let full = script(&format!(
        "client = {{ tasks = true, apps = true }}\n{ECHO}[[answer]]\nto = 'url'\n[[answer]]\nto = 'sampling'\ntext = 'hi'"
    ));
    assert_eq!(ask(&full, 0, ELICIT, &url).unwrap().0, json!({"action": "accept"}));
    let sampled = ask(&full, 0, "sampling/createMessage", &json!({"messages": []})).unwrap().0;
    assert_eq!(sampled["content"], json!({"type": "text", "text": "hi"}));
    let extensions = json!({
        "io.modelcontextprotocol/tasks": {},
        "io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]},
    });
    assert_eq!(full.answers.capabilities()["extensions"], extensions);
    assert_eq!(full.answers.capabilities()["elicitation"], json!({"form": {}, "url": {}}));
}
