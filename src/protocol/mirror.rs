//! Body values mirrored into HTTP headers: the base64 sentinel and `x-mcp-header` annotations.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use serde_json::Value;

const SENTINEL_START: &str = "=?base64?";
const SENTINEL_END: &str = "?=";
const ANNOTATION: &str = "x-mcp-header";

/// The prefix of every header that mirrors a tool argument.
pub const PARAM_PREFIX: &str = "Mcp-Param-";

/// The member of `params` that `Mcp-Name` mirrors for this method.
pub fn name_source(method: &str) -> Option<&'static str> {
    match method {
        "tools/call" | "prompts/get" => Some("name"),
        "resources/read" => Some("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" => Some("taskId"),
        _ => None,
    }
}

/// Whether RFC 9110 allows this byte in a header value, leaving out obsolete non-ASCII text.
pub fn is_header_byte(byte: u8) -> bool {
    matches!(byte, b'\t' | 0x20..=0x7e)
}

pub fn is_header_text(value: &[u8]) -> bool {
    value.iter().copied().all(is_header_byte)
}

fn sentinel_payload(value: &str) -> Option<&str> {
    value.strip_prefix(SENTINEL_START)?.strip_suffix(SENTINEL_END)
}

/// `value` in the base64 sentinel, whether or not it needs it.
pub fn sentinel(value: &str) -> String {
    format!("{SENTINEL_START}{}{SENTINEL_END}", BASE64_STANDARD.encode(value))
}

/// `value` as an `Mcp-Name` or `Mcp-Param-*` header carries it.
pub fn encode(value: &str) -> Cow<'_, str> {
    let plain = value.bytes().all(|byte| matches!(byte, 0x20..=0x7e))
        && value.trim_ascii().len() == value.len()
        && !(value.starts_with(SENTINEL_START) && value.ends_with(SENTINEL_END));
    if plain { Cow::Borrowed(value) } else { Cow::Owned(sentinel(value)) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("holds a byte outside visible ASCII")]
    InvalidByte,
    #[error("is not valid base64 of UTF-8 text")]
    InvalidBase64,
    #[error("lacks its base64 padding")]
    Unpadded,
}

/// The value that an `Mcp-Name` or `Mcp-Param-*` header stands for.
pub fn decode(header: &[u8]) -> Result<Cow<'_, str>, DecodeError> {
    let text = str::from_utf8(header)
        .ok()
        .filter(|_| is_header_text(header))
        .ok_or(DecodeError::InvalidByte)?;
    let Some(payload) = sentinel_payload(text) else { return Ok(Cow::Borrowed(text)) };
    let bytes = BASE64_STANDARD.decode(payload).map_err(|_| {
        let unpadded = BASE64_STANDARD_NO_PAD.decode(payload).is_ok();
        if unpadded { DecodeError::Unpadded } else { DecodeError::InvalidBase64 }
    })?;
    String::from_utf8(bytes).map(Cow::Owned).map_err(|_| DecodeError::InvalidBase64)
}

/// A tool argument that is mirrored into `Mcp-Param-{name}`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[warn(missing_docs)]
pub struct Mirror {
    /// The value of its `x-mcp-header` annotation.
    pub name: String,
    /// The chain of property names from the root of `arguments`.
    pub path: Vec<String>,
}

impl Mirror {
    /// The text of the mirrored argument before encoding, or `None` when the header is left out.
    pub fn value<'a>(&self, arguments: &'a Value) -> Option<Cow<'a, str>> {
        match self.path.iter().try_fold(arguments, |value, key| value.get(key))? {
            Value::String(text) => Some(Cow::Borrowed(text)),
            value @ (Value::Bool(_) | Value::Number(_)) => Some(Cow::Owned(value.to_string())),
            _ => None,
        }
    }
}

/// Why a tool's `x-mcp-header` annotations make it unusable over HTTP.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AnnotationError {
    #[error("x-mcp-header {0} is not a valid header name")]
    NotAToken(String),
    #[error("x-mcp-header {0:?} is used twice")]
    Duplicate(String),
    #[error("x-mcp-header {0:?} is on a property that is not a string, integer or boolean")]
    NotPrimitive(String),
    #[error("x-mcp-header {0:?} is not reached through `properties` alone")]
    Unreachable(String),
}

