//! Telling a secret from a chance likeness, by the text around it.

use std::ops::Range;

use super::names::{DISTINCTIVE, is_plain};

/// What kind of text is searched. A distinctive secret is found in all of them. The kind decides
/// about a plain one, such as `admin` or `1234`, which may be an ordinary word or number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Context {
    /// A key, an id or a tool's name, where a plain secret is never hidden.
    Name,
    /// Sentences, where it is hidden after `=`, `:` or a quotation mark.
    Prose,
    /// An argument or a setting, where it is hidden wherever it is a whole word.
    Value,
    /// A server's words, where the piece of a secret that was cut short is hidden too.
    Quote,
}

/// Whether a value is so short that it is a secret only alone or after its name. That includes
/// three digits, which could be an HTTP status.
pub fn is_too_short(value: &[u8]) -> bool {
    value.len() < 3 || value.len() == 3 && value.iter().all(u8::is_ascii_digit)
}

/// Libraries such as pydantic shorten a long value around `...`, and a long line gets broken.
const CUTS: [&str; 3] = ["...", "…", "\n"];

pub fn starts_with_cut(text: &[u8]) -> bool {
    text.is_empty() || CUTS.iter().any(|cut| text.starts_with(cut.as_bytes()))
}

pub fn ends_with_cut(text: &[u8]) -> bool {
    text.is_empty() || CUTS.iter().any(|cut| text.ends_with(cut.as_bytes()))
}

/// Whether the bytes at `place`, which equal a secret, are that secret and no chance likeness.
pub fn stands_out(text: &[u8], place: &Range<usize>, context: Context) -> bool {
    let (before, value, after) = (&text[..place.start], &text[place.clone()], &text[place.end..]);
    let (is_plain, is_long) = (is_plain(value), value.len() >= DISTINCTIVE);
    if is_long && !is_plain {
        return true;
    }
    // A short value is part of something else in `pass-through`, `0.1234` and `127.0.0.1:8080`.
    let is_number = value.iter().all(u8::is_ascii_digit);
    let goes_on = |next: Option<&u8>, beyond: Option<&u8>| match next {
        Some(b'_') => beyond.is_some_and(u8::is_ascii_alphabetic),
        Some(b'-' | b'.') if is_plain && !is_long => beyond.is_some_and(u8::is_ascii_alphanumeric),
        Some(b':' | b',') if is_number => beyond.is_some_and(u8::is_ascii_digit),
        next => next.is_some_and(u8::is_ascii_alphanumeric),
    };
    if goes_on(before.last(), before.iter().rev().nth(1)) || goes_on(after.first(), after.get(1)) {
        return false;
    }
    let is_key = matches!(after, [b'"' | b'\'', b':', ..] | [b'\\', b'"', b':', ..] | [b'=', ..]);
    match context {
        _ if !is_plain => true,
        _ if is_key || before.ends_with(b"$") => false,
        Context::Name => false,
        Context::Prose => matches!(before, [.., b'=' | b':' | b'"' | b'\'' | b'`']),
        Context::Value | Context::Quote => true,
    }
}
