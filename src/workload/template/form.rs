//! The ways to write a value: as JSON, inside a JSON string, or as plain text.

use crate::protocol::unquote;

/// How a value is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Json,
    /// Its text, inside a JSON string.
    Escaped,
    /// Its text: a string's characters, or else its JSON.
    Plain,
}

pub fn write_text(text: &str, form: Form, out: &mut Vec<u8>) {
    if form == Form::Plain {
        return out.extend_from_slice(text.as_bytes());
    }
    let start = out.len();
    serde_json::to_writer(&mut *out, text).expect("a Vec takes any string");
    if form == Form::Escaped {
        out.pop();
        out.remove(start);
    }
}

/// Writes a value that is given as valid JSON.
pub fn write_json(json: &str, form: Form, out: &mut Vec<u8>) {
    match form {
        Form::Json => {
            let start = out.len();
            out.extend_from_slice(json.as_bytes());
            keep_on_one_line(&mut out[start..]);
        }
        Form::Escaped | Form::Plain => write_text(&unquote(json), form, out),
    }
}

/// A line break would end a stdio message, and in valid JSON it can only be white space.
pub fn keep_on_one_line(json: &mut [u8]) {
    json.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
}