/// The mirrored arguments that a tool's `inputSchema` declares.
pub fn annotations(input_schema: &Value) -> Result<Vec<Mirror>, AnnotationError> {
    let mut found = Vec::new();
    collect(input_schema, Some(&[]), &mut found)?;
    Ok(found)
}

/// `path` is `None` once the walk has left the chain of `properties`.
fn collect(
    schema: &Value,
    path: Option<&[&str]>,
    found: &mut Vec<Mirror>,
) -> Result<(), AnnotationError> {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(schemas) => {
            return schemas.iter().try_for_each(|schema| collect(schema, None, found));
        }
        _ => return Ok(()),
    };
    for (keyword, value) in keywords {
        let members = || value.as_object().into_iter().flatten();
        match keyword.as_str() {
            ANNOTATION => found.push(annotation(schema, value, path, found)?),
            "properties" => members().try_for_each(|(name, property)| {
                collect(
                    property,
                    path.map(|path| [path, &[name.as_str()]].concat()).as_deref(),
                    found,
                )
            })?,
            "$defs" | "definitions" | "patternProperties" | "dependentSchemas" => {
                members().try_for_each(|(_, schema)| collect(schema, None, found))?
            }
            // These hold instances, in which the annotation's name is only data.
            "const" | "default" | "enum" | "examples" => {}
            _ => collect(value, None, found)?,
        }
    }
    Ok(())
}

fn annotation(
    schema: &Value,
    name: &Value,
    path: Option<&[&str]>,
    found: &[Mirror],
) -> Result<Mirror, AnnotationError> {
    let name = name
        .as_str()
        .filter(|name| http::HeaderName::from_bytes(name.as_bytes()).is_ok())
        .ok_or_else(|| AnnotationError::NotAToken(name.to_string()))?
        .to_owned();
    let Some(path @ [_, ..]) = path else { return Err(AnnotationError::Unreachable(name)) };
    if found.iter().any(|other| other.name.eq_ignore_ascii_case(&name)) {
        return Err(AnnotationError::Duplicate(name));
    }
    let is_primitive =
        |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
    let primitive = match &schema["type"] {
        Value::Array(kinds) => {
            kinds.iter().any(is_primitive)
                && kinds.iter().all(|kind| is_primitive(kind) || kind == "null")
        }
        kind => is_primitive(kind),
    };
    if !primitive {
        return Err(AnnotationError::NotPrimitive(name));
    }
    Ok(Mirror { name, path: path.iter().map(|&key| key.to_owned()).collect() })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_unsafe_values_are_wrapped_and_all_come_back() {
        for (value, wrapped) in [
            ("eu west", false),
            ("", false),
            ("Zürich", true),
            (" lead", true),
            ("a\r\nX-Evil: 1", true),
            ("=?base64?x?=", true),
            ("=?base64?=", true),
        ] {
            let header = encode(value);
            assert_eq!(header != value, wrapped, "{value:?}");
            assert_eq!(decode(header.as_bytes()).unwrap(), value);
        }
        assert_eq!(decode(b"Z\xfcrich"), Err(DecodeError::InvalidByte));
        assert_eq!(decode(b"=?base64?!!?="), Err(DecodeError::InvalidBase64));
    }

    #[test]
    fn nested_annotations_are_read_at_their_path() {
        let schema = json!({"properties": {"a": {"properties": {"b": {"type": "integer", "x-mcp-header": "B"}}}}});
        let [mirror] = &annotations(&schema).unwrap()[..] else {
            panic!("expected one annotation")
        };
        assert_eq!(mirror.value(&json!({"a": {"b": -7}})).unwrap(), "-7");
        assert_eq!(mirror.value(&json!({"a": {"b": null}})), None);
    }

    #[test]
    fn invalid_annotations_are_named() {
        let marked = |kind: &str, name: &str| json!({"type": kind, "x-mcp-header": name});
        let error =
            |properties: Value| annotations(&json!({"properties": properties})).unwrap_err();
        assert!(matches!(
            error(json!({"a": marked("string", "a b")})),
            AnnotationError::NotAToken(_)
        ));
        assert!(matches!(
            error(json!({"a": marked("number", "A")})),
            AnnotationError::NotPrimitive(_)
        ));
        assert!(matches!(
            error(json!({"a": {"items": marked("string", "A")}})),
            AnnotationError::Unreachable(_)
        ));
        let twice = json!({"a": marked("string", "A"), "b": marked("string", "a")});
        assert!(matches!(error(twice), AnnotationError::Duplicate(_)));
    }
}
