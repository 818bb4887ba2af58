//! JSON pointers that are followed through JSON text, without building a `Value`.

use std::borrow::Cow;

use crate::{
    input::error::{Result, refuse},
    protocol::{Raw, unquote},
};

/// The keys of an RFC 6901 pointer.
pub fn parse(pointer: &str) -> Result<Vec<String>> {
    if !pointer.is_empty() && !pointer.starts_with('/') {
        refuse!("{pointer:?} is not a JSON pointer, such as \"/structuredContent/id\"");
    }
    Ok(pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~")).collect())
}

/// The JSON at `path`. A path that goes on past a string is followed into the JSON that it holds.
pub fn find<'a>(json: &'a str, path: &[impl AsRef<str>]) -> Option<Cow<'a, str>> {
    if path.is_empty() {
        return Some(Cow::Borrowed(json));
    }
    match Raw::follow(json, path)? {
        (found, []) => Some(Cow::Borrowed(found.text())),
        (string, rest) => {
            find(&unquote(string.text()), rest).map(|found| found.into_owned().into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_goes_through_objects_arrays_and_strings() {
        let json =
            r#" {"a": 1, "a": [0, {"0": true}], "s": "{\"k\": [7]}", "b\u0061d": "{", "n": 5}"#;
        for (pointer, found) in [
            ("/a/1/0", Some("true")),
            ("/a/1", Some(r#"{"0": true}"#)),
            ("/s/k/0", Some("7")),
            ("/bad", Some(r#""{""#)),
            ("/bad/x", None),
            ("/a/2", None),
            ("/a/x", None),
            ("/n/0", None),
        ] {
            assert_eq!(find(json, &parse(pointer).unwrap()).as_deref(), found, "{pointer}");
        }
    }
}
