//! A server's JSON Schemas: checking values against them, and making values that fit them.

mod generate;
mod guess;
mod merge;
mod number;
mod text;

use jsonschema::{Validator, json::Json};
use serde_json::Value;

pub use self::generate::{Draft, Generator, generate};
use crate::protocol::Raw;

/// The most values that a schema may hold, with each `$ref` written out in full.
const MAX_EXPANDED_SIZE: usize = 20_000;
const MAX_EXPANDED_DEPTH: usize = 100;

/// A validator whose work is bounded by the size of the instance, or why there is none.
pub fn compile(schema: &Value, check_formats: bool) -> Result<Validator, &'static str> {
    compile_for(schema, check_formats)
}

/// The same, for instances in another form than a `Value`.
pub fn compile_for<F: Json>(
    schema: &Value,
    check_formats: bool,
) -> Result<Validator<F>, &'static str> {
    measure(schema, schema, 0, &mut { MAX_EXPANDED_SIZE })?;
    let options = jsonschema::options_for().should_validate_formats(check_formats);
    // The library's own check builds a tree of the string, with no limit on its size.
    let options =
        options.with_content_media_type("application/json", |text| Raw::parse(text).is_some());
    options.build(schema).map_err(|_| "it is not a valid JSON Schema")
}

fn measure(
    value: &Value,
    root: &Value,
    depth: usize,
    left: &mut usize,
) -> Result<(), &'static str> {
    if depth > MAX_EXPANDED_DEPTH {
        return Err("it is recursive, or nested too deeply");
    }
    *left = left.checked_sub(1).ok_or("it is too large once its $refs are written out")?;
    // Each of these makes the validator go over the schemas beside it again.
    if ["unevaluatedProperties", "unevaluatedItems"].iter().any(|key| value.get(key).is_some()) {
        *left /= 2;
    }
    let mut inner = |value| measure(value, root, depth + 1, left);
    match value {
        Value::Array(items) => items.iter().try_for_each(inner),
        Value::Object(members) => {
            members.iter().try_for_each(|(key, value)| match (key.as_str(), value.as_str()) {
                ("$ref", Some(reference)) => {
                    inner(follow(reference, root).ok_or("it has a $ref to outside itself")?)
                }
                ("$dynamicRef" | "$recursiveRef", Some(_)) => Err("it has a dynamic reference"),
                ("$id", Some(_)) if depth > 0 => Err("it embeds another schema"),
                _ => inner(value),
            })
        }
        _ => Ok(()),
    }
}

/// The target of a `$ref` within the same schema. No other is ever followed.
fn follow<'a>(reference: &str, root: &'a Value) -> Option<&'a Value> {
    let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?);
    root.pointer(&pointer.decode_utf8().ok()?)
}

/// The schema behind `$ref`s, and behind wrappers that only make it nullable.
pub fn resolve<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    let inner = |schema: &&'a Value| {
        if let Some(reference) = schema["$ref"].as_str() {
            return follow(reference, root);
        }
        let branches = ["anyOf", "oneOf", "allOf"].iter().find_map(|key| schema[key].as_array())?;
        let mut branches = branches.iter().filter(|branch| branch["type"] != "null");
        branches.next().filter(|_| branches.next().is_none() && schema.get("type").is_none())
    };
    std::iter::successors(Some(schema), inner).take(16).last().unwrap_or(schema)
}

/// The types that a schema names, other than null.
pub fn kinds(schema: &Value) -> Vec<&str> {
    let named = &schema["type"];
    let named = named.as_array().map_or(std::slice::from_ref(named), Vec::as_slice);
    named.iter().filter_map(Value::as_str).filter(|&kind| kind != "null").collect()
}
