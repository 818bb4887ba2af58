//! Values whose name stands beside them, and is not their key: `{"name": "X", "value": …}`,
//! `["X", …]`, `["--x", …]`, `"X=…"` and `"X: …"`.

use serde_json::{Map, Value};

use super::{
    names::{is_credential, is_secret_field},
    scan::{Labelled, MAX_NAME_BYTES},
};

/// The name of each member, in order. That is its key, unless it is the value of a secret pair.
pub fn member_names(members: &Map<String, Value>) -> Vec<String> {
    let ends_in = |key: &str, endings: &[&str]| {
        let key = key.to_ascii_lowercase();
        endings.iter().any(|ending| key.ends_with(ending))
    };
    let mut labels = members.iter().filter(|(key, _)| ends_in(key, &["name", "key", "header"]));
    let label = labels.find_map(|(_, name)| name.as_str().filter(|name| is_secret_name(name)));
    let name = |key: &String| match label {
        Some(label) if ends_in(key, &["value", "values"]) => label.to_owned(),
        _ => key.clone(),
    };
    members.keys().map(name).collect()
}

/// The secret name of each item that follows one, in an array of two or after a flag.
pub fn item_names(items: &[Value]) -> Vec<Option<String>> {
    let is_flag = |item: &Value| item.as_str().is_some_and(|word| word.starts_with('-'));
    let name = |pair: &[Value]| {
        let is_pair = if is_flag(&pair[0]) { !is_flag(&pair[1]) } else { items.len() == 2 };
        let name = pair[0].as_str().filter(|name| is_pair && is_secret_name(name))?;
        Some(name.trim_start_matches('-').to_owned())
    };
    [None].into_iter().chain(items.windows(2).map(name)).collect()
}

/// The value of each line of `text` that is one `NAME=value` or `Name: value` with a secret name.
pub fn in_lines(text: &str) -> impl Iterator<Item = Labelled<'_>> {
    let mut next = 0;
    text.split_inclusive('\n').filter_map(move |line| {
        let start = next;
        next += line.len();
        let line = line.trim_end();
        let (name, value) = split(line.trim_start())?;
        let end = start + line.len();
        Some(Labelled { name, place: end - value.len()..end })
    })
}

fn split(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.split_at(line.find(['=', ':'])?);
    if !is_secret_name(name) {
        return None;
    }
    let value = rest[1..].trim_start();
    let is_one_pair = if rest.starts_with('=') {
        // A query or a connection string has further pairs, which stay readable.
        !value.split_once([';', '&', ',', ' ']).is_some_and(|(_, more)| more.contains('='))
    } else {
        // `auth:read` is a scope, and `secret://a` is a URI.
        let is_header = name.contains('-') || name.eq_ignore_ascii_case("authorization");
        rest.starts_with(": ") || is_header && !rest.starts_with("://")
    };
    let name = name.trim_start_matches('-');
    (is_one_pair && is_credential(name, value)).then_some((name, value))
}

/// Whether `text` is a secret's name, and not a sentence that mentions one.
fn is_secret_name(text: &str) -> bool {
    text.len() <= MAX_NAME_BYTES
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        && is_secret_field(text)
}
