//! Whether a value in a reply is the one that was expected.

use std::collections::BTreeMap;

use crate::protocol::{
    Raw,
    tree::{self, are_equal, would_round},
};

/// Equality that sees through spacing, escapes, member order and `1.0` for `1`, and rounds nothing.
pub fn same_json(found: &str, wanted: &str) -> bool {
    let parse = |json| tree::check_size(json).ok().and_then(|()| Raw::parse(json));
    found == wanted || parse(found).zip(parse(wanted)).is_some_and(|(a, b)| same_value(a, b))
}

fn same_value(found: Raw<'_>, wanted: Raw<'_>) -> bool {
    let same = |(found, wanted): (&Raw, &Raw)| same_value(*found, *wanted);
    match (found.text().as_bytes()[0], wanted.text().as_bytes()[0]) {
        (b'{', b'{') => {
            let [found, wanted] = [found, wanted].map(|object| {
                let mut members = BTreeMap::new();
                object.entries(|key, value| _ = members.insert(key.as_str(), value));
                members
            });
            found.keys().eq(wanted.keys()) && found.values().zip(wanted.values()).all(same)
        }
        (b'[', b'[') => {
            let [found, wanted] = [found, wanted].map(|array| {
                let mut items = Vec::new();
                Raw::items(array.text(), |item| items.push(item));
                items
            });
            found.len() == wanted.len() && found.iter().zip(&wanted).all(same)
        }
        (b'"', b'"') => found.as_str() == wanted.as_str(),
        _ if found.is_number() && wanted.is_number() => same_number(found.text(), wanted.text()),
        _ => found == wanted,
    }
}

/// C's `%.17g` prints the fraction 0.1 as 0.10000000000000001, which is no other number.
fn same_number(found: &str, wanted: &str) -> bool {
    let fraction = || wanted.parse().ok().filter(|float: &f64| float.fract() != 0.0);
    are_equal(found, wanted)
        || !would_round(wanted)
            && fraction().is_some_and(|float| are_equal(found, &format!("{float:.16e}")))
}
