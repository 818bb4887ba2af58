//! The parts of a reply that expectations and captures look at.

use std::{borrow::Cow, cell::RefCell};

use serde_json::Value;

use crate::{
    protocol::{ErrorClass, Failure, reply::Ending, tree},
    workload::{Vars, pointer, template::Template},
};

/// The text of a tool's result, a resource or a prompt; the values of a completion; the message
/// of an error; or else the whole result as JSON.
pub fn text<'a>(ending: &'a Ending<'_>) -> Cow<'a, str> {
    let result = match ending {
        Ending::Result(result) if result.content.is_some() => return result.text(),
        Ending::Result(result) => result.json(),
        Ending::Error(error) => return Cow::Borrowed(&error.message),
        Ending::Status(_, detail) => return Cow::Borrowed(detail),
    };
    let value = tree::parse(result).unwrap_or_default();
    let places =
        [("/contents", "/text"), ("/messages", "/content/text"), ("/completion/values", "")];
    let joined = places.into_iter().find_map(|(list, text)| {
        let items = value.pointer(list)?.as_array()?.iter();
        Some(items.filter_map(|item| item.pointer(text)?.as_str()).collect::<Vec<_>>().join("\n"))
    });
    joined.map_or(Cow::Borrowed(result), Cow::Owned)
}

/// The JSON at `path` in the result, or in the error object.
pub fn json<'a>(ending: &'a Ending<'_>, path: &[String]) -> Option<Cow<'a, str>> {
    match (ending, path.split_first().map(|(first, rest)| (first.as_str(), rest))) {
        (Ending::Result(result), Some(("content", rest))) => {
            pointer::find(result.content?.text(), rest)
        }
        (Ending::Result(result), Some(("structuredContent", rest))) => {
            pointer::find(result.structured_content?.text(), rest)
        }
        (Ending::Result(result), _) => pointer::find(result.json(), path),
        (Ending::Error(error), Some(("data", rest))) => pointer::find(error.data?.text(), rest),
        (Ending::Error(error), Some(("code", []))) => Some(error.code.to_string().into()),
        (Ending::Error(error), Some(("message", []))) => {
            Some(Value::from(&*error.message).to_string().into())
        }
        _ => None,
    }
}

/// Renders into a buffer that the thread reuses.
pub fn with_rendered<T>(template: &Template, vars: &Vars, read: impl FnOnce(&str) -> T) -> T {
    thread_local!(static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    BUFFER.with_borrow_mut(|buffer| {
        buffer.clear();
        template.render(vars, buffer);
        read(str::from_utf8(buffer).expect("templates render text"))
    })
}

#[cold]
pub fn unmet(detail: String) -> Failure {
    Failure::new(ErrorClass::Expectation, detail)
}
