//! Numbers with more digits than a `Value` holds.
//!
//! Where a template is read, such a number becomes the placeholder `{{NUMBER}}`, which keeps its text.

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::protocol::{
    Raw,
    tree::{replace_numbers, would_round},
};

pub fn number_placeholder(number: &str) -> String {
    format!("{{{{{number}}}}}")
}

pub fn is_number(text: &str) -> bool {
    Raw::parse(text).is_some_and(|json| json.is_number() && json.text() == text)
}

/// Whether `text` is what [`number_placeholder`] makes of a long number.
pub fn is_number_placeholder(text: &str) -> bool {
    let number = text.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
    number.is_some_and(|number| is_number(number) && would_round(number))
}

/// A template that is written as JSON.
pub fn parse_template(json: &str) -> serde_json::Result<Value> {
    // This comes first so that an error names its place in the user's own text.
    serde_json::from_str::<IgnoredAny>(json)?;
    let keep =
        |number: &str| would_round(number).then(|| format!("\"{}\"", number_placeholder(number)));
    serde_json::from_str(&replace_numbers(json, keep))
}
