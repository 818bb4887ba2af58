//! The tools as `tools/list` describes them.

use serde_json::{Value, json};

use super::logic::MAX_WAIT_MS;
use crate::{
    protocol::{
        Revision,
        classify::{Capability, ToolPolicy},
        mirror,
    },
    server::{abilities::Abilities, resources::APP_URI},
};

/// In the order of the listing.
pub const NAMES: [&str; 9] =
    ["echo", "add", "sleep", "regional", "book", "fail", "count", "consult", "job"];

/// What the classifier needs to know of each tool, in the order of [`NAMES`].
pub fn policies() -> Vec<ToolPolicy> {
    let policy = |name: &str| ToolPolicy {
        name: name.to_owned(),
        mirrors: mirror::annotations(&describe(name).1).expect("our annotations are valid"),
        requires: match name {
            "book" => vec![Capability::FormElicitation],
            "consult" => vec![Capability::Sampling],
            _ => Vec::new(),
        },
    };
    NAMES.map(policy).into()
}

pub fn definition(name: &str, revision: Revision, client: Abilities) -> Value {
    let (description, input_schema) = describe(name);
    let mut tool = json!({"name": name, "description": description, "inputSchema": input_schema});
    if revision >= Revision::V2025_03_26 {
        tool["annotations"] = json!({"readOnlyHint": name != "book", "destructiveHint": false, "openWorldHint": false});
    }
    if name == "count" && revision >= Revision::V2025_06_18 {
        let natural = json!({"type": "integer", "minimum": 0});
        tool["outputSchema"] = all_required(json!({"words": natural, "characters": natural}));
        if client.apps {
            tool["_meta"] = json!({"ui": {"resourceUri": APP_URI}});
        }
    }
    tool
}

fn describe(name: &str) -> (&'static str, Value) {
    let string = || json!({"type": "string"});
    let integer = || json!({"type": "integer"});
    let wait = || json!({"type": "integer", "minimum": 0, "maximum": MAX_WAIT_MS, "examples": [1]});
    let failure = || json!({"type": "string", "enum": ["tool_error", "rpc_error"]});
    match name {
        "echo" => ("Returns the message.", all_required(json!({"message": string()}))),
        "add" => {
            ("Adds two 64-bit integers.", all_required(json!({"a": integer(), "b": integer()})))
        }
        "sleep" => {
            ("Waits, and reports progress if asked to.", all_required(json!({"ms": wait()})))
        }
        "regional" => (
            "Returns a query with its region, which is mirrored into a header.",
            all_required(
                json!({"region": {"type": "string", "x-mcp-header": "Region"}, "query": string()}),
            ),
        ),
        "book" => (
            "Books a trip after asking for a name and a confirmation.",
            all_required(json!({"city": string()})),
        ),
        "fail" => (
            "Fails with a tool error, or with a JSON-RPC error.",
            none_required(json!({"kind": failure()})),
        ),
        "count" => {
            ("Counts the words and characters of a text.", all_required(json!({"text": string()})))
        }
        "consult" => (
            "Samples the client's model; also asks for roots and a visit to a URL if the client offers them.",
            all_required(json!({"question": string()})),
        ),
        "job" => (
            "Works for a while, as a task if the client supports tasks. It can ask for a confirmation halfway.",
            none_required(json!({"ms": wait(), "confirm": {"type": "boolean"}, "fail": failure()})),
        ),
        _ => unreachable!("{name} is not in NAMES"),
    }
}

fn none_required(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn all_required(properties: Value) -> Value {
    let names = properties.as_object().into_iter().flat_map(|map| map.keys().cloned()).collect();
    let mut schema = none_required(properties);
    schema["required"] = names;
    schema
}
