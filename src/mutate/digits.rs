//! Numbers in a request that have more digits than a `Value` holds.

use serde_json::Value;

use super::{Base, tree::Node};
use crate::protocol::tree::{replace_numbers, would_round};

impl Base {
    /// A request that is sent with every digit of the numbers in `params`, which is JSON.
    pub fn parse(method: &str, params: &str) -> serde_json::Result<Self> {
        let with = |replace: fn(&str) -> Value| {
            let replace = |number: &str| would_round(number).then(|| replace(number).to_string());
            serde_json::from_str(&replace_numbers(params, replace))
        };
        let mut base = Self::new(method, with(nearest)?);
        let quoted = with(|number| number.into())?;
        let mut digits = Vec::new();
        differences(&base.params, &quoted, "", &mut digits);
        base.digits.extend(digits);
        Ok(base)
    }

    pub(super) fn params_node(&self) -> Node<'_> {
        if self.digits.is_empty() { Node::from(&self.params) } else { self.node(&self.params, "") }
    }

    fn node<'a>(&'a self, value: &'a Value, pointer: &str) -> Node<'a> {
        match value {
            Value::Object(members) => Node::object(
                members
                    .iter()
                    .map(|(key, one)| (key.as_str(), self.node(one, &child(pointer, key)))),
            ),
            Value::Array(items) => {
                let mut json = vec![b'['];
                for (index, item) in items.iter().enumerate() {
                    json.extend((index > 0).then_some(b','));
                    self.node(item, &format!("{pointer}/{index}")).write(&[], &mut json);
                }
                json.push(b']');
                Node::Raw(json.into())
            }
            // A case may have put another value in the number's place.
            _ => match self.digits.get(pointer) {
                Some(digits) if value.is_number() && nearest(digits) == *value => Node::raw(digits),
                _ => Node::from(value),
            },
        }
    }
}

/// The float that stands for a number in `params`, so that a schema still sees a number.
fn nearest(number: &str) -> Value {
    number.parse().map_or(Value::Null, |float: f64| float.clamp(f64::MIN, f64::MAX).into())
}

/// The text of each number that is a string in `quoted`, after its pointer.
fn differences(rounded: &Value, quoted: &Value, pointer: &str, found: &mut Vec<(String, String)>) {
    match (rounded, quoted) {
        (Value::Number(_), Value::String(digits)) => found.push((pointer.into(), digits.clone())),
        (Value::Object(members), _) => members
            .iter()
            .for_each(|(key, one)| differences(one, &quoted[key], &child(pointer, key), found)),
        (Value::Array(items), _) => items
            .iter()
            .enumerate()
            .for_each(|(i, one)| differences(one, &quoted[i], &format!("{pointer}/{i}"), found)),
        _ => {}
    }
}

fn child(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(base: &Base) -> String {
        let mut json = Vec::new();
        base.params_node().write(&[], &mut json);
        String::from_utf8(json).unwrap()
    }

    #[test]
    fn digits_are_kept_until_their_number_is_replaced() {
        let params = r#"{"a":{"b":1e400},"a/b":[1,"2",{"c":0.10000000000000000001}]}"#;
        let saved = serde_json::to_string(&Base::parse("x", params).unwrap()).unwrap();
        let mut base: Base = serde_json::from_str(&saved).unwrap();
        assert_eq!(written(&base), params);

        base.params["a"]["b"] = 7.into();
        assert_eq!(written(&base), params.replace("1e400", "7"));
        // A saved case cannot slip other JSON in as digits.
        base.digits.insert("/a/b".into(), r#"7,"name":"other""#.into());
        assert_eq!(written(&base), params.replace("1e400", "7"));
    }
}
