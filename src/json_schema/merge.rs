//! Folding `$ref`, `allOf` and one branch of each choice into a single schema.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::follow;

/// The most schemas that are folded into one.
const MAX_PARTS: usize = 64;

/// `schema` without its combinators. With `shallow`, null is chosen where it is offered.
/// What is copied is taken from `budget`, and nothing more is once that is spent.
pub fn flatten(
    schema: &Value,
    root: &Value,
    shallow: bool,
    rng: &mut Rng,
    budget: &mut usize,
) -> Value {
    let (mut flat, mut parts) = (Map::new(), vec![schema]);
    for _ in 0..MAX_PARTS {
        let Some(part) = parts.pop().filter(|_| *budget > 0) else { break };
        for (keyword, value) in part.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("$ref", Value::String(reference)) => parts.extend(follow(reference, root)),
                ("allOf", Value::Array(all)) => parts.extend(all.iter().take(MAX_PARTS).rev()),
                ("anyOf" | "oneOf", Value::Array(branches)) => {
                    *budget = budget.saturating_sub(branches.len());
                    parts.extend(choose(branches, shallow, rng));
                }
                ("if", _) if rng.bool() => parts.extend([value, &part["then"]]),
                ("if", _) => parts.push(&part["else"]),
                ("$defs" | "definitions" | "description" | "then" | "else", _) => {}
                _ => {
                    *budget = budget.saturating_sub(size(value));
                    combine(&mut flat, keyword, value);
                }
            }
        }
    }
    Value::Object(flat)
}

fn choose<'a>(branches: &'a [Value], shallow: bool, rng: &mut Rng) -> Option<&'a Value> {
    // A list of constants is an enum with titles.
    if branches.iter().all(|branch| branch.get("const").is_some()) {
        return branches.first();
    }
    let wanted = |branch: &&Value| (branch["type"] == "null") == shallow;
    let wanted: Vec<_> = branches.iter().filter(wanted).collect();
    rng.choice(wanted).or_else(|| rng.choice(branches))
}

/// Roughly the cost of copying a value.
pub fn size(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len() / 16,
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(members) => members.iter().map(|(key, v)| key.len() / 16 + size(v)).sum(),
        _ => 0,
    }
}

fn combine(flat: &mut Map<String, Value>, keyword: &str, new: &Value) {
    let Some(old) = flat.get_mut(keyword) else {
        flat.insert(keyword.into(), new.clone());
        return;
    };
    match (keyword, old, new) {
        ("required", Value::Array(old), Value::Array(new)) => old.extend(new.iter().cloned()),
        ("properties", Value::Object(old), Value::Object(new)) => {
            for (name, schema) in new {
                let both = old.get(name).map(|other| json!({"allOf": [other, schema]}));
                old.insert(name.clone(), both.unwrap_or_else(|| schema.clone()));
            }
        }
        ("items", old, _) => *old = json!({"allOf": [old.take(), new]}),
        (_, old, _) if is_narrower(keyword, new, old) => *old = new.clone(),
        _ => {}
    }
}

fn is_narrower(keyword: &str, new: &Value, old: &Value) -> bool {
    match keyword.trim_start_matches("exclusive").get(..3) {
        Some("min" | "Min") => new.as_f64() > old.as_f64(),
        Some("max" | "Max") => new.as_f64() < old.as_f64(),
        _ => keyword == "type" && new.is_string() && old != "integer",
    }
}
