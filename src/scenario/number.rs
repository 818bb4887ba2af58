//! Numbers with more digits than a `Value` holds.
//!
//! Where a template is read, such a number becomes the placeholder `{{NUMBER}}`, which keeps its text.

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::protocol::tree::{replace_numbers, would_round};

pub fn number_placeholder(number: &str) -> String {
    format!("{{{{{number}}}}}")
}

/// A template that is written as JSON.
pub fn parse_template(json: &str) -> serde_json::Result<Value> {
    // This comes first so that an error names its place in the user's own text.
    serde_json::from_str::<IgnoredAny>(json)?;
    let keep =
        |number: &str| would_round(number).then(|| format!("\"{}\"", number_placeholder(number)));
    serde_json::from_str(&replace_numbers(json, keep))
}
