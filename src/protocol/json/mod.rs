//! A validating JSON scanner that borrows from its input.
//!
//! `serde_json` cannot both descend into a member and keep its text, and it hides repeated keys.
//! Whatever [`Scanner::whole`] passes, `serde_json` parses.

mod grammar;
mod number;
mod parts;
mod scan;
mod string;
mod tokens;

use std::borrow::Cow;

pub use number::{are_equal, is_integer, would_round};
pub use tokens::{count_values, replace_numbers};

pub(super) use self::scan::Scan;
use self::scan::{Notes, Stop};
use crate::protocol::rules::Rule;

/// The deepest nesting of arrays and objects in a message.
pub const MAX_DEPTH: usize = 100;

/// The text of one valid JSON value, with no space around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Raw<'a>(&'a str);

impl<'a> Raw<'a> {
    /// The JSON, as it was written.
    pub fn text(self) -> &'a str {
        self.0
    }

    /// Whether the value is an object.
    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    /// Whether the value is a string.
    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    /// Whether this can be a request id or a progress token. As in JSON Schema, 1.0 is an integer.
    pub(super) fn is_string_or_integer(self) -> bool {
        self.is_string()
            || self.0.bytes().all(|byte| byte.is_ascii_digit())
            || self.as_f64().is_some_and(|number| number.fract() == 0.0)
    }

    /// The value of a number.
    pub fn as_f64(self) -> Option<f64> {
        self.0.parse().ok()
    }

    /// The unescaped text of a string.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        self.is_string().then(|| unquote(self.0))
    }

    /// A member of an object: the last of that name, as `serde_json` has it.
    pub fn get(self, key: &str) -> Option<Self> {
        let mut found = None;
        self.members(|name, value| {
            if name == key {
                found = Some(value);
            }
        });
        found
    }

    /// Visits the members of an object; any other value has none.
    pub fn members(self, mut visit: impl FnMut(&str, Self)) {
        // The text was valid once, so this scan cannot fail.
        let _ = Scanner::new(self.0).object(|scanner, key| {
            visit(key, scanner.value()?);
            Ok(())
        });
    }

    /// Visits the member `key` of each object in an array.
    #[doc(hidden)]
    pub fn members_of_items(self, key: &str, mut visit: impl FnMut(Self)) {
        let _ = Scanner::new(self.0).array(|scanner| {
            scanner.follow(&[key]).map(|found| {
                if let Some((member, [])) = found {
                    visit(member);
                }
            })
        });
    }

    /// Follows member names and indexes from the value that `json` begins with, in one pass. It ends
    /// early at a string, and returns what is left of `path` too.
    #[doc(hidden)]
    pub fn follow<'p, K: AsRef<str>>(json: &'a str, path: &'p [K]) -> Option<(Self, &'p [K])> {
        Scanner::new(json).follow(path).ok()?
    }
}

pub(super) struct Scanner<'a> {
    text: &'a str,
    at: usize,
    /// How many more levels may open.
    room: usize,
    notes: Notes,
}

impl<'a> Scanner<'a> {
    #[inline]
    fn new(text: &'a str) -> Self {
        Self { text, at: 0, room: MAX_DEPTH, notes: Notes::default() }
    }

    /// Has `read` read all of `text`, which must be one value.
    #[inline]
    pub fn whole<T>(text: &'a str, read: impl FnOnce(&mut Self) -> Scan<T>) -> Result<T, Rule> {
        let mut scanner = Self::new(text);
        match read(&mut scanner) {
            Err(Stop) if scanner.notes.is_too_deep => Err(Rule::JsonDepth),
            Err(Stop) => Err(Rule::JsonSyntax),
            Ok(_) if scanner.peek().is_some() => Err(Rule::JsonSyntax),
            Ok(_) if scanner.notes.is_unportable => Err(Rule::JsonValue),
            Ok(read) => Ok(read),
        }
    }

    /// The next byte that is not white space.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        self.at = grammar::space(self.text.as_bytes(), self.at);
        self.text.as_bytes().get(self.at).copied()
    }

    /// Reads any value.
    #[inline]
    pub fn value(&mut self) -> Scan<Raw<'a>> {
        let start = grammar::space(self.text.as_bytes(), self.at);
        self.at = grammar::value(self.text.as_bytes(), start, self.room, &mut self.notes)?;
        Ok(Raw(&self.text[start..self.at]))
    }

    /// Reads any value. If it is an object, `member` is given each key and must read its value.
    #[inline(always)]
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, &str) -> Scan<()>) -> Scan<Raw<'a>> {
        self.sequence(
            *b"{}",
            #[inline(always)]
            |scanner| {
                let text = scanner.text;
                let key = grammar::key(text.as_bytes(), scanner.at, &mut scanner.notes)?;
                scanner.at = key.next;
                let unescaped;
                let name = if key.is_escaped {
                    unescaped = unquote(&text[key.inside.start - 1..=key.inside.end]);
                    &unescaped
                } else {
                    &text[key.inside]
                };
                member(scanner, name)
            },
        )
    }

    /// Reads any value. If it is an array, `item` must read each of its items.
    pub fn array(&mut self, item: impl FnMut(&mut Self) -> Scan<()>) -> Scan<Raw<'a>> {
        self.sequence(*b"[]", item)
    }

    #[inline(always)]
    fn sequence(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Scan<()>,
    ) -> Scan<Raw<'a>> {
        if self.peek() != Some(open) {
            return self.value();
        }
        let (start, room) = (self.at, self.room);
        self.room = grammar::descend(room, &mut self.notes)?;
        self.at = grammar::sequence(
            self.text.as_bytes(),
            start,
            close,
            #[inline(always)]
            |at| {
                self.at = at;
                item(self).map(|()| self.at)
            },
        )?;
        self.room = room;
        Ok(Raw(&self.text[start..self.at]))
    }

    fn follow<'p, K: AsRef<str>>(&mut self, path: &'p [K]) -> Scan<Option<(Raw<'a>, &'p [K])>> {
        let ([step, rest @ ..], Some(open @ (b'{' | b'['))) = (path, self.peek()) else {
            let value = self.value()?;
            return Ok((path.is_empty() || value.is_string()).then_some((value, path)));
        };
        let mut found = None;
        let mut child = |scanner: &mut Self, is_on_path| match is_on_path {
            true => scanner.follow(rest).map(|end| found = end),
            false => scanner.value().map(drop),
        };
        if open == b'{' {
            self.object(|scanner, key| child(scanner, key == step.as_ref()))?;
        } else {
            let (wanted, mut indexes) = (step.as_ref().parse().ok(), 0_usize..);
            self.array(|scanner| child(scanner, indexes.next() == wanted))?;
        }
        Ok(found)
    }
}

/// The text of a JSON string. Any other JSON is its own text.
#[inline]
pub fn unquote(json: &str) -> Cow<'_, str> {
    match json.strip_prefix('"').and_then(|json| json.strip_suffix('"')) {
        Some(text) if !text.contains('\\') => Cow::Borrowed(text),
        Some(text) => unescape(json).map_or(Cow::Borrowed(text), Cow::Owned),
        None => Cow::Borrowed(json),
    }
}

/// Reading bytes lets a lone surrogate through, as in text that a server has cut inside an emoji.
fn unescape(quoted: &str) -> Option<String> {
    let bytes = serde_json::from_str::<serde_bytes::ByteBuf>(quoted).ok()?.into_vec();
    Some(
        String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
    )
}

#[cfg(test)]
mod tests;
