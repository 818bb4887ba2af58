//! The encodings in which a server may repeat a secret. A text is decoded and then searched, so
//! that one stored value finds all of its spellings.

use std::ops::Range;

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Escaping {
    /// As in JSON, and in the strings that Python and JavaScript print.
    Backslash,
    Html,
    Percent,
    /// Percent-encoding with `+` for a space.
    Form,
}

/// One escape: how many bytes it takes, and what it stands for.
enum Escape {
    Character(usize, char),
    Byte(usize, u8),
}

impl Escaping {
    /// `text` without its escapes, or `None` if it has none.
    pub fn decode(self, text: &[u8]) -> Option<Vec<u8>> {
        let first = match self {
            Self::Backslash => b'\\',
            Self::Html => b'&',
            Self::Percent => b'%',
            Self::Form => b'+',
        };
        memchr::memchr(first, text)?;
        let mut decoded = Vec::with_capacity(text.len());
        self.each_byte(text, |_, byte| decoded.push(byte));
        (decoded != text).then_some(decoded)
    }

    /// Turns places in the decoded text into the places in `text` that they came from.
    pub fn locate<'a>(self, text: &[u8], places: impl Iterator<Item = &'a mut Range<usize>>) {
        let mut offsets: Vec<_> =
            places.flat_map(|place| [&mut place.start, &mut place.end]).collect();
        if offsets.is_empty() {
            return;
        }
        offsets.sort_unstable();
        let (mut offsets, mut decoded) = (offsets.into_iter().peekable(), 0);
        self.each_byte(text, |origin, _| {
            while let Some(offset) = offsets.next_if(|offset| **offset == decoded) {
                *offset = origin;
            }
            decoded += 1;
        });
        offsets.for_each(|offset| *offset = text.len());
    }

    /// Gives each decoded byte, after the offset in `text` that it came from.
    fn each_byte(self, text: &[u8], mut take: impl FnMut(usize, u8)) {
        let mut at = 0;
        while at < text.len() {
            at += match self.escape(&text[at..]).unwrap_or(Escape::Byte(1, text[at])) {
                Escape::Byte(length, byte) => {
                    take(at, byte);
                    length
                }
                Escape::Character(length, character) => {
                    character.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| take(at, byte));
                    length
                }
            };
        }
    }

    /// The escape that `text` starts with.
    fn escape(self, text: &[u8]) -> Option<Escape> {
        let hex = |place: Range<usize>| number(text.get(place)?, 16);
        Some(match (self, text) {
            (Self::Backslash, [b'\\', b'u', ..]) => {
                let units = [hex(2..6)? as u16, hex(8..12).unwrap_or(0) as u16];
                let character = char::decode_utf16(units).next()?.ok()?;
                Escape::Character(6 * character.len_utf16(), character)
            }
            (Self::Backslash, [b'\\', b'x', ..]) => Escape::Byte(4, hex(2..4)? as u8),
            (Self::Backslash, [b'\\', b'n', ..]) => Escape::Byte(2, b'\n'),
            (Self::Backslash, [b'\\', b'r', ..]) => Escape::Byte(2, b'\r'),
            (Self::Backslash, [b'\\', b't', ..]) => Escape::Byte(2, b'\t'),
            (Self::Backslash, [b'\\', byte, ..]) if byte.is_ascii_punctuation() => {
                Escape::Byte(2, *byte)
            }
            (Self::Percent | Self::Form, [b'%', ..]) => Escape::Byte(3, hex(1..3)? as u8),
            (Self::Form, [b'+', ..]) => Escape::Byte(1, b' '),
            (Self::Html, [b'&', ..]) => {
                let end = text.iter().take(10).position(|&byte| byte == b';')?;
                let character = match &text[1..end] {
                    b"amp" => '&',
                    b"lt" => '<',
                    b"gt" => '>',
                    b"quot" => '"',
                    b"apos" => '\'',
                    [b'#', b'x', digits @ ..] => char::from_u32(number(digits, 16)?)?,
                    [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
                    _ => return None,
                };
                Escape::Character(end + 1, character)
            }
            _ => return None,
        })
    }
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

/// Each stretch of `text` that may be base64 of either alphabet: where it starts, and its bytes.
/// Other letters may come before the encoded ones, so each is read from four offsets.
pub fn base64_runs(text: &[u8]) -> impl Iterator<Item = (usize, Vec<u8>)> {
    const MIN_DIGITS: usize = 6;
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(DecodePaddingMode::RequireNone),
    );
    let is_digit =
        |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_');
    let runs = text
        .split(move |byte| !is_digit(byte))
        .scan(0, |next, run| Some((std::mem::replace(next, *next + run.len() + 1), run)));
    let is_no_word =
        |run: &[u8]| run[1..].iter().any(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9'));
    let runs = runs.filter(move |(_, run)| run.len() >= MIN_DIGITS && is_no_word(run));
    runs.flat_map(|(start, run)| {
        let standard = |byte: &u8| match byte {
            b'-' => b'+',
            b'_' => b'/',
            other => *other,
        };
        let run: Vec<_> = run.iter().map(standard).collect();
        (0..4).filter_map(move |skipped| {
            // One digit that is left over holds no whole byte.
            let end = run.len() - usize::from((run.len() - skipped) % 4 == 1);
            Some((start + skipped, LENIENT.decode(&run[skipped..end]).ok()?))
        })
    })
}
