//! Text that can only be read: it cannot move a cursor, reorder a line or break a document.

use std::{fmt, ops::Deref};

use crate::protocol::text::is_visible;

/// Spells out control characters, apart from line breaks and tabs, and those that reorder text.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        let not_xml = matches!(character, '\u{fffe}' | '\u{ffff}');
        if not_xml || !(is_visible(character) || matches!(character, '\n' | '\t')) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// One [`printable`] line. An outline holds no other strings, so no format can forget this.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text(String);

/// [`printable`] lines, shown as they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Code(String);

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(printable(text).replace(['\n', '\t'], " "))
    }
}

impl From<&str> for Code {
    fn from(text: &str) -> Self {
        Self(printable(text.trim_end()))
    }
}

macro_rules! like_a_string {
    ($($name:ident),*) => {$(
        impl From<String> for $name {
            fn from(text: String) -> Self {
                text.as_str().into()
            }
        }

        impl From<&String> for $name {
            fn from(text: &String) -> Self {
                text.as_str().into()
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

like_a_string!(Text, Code);
