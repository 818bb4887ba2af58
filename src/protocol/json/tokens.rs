//! Passes over JSON text that need nothing of its structure.

use super::{scan::Notes, string};

/// The position of each byte that is outside every string. A broken string ends them.
fn outside_strings(json: &[u8]) -> impl Iterator<Item = usize> {
    let (mut at, mut notes) = (0, Notes::default());
    std::iter::from_fn(move || {
        while *json.get(at)? == b'"' {
            at = string::rest(json, at + 1, &mut notes).ok()?.0;
        }
        at += 1;
        Some(at - 1)
    })
}

/// The values inside `json`, with each empty array or object counted twice.
pub fn count_values(json: &str) -> usize {
    let bytes = json.as_bytes();
    outside_strings(bytes).filter(|&at| matches!(bytes[at], b',' | b'[' | b'{')).count()
}

/// Valid JSON, with each number for which `replace` gives a text replaced by that text.
pub fn replace_numbers(json: &str, replace: impl Fn(&str) -> Option<String>) -> String {
    let (mut replaced, mut copied, bytes) = (String::new(), 0, json.as_bytes());
    for start in outside_strings(bytes) {
        if start < copied || !matches!(bytes[start], b'-' | b'0'..=b'9') {
            continue;
        }
        let length = bytes[start..].iter().take_while(|byte| b"0123456789+-.eE".contains(byte));
        let number = &json[start..start + length.count()];
        replaced.extend([&json[copied..start], replace(number).as_deref().unwrap_or(number)]);
        copied = start + number.len();
    }
    replaced + &json[copied..]
}
