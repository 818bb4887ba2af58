//! Changes to tools. An input breaks clients when it takes less, and an output when it gives more.

use serde_json::Value;

use crate::{
    json_schema::{kinds, resolve},
    protocol::Tool,
    result::compare::Difference,
};

/// The most pairs of schemas that are compared for one tool's input or output.
const MAX_VISITS: usize = 10_000;
const MAX_DEPTH: usize = 12;
const LOWER_BOUNDS: [&str; 4] = ["minimum", "exclusiveMinimum", "minLength", "minItems"];
const UPPER_BOUNDS: [&str; 4] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems"];

pub fn tools(base: &[Tool], new: &[Tool]) -> Vec<Difference> {
    fn by_name(tools: &[Tool]) -> std::collections::HashMap<&str, &Tool> {
        tools.iter().map(|tool| (tool.name.as_str(), tool)).collect()
    }
    let (old, current, mut changes) = (by_name(base), by_name(new), Vec::new());
    for before in base {
        let name = &before.name;
        let Some(after) = current.get(name.as_str()) else {
            changes.push(Difference::new(name, "the tool is gone", true));
            continue;
        };
        let mut sides = vec![("input", &before.input_schema, &after.input_schema)];
        match (&before.output_schema, &after.output_schema) {
            (Some(before), Some(after)) => sides.push(("output", before, after)),
            (Some(_), None) => {
                changes.push(Difference::new(name, "its outputSchema is gone", true))
            }
            (None, Some(_)) => {
                changes.push(Difference::new(name, "it has a new outputSchema", false))
            }
            (None, None) => {}
        }
        for (side, before, after) in sides {
            let mut walk = Walk {
                roots: (before, after),
                is_input: side == "input",
                visits: 0,
                changes: &mut changes,
            };
            walk.compare(&format!("{name} {side}"), before, after, 0);
        }
        if before.is_read_only() && !after.is_read_only() {
            changes.push(Difference::new(name, "it is no longer read-only", false));
        }
    }
    let added = new.iter().filter(|tool| !old.contains_key(tool.name.as_str()));
    changes.extend(added.map(|tool| Difference::new(&tool.name, "the tool is new", false)));
    changes
}

struct Walk<'a> {
    roots: (&'a Value, &'a Value),
    is_input: bool,
    visits: usize,
    changes: &'a mut Vec<Difference>,
}

impl<'a> Walk<'a> {
    fn compare(&mut self, path: &str, before: &'a Value, after: &'a Value, depth: usize) {
        self.visits += 1;
        if depth > MAX_DEPTH || self.visits > MAX_VISITS || before.is_null() && after.is_null() {
            return;
        }
        let nullable = (is_nullable(before), is_nullable(after));
        let (before, after) = (resolve(before, self.roots.0), resolve(after, self.roots.1));
        let (old, new) = (kinds(before), kinds(after));
        let covers = |these: &[&str], those: &[&str]| {
            let has = |kind: &&str| {
                these.contains(kind) || *kind == "integer" && these.contains(&"number")
            };
            these.is_empty() || !those.is_empty() && those.iter().all(has)
        };
        let (narrows, widens) = (!covers(&new, &old), !covers(&old, &new));
        let named =
            |kinds: &[&str]| if kinds.is_empty() { "any".to_owned() } else { kinds.join(" or ") };
        self.note(
            path,
            format!("its type was {}, and is {}", named(&old), named(&new)),
            narrows,
            widens,
        );
        self.note(
            path,
            "it can no longer be null",
            nullable == (true, false) && !new.is_empty(),
            false,
        );
        self.note(path, "it can now be null", false, nullable == (false, true));
        self.values(path, before, after);
        self.constraints(path, before, after);
        self.properties(path, before, after, depth);
        self.compare(&format!("{path}[]"), &before["items"], &after["items"], depth + 1);
    }

