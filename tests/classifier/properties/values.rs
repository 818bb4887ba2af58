//! Header values and a server's messages.

use mcpvolley::protocol::{
    ErrorClass, Raw,
    mirror::{self, DecodeError},
    reply::{Message, numeric_id},
    rules::Rule,
};
use serde_json::Value;

use super::model::{http::decode, json};

pub fn sentinel(data: &[u8]) {
    let ours = mirror::decode(data).map(String::from).map_err(|error| match error {
        DecodeError::Unpadded => Rule::Base64Padding,
        _ => Rule::NameHeaderMalformed,
    });
    assert_eq!(ours, decode(data, Rule::NameHeaderMalformed));

    let text = String::from_utf8_lossy(data);
    let header = mirror::encode(&text);
    assert!(header.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && header.trim() == header);
    assert_eq!(mirror::decode(header.as_bytes()).as_ref(), Ok(&text));
}

pub fn reply(data: &[u8]) {
    let (message, parsed) = (Message::parse(data), json::parse(data));
    let (text, value) = match parsed {
        Ok(parsed) => parsed,
        Err(Rule::JsonSyntax | Rule::JsonEncoding) => return assert!(message.is_err()),
        // Members that nobody reads may be as deep or as odd as they like.
        Err(_) => return,
    };
    let same = |raw: Option<&str>, path: &[&str]| {
        let written = json::text_at(text, path).filter(|&json| json != "null");
        assert_eq!(raw, written);
    };
    let kinds = ["method", "result", "error"].map(|key| !value[key].is_null());
    assert!(message.is_err() || value["jsonrpc"] == "2.0");
    match message {
        Ok(Message::Result { id, result }) => {
            assert!(kinds == [false, true, false] && value["result"].is_object());
            same(Some(id.text()), &["id"]);
            same(result.content.map(Raw::text), &["result", "content"]);
            same(result.request_state.map(Raw::text), &["result", "requestState"]);
            same(result.input_requests.map(Raw::text), &["result", "inputRequests"]);
            assert_eq!(Some(result.json()), json::text_at(text, &["result"]));
            assert_eq!(result.is_error, value["result"]["isError"].as_bool());
            assert_eq!(result.result_type.is_some(), value["result"]["resultType"].is_string());
            assert!(
                value["id"].as_u64().is_none_or(|number| numeric_id(id.text()) == Some(number))
            );
            assert!(result.text().len() <= text.len());
        }
        Ok(Message::Error { id, error }) => {
            assert_eq!(kinds, [false, false, true]);
            same(id.map(Raw::text), &["id"]);
            same(error.data.map(Raw::text), &["error", "data"]);
            assert!(
                value["error"]["code"] == error.code && value["error"]["message"] == *error.message
            );
        }
        Ok(Message::Request { method, params, .. } | Message::Notification { method, params }) => {
            assert!(kinds == [true, false, false] && value["method"] == *method);
            same(params.map(Raw::text), &["params"]);
        }
        Err(failure) => {
            assert_eq!(failure.class, ErrorClass::Protocol);
            // A message is refused for a repeated key, which writing the value out again removes.
            let is_refused = Message::parse(value.to_string().as_bytes()).is_err();
            assert!(!is_refused || !is_plain_result(&value), "a good result is refused");
        }
    }
}

fn is_plain_result(message: &Value) -> bool {
    let result = &message["result"];
    message["jsonrpc"] == "2.0"
        && message["id"].is_number()
        && ["method", "error"].iter().all(|key| message.get(key).is_none())
        && result["content"].is_array()
        && result.get("resultType").is_none_or(|kind| kind == "complete")
        && result.get("isError").is_none_or(Value::is_boolean)
}
