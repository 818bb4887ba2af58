//! What sets two workloads apart.

use serde_json::{Map, Value};

/// How many differences are spelled out.
const SHOWN: usize = 4;

/// The differences in words, or `None` when the workloads are the same.
pub fn difference(ours: &Map<String, Value>, theirs: &Map<String, Value>) -> Option<String> {
    let mut found = Vec::new();
    differences("", &ours.clone().into(), &theirs.clone().into(), &mut found);
    if found.len() > SHOWN {
        let more = found.split_off(SHOWN).len();
        found.push(format!("and {more} more"));
    }
    (!found.is_empty()).then(|| found.join("; "))
}

fn differences(path: &str, ours: &Value, theirs: &Value, found: &mut Vec<String>) {
    match (ours, theirs) {
        (Value::Object(left), Value::Object(right)) => {
            for key in left.keys().chain(right.keys().filter(|key| !left.contains_key(*key))) {
                differences(&format!("{path}.{key}"), &ours[key], &theirs[key], found);
            }
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            for (index, (ours, theirs)) in left.iter().zip(right).enumerate() {
                differences(&format!("{path}[{index}]"), ours, theirs, found);
            }
        }
        // Tools such as jq save 500.0 as 500.
        (Value::Number(left), Value::Number(right))
            if left.is_f64() != right.is_f64() && left.as_f64() == right.as_f64() => {}
        _ if ours == theirs => {}
        _ => {
            let [ours, theirs] = [ours, theirs].map(|value| match value {
                Value::Null => "unset".to_owned(),
                value => value.to_string(),
            });
            found.push(format!("{} is {ours:.80} against {theirs:.80}", &path[1..]));
        }
    }
}
