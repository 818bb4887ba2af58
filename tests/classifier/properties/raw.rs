//! On any bytes, the classifier agrees with the model.
//!
//! An input is one byte that picks the HTTP method and the negotiated revision, `name:value`
//! lines, an empty line, and the body.

use mcpvolley::protocol::{
    Revision,
    classify::{Classification, Context, Message, Policy, Raw, Request, Transport, Verb, classify},
};
use serde_json::Value;

use super::{
    answer::assert_answer,
    model::{
        Model, Reading, Shape,
        json::{self, text_at},
        request::name_key,
    },
    worlds::POLICIES,
};

/// Checks the input against each of the five servers, over both transports: ten classifications.
pub fn check(data: &[u8]) {
    let [context, rest @ ..] = data else { return };
    let verb =
        [Verb::Get, Verb::Delete, Verb::Other].get(usize::from(context >> 4).wrapping_sub(13));
    let negotiated = Revision::ALL[..4].get(usize::from(context % 8));
    let (mut headers, mut body) = (Vec::new(), rest);
    while let Some((line, rest)) = split_once(body, b'\n') {
        body = rest;
        let Some((name, value)) = split_once(line, b':') else { break };
        headers.push((str::from_utf8(name).unwrap_or_default(), value));
    }
    let parsed = json::parse(body);
    for policy in POLICIES.iter() {
        let negotiated = negotiated.copied().filter(|one| policy.revisions.contains(one));
        for transport in [Transport::Stdio, Transport::Http(*verb.unwrap_or(&Verb::Post))] {
            let model =
                Model { policy, context: Context { transport, negotiated }, headers: &headers };
            compare_parsed(&model, body, &parsed);
        }
    }
}

fn split_once(bytes: &[u8], at: u8) -> Option<(&[u8], &[u8])> {
    bytes.iter().position(|&byte| byte == at).map(|index| (&bytes[..index], &bytes[index + 1..]))
}

pub fn compare(policy: &Policy, context: Context, headers: &[(&str, &[u8])], body: &[u8]) {
    compare_parsed(&Model { policy, context, headers }, body, &json::parse(body));
}

fn compare_parsed(model: &Model, body: &[u8], parsed: &json::Parsed) {
    let got = classify(model.policy, model.context, model.headers, body);
    agree(model.policy, model.context, &got, &model.read(body, parsed));
}

fn agree(policy: &Policy, context: Context, got: &Classification, reading: &Reading) {
    assert_eq!(got.revision, reading.revision);
    assert_answer(policy, context, got, &reading.want);
    let Ok(message) = &got.outcome else { return };
    match (message, &reading.shape) {
        (Message::Listen, Shape::Get) | (Message::EndSession, Shape::Delete) => {}
        (Message::Request(request), Shape::Request(text)) => {
            same_request(policy, request, text, got.revision.is_modern());
        }
        (Message::Notification { method, params }, Shape::Notification(text)) => {
            assert_eq!(Some(&**method), string_at(text, &["method"]).as_deref());
            assert_eq!(params.map(Raw::text), text_at(text, &["params"]));
        }
        (Message::Response { id, outcome }, Shape::Response(text)) => {
            assert_eq!(outcome.ok().map(Raw::text), text_at(text, &["result"]));
            assert_eq!(outcome.err().map(Raw::text), text_at(text, &["error"]));
            assert!(outcome.is_err() || id.map(Raw::text) == text_at(text, &["id"]));
        }
        (Message::Batch(messages), Shape::Batch(readings)) => {
            assert_eq!(messages.len(), readings.len());
            messages.iter().zip(readings).for_each(|(got, one)| agree(policy, context, got, one));
        }
        _ => panic!("the model does not read this as {message:?}"),
    }
}

fn string_at(text: &str, path: &[&str]) -> Option<String> {
    serde_json::from_str::<Value>(text_at(text, path)?).ok()?.as_str().map(str::to_owned)
}

fn same_request(policy: &Policy, request: &Request, text: &str, modern: bool) {
    let same = |part: Option<Raw>, json, path: &[&str]| {
        assert_eq!(part.map(Raw::text), text_at(json, path))
    };
    let params = text_at(text, &["params"]).unwrap_or("{}");
    let modern_params = if modern { params } else { "{}" };
    assert_eq!(Some(&*request.method), string_at(text, &["method"]).as_deref());
    same(Some(request.id), text, &["id"]);
    same(request.params, text, &["params"]);
    same(request.arguments, params, &["arguments"]);
    same(request.input_responses, modern_params, &["inputResponses"]);
    same(request.progress_token, params, &["_meta", "progressToken"]);
    if request.method == "initialize" {
        same(request.capabilities, params, &["capabilities"]);
    } else {
        same(
            request.capabilities,
            modern_params,
            &["_meta", "io.modelcontextprotocol/clientCapabilities"],
        );
    }
    let name = name_key(&request.method).and_then(|key| string_at(params, &[key]));
    assert_eq!(request.name.as_deref(), name.as_deref());
    assert_eq!(
        request.request_state.as_deref(),
        string_at(modern_params, &["requestState"]).as_deref()
    );
    let tool = request.tool.map(|index| &policy.tools[index].name);
    assert_eq!(tool, name.as_ref().filter(|_| request.method == "tools/call"));
}
