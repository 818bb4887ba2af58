//! Arguments at the edges of a tool's `inputSchema`, and just past them.

use serde_json::{Value, json};

use crate::{
    json_schema,
    mutate::{Base, DECOY},
    validate::case::{Step, Twist},
};

const MAX_PROPERTIES: usize = 32;
const MAX_LENGTH: u64 = 1 << 16;
const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;

/// Calls like `base`, each with one argument changed or left out.
pub fn vary(base: &Base, schema: &Value) -> Vec<Step> {
    let validator = json_schema::compile(schema, false).ok();
    let mut steps = Vec::new();
    for (name, property) in
        schema["properties"].as_object().into_iter().flatten().take(MAX_PROPERTIES)
    {
        let usual = &base.params["arguments"][name];
        let values = edges(json_schema::resolve(property, schema), usual).into_iter().map(Some);
        for value in values.chain([None]) {
            let mut varied = base.clone();
            let Some(arguments) = varied.params["arguments"].as_object_mut() else { continue };
            match value {
                Some(value) => arguments.insert(name.clone(), value),
                None => arguments.shift_remove(name),
            };
            let arguments = &varied.params["arguments"];
            // Servers commonly read null as an argument that was left out.
            let is_invalid = validator.as_ref().is_some_and(|schema| !schema.is_valid(arguments))
                && arguments.get(name) != Some(&Value::Null);
            let twist = if is_invalid { Twist::InvalidArguments } else { Twist::Doubtful };
            let step = Step { twist: Some(twist), ..Step::plain(varied) };
            if step.request.base != *base && !steps.contains(&step) {
                steps.push(step);
            }
        }
    }
    steps
}

fn edges(property: &Value, usual: &Value) -> Vec<Value> {
    let around = |keys: &[&str]| -> Vec<i64> {
        let bounds = keys.iter().filter_map(|key| property[key].as_f64());
        let bounds = bounds.filter(|bound| bound.abs() < MAX_SAFE_INTEGER as f64);
        bounds.flat_map(|bound| [-1, 0, 1].map(|step| bound as i64 + step)).collect()
    };
    let lengths = |keys| {
        let lengths = around(keys).into_iter().chain([0]).filter_map(|n| u64::try_from(n).ok());
        lengths.filter(|length| *length <= MAX_LENGTH).map(|length| length as usize)
    };
    let mut values = vec![Value::Null];
    let listed = property["enum"].as_array().into_iter().flatten();
    values.extend(listed.take(MAX_PROPERTIES).cloned());
    for kind in json_schema::kinds(property) {
        values.push(if kind == "object" { json!([[]]) } else { json!({"mcpvolley": []}) });
        match kind {
            "integer" | "number" => {
                let bounds =
                    around(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]);
                let extremes = [0, -1, -MAX_SAFE_INTEGER, MAX_SAFE_INTEGER];
                values.extend(bounds.into_iter().chain(extremes).map(Value::from));
                values.push(json!(0.5));
            }
            "string" => {
                values.extend(lengths(&["minLength", "maxLength"]).map(|n| json!("x".repeat(n))));
                values.push(json!(DECOY));
            }
            "array" => {
                let item = usual.get(0).unwrap_or(&Value::Null);
                let counts = lengths(&["minItems", "maxItems"]).filter(|count| *count <= 1024);
                values.extend(counts.map(|count| json!(vec![item; count])));
            }
            "boolean" => values.extend([json!(true), json!(false)]),
            _ => values.push(json!({})),
        }
    }
    values
}
