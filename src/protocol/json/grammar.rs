//! JSON's grammar. Each function takes the position of a thing's first byte, and returns the one after its last.
//!
//! Positions pass by value, which keeps them in registers.

use super::{
    scan::{Notes, Scan, Stop},
    string,
};

#[inline(always)]
pub fn space(bytes: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\n' | b'\r') = bytes.get(at) {
        at += 1;
    }
    at
}

/// `byte`, after any space.
#[inline(always)]
fn sign(bytes: &[u8], at: usize, byte: u8) -> Scan<usize> {
    let at = if bytes.get(at) == Some(&byte) { at } else { space(bytes, at) };
    if bytes.get(at) == Some(&byte) { Ok(at + 1) } else { Err(Stop) }
}

/// Any value that nests no more than `room` levels, after any space.
#[inline(always)]
pub fn value(bytes: &[u8], mut at: usize, room: usize, notes: &mut Notes) -> Scan<usize> {
    loop {
        return match bytes.get(at) {
            Some(b'"') => string::rest(bytes, at + 1, notes).map(|(end, _)| end),
            Some(b'{') => object(bytes, at, room, notes),
            Some(b'[') => array(bytes, at, room, notes),
            Some(b't') => literal(bytes, at, b"true"),
            Some(b'f') => literal(bytes, at, b"false"),
            Some(b'n') => literal(bytes, at, b"null"),
            Some(b' ' | b'\t' | b'\n' | b'\r') => {
                at = space(bytes, at);
                continue;
            }
            _ => number(bytes, at, notes),
        };
    }
}

#[inline(never)]
fn object(bytes: &[u8], at: usize, room: usize, notes: &mut Notes) -> Scan<usize> {
    let room = descend(room, notes)?;
    sequence(bytes, at, b'}', |at| value(bytes, key(bytes, at, notes)?.next, room, notes))
}

#[inline(never)]
fn array(bytes: &[u8], at: usize, room: usize, notes: &mut Notes) -> Scan<usize> {
    let room = descend(room, notes)?;
    sequence(bytes, at, b']', |at| value(bytes, at, room, notes))
}

#[inline(always)]
pub fn descend(room: usize, notes: &mut Notes) -> Scan<usize> {
    room.checked_sub(1).ok_or_else(|| {
        notes.is_too_deep = true;
        Stop
    })
}

/// From an opening bracket to `close`, with an `item` between commas.
#[inline(always)]
pub fn sequence(
    bytes: &[u8],
    mut at: usize,
    close: u8,
    mut item: impl FnMut(usize) -> Scan<usize>,
) -> Scan<usize> {
    if let Ok(end) = sign(bytes, at + 1, close) {
        return Ok(end);
    }
    loop {
        at = item(at + 1)?;
        if bytes.get(at) != Some(&b',') {
            at = space(bytes, at);
            match bytes.get(at) {
                Some(b',') => {}
                Some(&last) if last == close => return Ok(at + 1),
                _ => return Err(Stop),
            }
        }
    }
}

pub struct Key {
    /// Between the quotation marks.
    pub inside: std::ops::Range<usize>,
    pub is_escaped: bool,
    /// After the colon.
    pub next: usize,
}

/// A member's name and its colon, after any space.
#[inline(always)]
pub fn key(bytes: &[u8], at: usize, notes: &mut Notes) -> Scan<Key> {
    let start = sign(bytes, at, b'"')?;
    let (end, is_escaped) = string::rest(bytes, start, notes)?;
    Ok(Key { inside: start..end - 1, is_escaped, next: sign(bytes, end, b':')? })
}

#[inline(always)]
fn number(bytes: &[u8], start: usize, notes: &mut Notes) -> Scan<usize> {
    /// With no exponent, a number needs more digits than this to overflow.
    const FINITE_LENGTH: usize = 300;
    let mut at = start + usize::from(bytes.get(start) == Some(&b'-'));
    at = if bytes.get(at) == Some(&b'0') { at + 1 } else { digits(bytes, at)? };
    if bytes.get(at) == Some(&b'.') {
        at = digits(bytes, at + 1)?;
    }
    let has_exponent = matches!(bytes.get(at), Some(b'e' | b'E'));
    if has_exponent {
        at = digits(bytes, at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    if has_exponent || at - start > FINITE_LENGTH {
        notes.is_unportable |= overflows(&bytes[start..at]);
    }
    Ok(at)
}

#[cold]
fn overflows(number: &[u8]) -> bool {
    String::from_utf8_lossy(number).parse().is_ok_and(f64::is_infinite)
}

#[inline(always)]
fn digits(bytes: &[u8], start: usize) -> Scan<usize> {
    let mut at = start;
    while bytes.get(at).is_some_and(u8::is_ascii_digit) {
        at += 1;
    }
    if at == start { Err(Stop) } else { Ok(at) }
}

#[inline(always)]
fn literal<const N: usize>(bytes: &[u8], at: usize, word: &[u8; N]) -> Scan<usize> {
    if bytes[at..].first_chunk() == Some(word) { Ok(at + N) } else { Err(Stop) }
}