    fn values(&mut self, path: &str, before: &Value, after: &Value) {
        fn listed(schema: &Value) -> Option<&[Value]> {
            schema["enum"]
                .as_array()
                .map(Vec::as_slice)
                .or(schema.get("const").map(std::slice::from_ref))
        }
        match (listed(before), listed(after)) {
            (Some(old), Some(new)) => {
                let texts = |all: &[Value]| {
                    all.iter().map(Value::to_string).collect::<std::collections::BTreeSet<_>>()
                };
                let (old, new) = (texts(old), texts(new));
                old.difference(&new).for_each(|gone| {
                    self.note(path, format!("the enum value {gone} is gone"), true, false)
                });
                new.difference(&old).for_each(|added| {
                    self.note(path, format!("the enum value {added} is new"), false, true)
                });
            }
            (None, Some(_)) => self.note(path, "it is now limited to an enum", true, false),
            (Some(_), None) => self.note(path, "it is no longer limited to an enum", false, true),
            (None, None) => {}
        }
    }

    fn constraints(&mut self, path: &str, before: &Value, after: &Value) {
        let shown =
            |value: &Value| if value.is_null() { "not set".to_owned() } else { value.to_string() };
        let change =
            |key| format!("{key} was {}, and is {}", shown(&before[key]), shown(&after[key]));
        for (keys, sign) in [(LOWER_BOUNDS, 1.0), (UPPER_BOUNDS, -1.0)] {
            for key in keys {
                let [old, new] = [before, after]
                    .map(|one| one[key].as_f64().map_or(f64::NEG_INFINITY, |bound| bound * sign));
                self.note(path, change(key), new > old, new < old);
            }
        }
        for key in ["pattern", "multipleOf"].into_iter().filter(|key| before[key] != after[key]) {
            self.note(path, change(key), !after[key].is_null(), !before[key].is_null());
        }
        // These cannot be weighed in general, so they are shown and left to the reader.
        for key in ["anyOf", "oneOf", "allOf", "additionalProperties", "x-mcp-header"] {
            self.changes.extend(
                (before[key] != after[key])
                    .then(|| Difference::new(path, format!("its {key} changed"), false)),
            );
        }
    }

    fn properties(&mut self, path: &str, before: &'a Value, after: &'a Value, depth: usize) {
        let only = |these: &'a Value, those: &'a Value| -> Vec<(&'a String, &'a Value)> {
            let all = these["properties"].as_object().into_iter().flatten();
            all.filter(|(name, _)| those["properties"].get(name).is_none()).collect()
        };
        let requires = |schema: &Value, name: &str| {
            schema["required"].as_array().is_some_and(|all| all.iter().any(|one| one == name))
        };
        match (&only(before, after)[..], &only(after, before)[..]) {
            ([(old, was)], [(new, is)]) if kinds(was) == kinds(is) => {
                self.changes.push(Difference::new(
                    format!("{path}.{old}"),
                    format!("it is renamed to {new}"),
                    true,
                ));
            }
            (gone, added) => {
                self.changes.extend(gone.iter().map(|(name, _)| {
                    Difference::new(format!("{path}.{name}"), "it is gone", true)
                }));
                for (name, _) in added {
                    let breaking = self.is_input && requires(after, name);
                    let change = if breaking { "it is new, and required" } else { "it is new" };
                    self.changes.push(Difference::new(format!("{path}.{name}"), change, breaking));
                }
            }
        }
        for (name, old) in before["properties"].as_object().into_iter().flatten() {
            let Some(new) = after["properties"].get(name) else { continue };
            let (path, required) =
                (format!("{path}.{name}"), (requires(before, name), requires(after, name)));
            self.note(&path, "it is now required", required == (false, true), false);
            self.note(&path, "it is no longer required", false, required == (true, false));
            self.compare(&path, old, new, depth + 1);
        }
    }

    /// Adds a change, if the schema `narrows` or `widens` by it.
    fn note(&mut self, path: &str, change: impl ToString, narrows: bool, widens: bool) {
        if narrows || widens {
            self.changes.push(Difference::new(
                path,
                change,
                if self.is_input { narrows } else { widens },
            ));
        }
    }
}

fn is_nullable(schema: &Value) -> bool {
    let any = |key: &str, is_null: fn(&Value) -> bool| {
        schema[key].as_array().is_some_and(|all| all.iter().any(is_null))
    };
    any("type", |kind| kind == "null")
        || ["anyOf", "oneOf"].into_iter().any(|key| any(key, |branch| branch["type"] == "null"))
}

impl Difference {
    pub(super) fn new(subject: impl ToString, change: impl ToString, breaking: bool) -> Self {
        Self { subject: subject.to_string(), change: change.to_string(), breaking }
    }
}
