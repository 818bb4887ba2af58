//! JSON pointers that are followed through JSON text, without building a `Value`.

use std::{borrow::Cow, fmt};

use serde::{
    Deserializer,
    de::{IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::error::{Result, refuse};
use crate::protocol::reply::Text;

/// The keys of an RFC 6901 pointer.
pub fn parse(pointer: &str) -> Result<Vec<String>> {
    if !pointer.is_empty() && !pointer.starts_with('/') {
        refuse!("{pointer:?} is not a JSON pointer, such as \"/structuredContent/id\"");
    }
    Ok(pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~")).collect())
}

/// The JSON at `path`. A path that goes on past a string is followed into the JSON that it holds.
pub fn find<'a>(json: &'a str, path: &[impl AsRef<str>]) -> Option<Cow<'a, str>> {
    let Some((key, rest)) = path.split_first() else { return Some(Cow::Borrowed(json)) };
    if json.starts_with('"') {
        return find(unquote(json).trim(), path).map(|found| Cow::Owned(found.into_owned()));
    }
    let child = serde_json::Deserializer::from_str(json).deserialize_any(Child(key.as_ref()));
    find(child.ok()??.get(), rest)
}

/// The text of a JSON string. Any other JSON is its own text.
pub fn unquote(json: &str) -> Cow<'_, str> {
    match json.strip_prefix('"').and_then(|json| json.strip_suffix('"')) {
        Some(text) if !text.contains('\\') => Cow::Borrowed(text),
        Some(text) => serde_json::from_str(json).map_or(Cow::Borrowed(text), Cow::Owned),
        None => Cow::Borrowed(json),
    }
}

struct Child<'k>(&'k str);

impl<'de> Visitor<'de> for Child<'_> {
    type Value = Option<&'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some(Text(key)) = members.next_key()? {
            if key == self.0 {
                found = Some(members.next_value()?);
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let (wanted, mut index, mut found) = (self.0.parse().ok(), 0usize, None);
        while let Some(item) = items.next_element()? {
            found = found.or((wanted == Some(index)).then_some(item));
            index += 1;
        }
        Ok(found)
    }
}
