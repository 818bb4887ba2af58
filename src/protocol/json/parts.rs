//! The parts of JSON that may be nested past the limit, so that such a message can still be told apart.

use serde::de::IgnoredAny;

use super::{
    Raw, Scanner,
    grammar::{self},
    scan::{Scan, Stop},
};

#[doc(hidden)]
impl<'a> Raw<'a> {
    /// The one value that `json` holds, however deep it is.
    pub fn parse(json: &'a str) -> Option<Self> {
        read_all(json, Scanner::deep_value)
    }

    /// The members with these names, in one pass, if `json` is an object. A null member counts as
    /// none, and the last of a name counts.
    #[inline]
    pub fn pick<const N: usize>(json: &'a str, names: [&str; N]) -> Option<[Option<Self>; N]> {
        let mut found = [None; N];
        let whole = read_all(json, |scanner| {
            scanner.object(|scanner, key| {
                let value = scanner.deep_value()?;
                if let Some(place) = names.iter().position(|name| *name == key) {
                    found[place] = Some(value).filter(|value| value.0 != "null");
                }
                Ok(())
            })
        });
        whole?.is_object().then_some(found)
    }

    /// Visits the items of an array, and returns whether `json` is one.
    pub fn items(json: &'a str, mut visit: impl FnMut(Self)) -> bool {
        read_all(json, |scanner| scanner.array(|scanner| scanner.deep_value().map(&mut visit)))
            .is_some_and(|whole| whole.0.starts_with('['))
    }

    /// Visits the members of an object, each with its key as it was written.
    pub fn entries(self, mut visit: impl FnMut(Self, Self)) {
        // The text was valid once, so this scan cannot fail.
        let _ = Scanner::new(self.0).sequence(*b"{}", |scanner| {
            let key = grammar::key(self.0.as_bytes(), scanner.at, &mut scanner.notes)?;
            scanner.at = key.next;
            visit(Self(&self.0[key.inside.start - 1..=key.inside.end]), scanner.deep_value()?);
            Ok(())
        });
    }

    /// Whether the value is a number.
    pub fn is_number(self) -> bool {
        self.0.starts_with(|first: char| first == '-' || first.is_ascii_digit())
    }
}

#[inline]
fn read_all<'a>(
    json: &'a str,
    read: impl FnOnce(&mut Scanner<'a>) -> Scan<Raw<'a>>,
) -> Option<Raw<'a>> {
    let mut scanner = Scanner::new(json);
    read(&mut scanner).ok().filter(|_| scanner.peek().is_none())
}

impl<'a> Scanner<'a> {
    #[inline]
    fn deep_value(&mut self) -> Scan<Raw<'a>> {
        self.value().or_else(|stop| if self.notes.is_too_deep { self.skip() } else { Err(stop) })
    }

    /// `serde_json` skips a value without recursion.
    #[cold]
    fn skip(&mut self) -> Scan<Raw<'a>> {
        let start = grammar::space(self.text.as_bytes(), self.at);
        let mut values = serde_json::Deserializer::from_str(&self.text[start..]).into_iter();
        let IgnoredAny = values.next().and_then(Result::ok).ok_or(Stop)?;
        self.at = start + values.byte_offset();
        Ok(Raw(&self.text[start..self.at]))
    }
}
