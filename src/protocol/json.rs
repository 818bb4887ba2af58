//! A validating JSON scanner that borrows from its input.
//!
//! `serde_json` cannot both descend into a member and keep its text, and it hides repeated keys.
//! Whatever this scanner passes, `serde_json` parses.

use std::borrow::Cow;

use crate::protocol::rules::Rule;

/// The deepest nesting of arrays and objects in a message.
pub const MAX_DEPTH: usize = 100;

/// The text of one valid JSON value, with no space around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Raw<'a>(&'a str);

impl<'a> Raw<'a> {
    pub fn text(self) -> &'a str {
        self.0
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    /// Whether this can be a request id or a progress token. As in JSON Schema, 1.0 is an integer.
    pub(super) fn is_string_or_integer(self) -> bool {
        self.is_string()
            || self.0.bytes().all(|byte| byte.is_ascii_digit())
            || self.as_f64().is_some_and(|number| number.fract() == 0.0)
    }

    pub fn as_f64(self) -> Option<f64> {
        self.0.parse().ok()
    }

    /// The unescaped text of a string.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let inside = self.0.strip_prefix('"')?.strip_suffix('"')?;
        Some(if inside.contains('\\') { unescape(self.0) } else { Cow::Borrowed(inside) })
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
}

pub(super) type Scan<T> = Result<T, Rule>;

pub(super) struct Scanner<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    /// Set by a value that the grammar allows but that parsers read differently.
    unportable: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, depth: 0, unportable: false }
    }

    /// Checks that nothing follows the value that was read.
    pub fn finish(mut self) -> Scan<()> {
        match self.peek() {
            Some(_) => Err(Rule::JsonSyntax),
            None if self.unportable => Err(Rule::JsonValue),
            None => Ok(()),
        }
    }

    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.next_byte() {
            self.at += 1;
        }
        self.next_byte()
    }

    /// Reads any value.
    pub fn value(&mut self) -> Scan<Raw<'a>> {
        let first = self.peek();
        let start = self.at;
        match first {
            Some(b'{') => self.sequence(b'}', |scanner| {
                scanner.quoted()?;
                scanner.expect(b':')?;
                scanner.value().map(drop)
            }),
            Some(b'[') => self.sequence(b']', |scanner| scanner.value().map(drop)),
            Some(b'"') => self.quoted().map(drop),
            Some(b't') => self.literal("true"),
            Some(b'f') => self.literal("false"),
            Some(b'n') => self.literal("null"),
            _ => self.number(),
        }?;
        Ok(self.since(start))
    }

    /// Reads any value. If it is an object, `member` is given each key and must read its value.
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, &str) -> Scan<()>) -> Scan<Raw<'a>> {
        if self.peek() != Some(b'{') {
            return self.value();
        }
        let start = self.at;
        self.sequence(b'}', |scanner| {
            let key = scanner.string()?;
            scanner.expect(b':')?;
            member(scanner, &key)
        })?;
        Ok(self.since(start))
    }

    /// Reads from the opening bracket that is next to `close`, calling `item` between commas.
    pub fn sequence(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Scan<()>) -> Scan<()> {
        if self.depth == MAX_DEPTH {
            return Err(Rule::JsonDepth);
        }
        self.at += 1;
        self.depth += 1;
        if self.peek() != Some(close) {
            item(self)?;
            while self.expect(b',').is_ok() {
                item(self)?;
            }
        }
        self.depth -= 1;
        self.expect(close)
    }

    #[inline(always)]
    fn string(&mut self) -> Scan<Cow<'a, str>> {
        let (Raw(quoted), escaped) = self.quoted()?;
        Ok(if escaped { unescape(quoted) } else { Cow::Borrowed(&quoted[1..quoted.len() - 1]) })
    }

    /// Reads a string, and tells whether it holds an escape.
    #[inline(always)]
    fn quoted(&mut self) -> Scan<(Raw<'a>, bool)> {
        self.expect(b'"')?;
        let start = self.at - 1;
        let mut escaped = false;
        loop {
            self.at += plain_length(self.rest());
            if self.eat(b'"') {
                return Ok((self.since(start), escaped));
            }
            escaped = true;
            match self.rest() {
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => self.at += 2,
                _ => self.unicode_escape()?,
            }
        }
    }

    #[cold]
    fn unicode_escape(&mut self) -> Scan<()> {
        let unit = self.code_unit(0..=0xffff).ok_or(Rule::JsonSyntax)?;
        self.unportable |= match unit {
            0xd800..=0xdbff => self.code_unit(0xdc00..=0xdfff).is_none(),
            0xdc00..=0xdfff => true,
            _ => false,
        };
        Ok(())
    }

    /// Reads `\uXXXX` if that is next and within `range`.
    fn code_unit(&mut self, range: std::ops::RangeInclusive<u32>) -> Option<u32> {
        let digits = self.rest().strip_prefix(b"\\u")?.get(..4)?;
        let unit = digits
            .iter()
            .try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)?))
            .filter(|unit| range.contains(unit))?;
        self.at += 6;
        Some(unit)
    }

    fn number(&mut self) -> Scan<()> {
        let start = self.at;
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        if self.eat(b'.') {
            self.digits()?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            let _ = self.eat(b'+') || self.eat(b'-');
            self.digits()?;
        }
        self.unportable |= self.since(start).as_f64().is_some_and(f64::is_infinite);
        Ok(())
    }

    fn digits(&mut self) -> Scan<()> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(Rule::JsonSyntax) } else { Ok(()) }
    }

    fn literal(&mut self, word: &str) -> Scan<()> {
        if !self.rest().starts_with(word.as_bytes()) {
            return Err(Rule::JsonSyntax);
        }
        self.at += word.len();
        Ok(())
    }

    #[inline]
    fn expect(&mut self, byte: u8) -> Scan<()> {
        if self.peek() != Some(byte) {
            return Err(Rule::JsonSyntax);
        }
        self.at += 1;
        Ok(())
    }

    /// Steps over the next byte if it is this one.
    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.next_byte() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn next_byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline]
    fn since(&self, start: usize) -> Raw<'a> {
        Raw(&self.text[start..self.at])
    }
}

/// Only a lone surrogate fails here, and `Scanner::finish` reports that.
#[cold]
fn unescape(quoted: &str) -> Cow<'static, str> {
    Cow::Owned(serde_json::from_str(quoted).unwrap_or_default())
}

/// How many bytes come before the first quote, backslash or control character.
#[inline]
fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    // The top bit of the lowest byte of `word` that is less than `limit` is set, and none below it.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let stops = (below(word, b' ') | equal(word, b'"') | equal(word, b'\\')) & (ONES * 0x80);
        if stops != 0 {
            return index * 8 + stops.trailing_zeros() as usize / 8;
        }
    }
    let plain = tail.iter().take_while(|&&byte| !matches!(byte, 0..b' ' | b'"' | b'\\'));
    words.len() * 8 + plain.count()
}
