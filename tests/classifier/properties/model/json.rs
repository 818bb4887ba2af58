//! What `serde_json` makes of a body.

use std::fmt;

use mcpvolley::protocol::rules::Rule;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Value, value::RawValue};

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
    // `Value` gives a key that starts like this a meaning of its own, so it gets another name.
    let value = serde_json::from_str(&text.replace("$serde_json", "$serde-json"));
    Ok((text, value.map_err(|_| Rule::JsonValue)?))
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
pub fn members(json: &str) -> Vec<(String, &str)> {
    struct Pairs;

    impl<'de> Visitor<'de> for Pairs {
        type Value = Vec<(String, &'de str)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut pairs = Vec::new();
            while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
                pairs.push((key, value.get()));
            }
            Ok(pairs)
        }
    }
    if !json.trim_start().starts_with('{') {
        return Vec::new();
    }
    serde_json::Deserializer::from_str(json).deserialize_map(Pairs).expect("valid JSON")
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
