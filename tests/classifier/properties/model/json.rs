//! What `serde_json` makes of a body.

use mcpvolley::protocol::rules::Rule;
use serde::de::IgnoredAny;
use serde_json::Value;

pub type Parsed<'a> = Result<(&'a str, Value), Rule>;

pub fn parse(body: &[u8]) -> Parsed<'_> {
    if body.len() > 4 * 1024 * 1024 {
        return Err(Rule::BodySize);
    }
    let text = str::from_utf8(body).map_err(|_| Rule::JsonEncoding)?;
    if text.starts_with('\u{feff}') {
        return Err(Rule::JsonEncoding);
    }
    // Ignoring a value checks its grammar and nothing else.
    let grammar = |text| serde_json::from_str::<IgnoredAny>(text);
    if let Some(prefix) = up_to_depth_101(text)
        && grammar(prefix).is_err_and(|error| error.is_eof())
    {
        return Err(Rule::JsonDepth);
    }
    grammar(text).map_err(|_| Rule::JsonSyntax)?;
    Ok((text, serde_json::from_str(text).map_err(|_| Rule::JsonValue)?))
}

fn up_to_depth_101(text: &str) -> Option<&str> {
    let (mut depth, mut quoted, mut escaped) = (0, false, false);
    let end = text.bytes().position(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            b'[' | b'{' if !quoted => depth += 1,
            b']' | b'}' if !quoted => depth -= 1,
            _ => {}
        }
        depth == 101
    });
    end.map(|end| &text[..=end])
}

/// The members of an object as they were written, which a `Value` forgets. Other values have none.
pub fn members<'a>(json: &'a str) -> Vec<(String, &'a str)> {
    if !json.trim_start().starts_with('{') {
        return Vec::new();
    }
    let member = |[key, value]: &[&'a str; 2]| (serde_json::from_str(key).expect("a key"), *value);
    parts(json).as_chunks().0.iter().map(member).collect()
}

/// The text of each item of a valid array, or of each key and each value of a valid object.
pub fn parts(json: &str) -> Vec<&str> {
    let (mut parts, mut rest) = (Vec::new(), &json.trim_start()[1..]);
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\n', '\r', ',', ':']);
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let Some(Ok(_)) = values.next() else { return parts };
        let (part, after) = rest.split_at(values.byte_offset());
        parts.push(part);
        rest = after;
    }
}

/// The text of the value at `path`.
pub fn text_at<'a, K: AsRef<str>>(json: &'a str, path: &[K]) -> Option<&'a str> {
    path.iter().try_fold(json, |json, key| {
        members(json).into_iter().rfind(|(name, _)| name == key.as_ref()).map(|(_, value)| value)
    })
}

pub fn is_string_or_integer(value: &Value) -> bool {
    value.is_string() || value.as_f64().is_some_and(|number| number == number.trunc())
}
