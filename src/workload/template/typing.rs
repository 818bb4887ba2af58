//! Giving a type to text, such as a CSV cell, which has none of its own.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Kind, Node, Slot, form::keep_on_one_line};
use crate::{
    input::error::{At, Result, refuse},
    json_schema::{kinds, resolve},
    protocol::{Raw, tree::is_integer},
};

impl Kind {
    /// Whether `text` is JSON of this kind, once it is tidied in place.
    pub fn adopt(self, text: &mut [u8]) -> bool {
        match self {
            _ if text == b"null" => true,
            // Data frames write 3.0 for 3, which many servers refuse as an integer.
            Self::Integer => {
                let digits = text.strip_suffix(b".0").unwrap_or(text).len();
                let valid = number(&text[..digits]).is_some_and(is_integer);
                valid.then(|| text[digits..].fill(b' ')).map(|()| keep_on_one_line(text)).is_some()
            }
            Self::Number => number(text).is_some().then(|| keep_on_one_line(text)).is_some(),
            // Spreadsheets write TRUE and FALSE.
            Self::Boolean => ["true", "false"]
                .into_iter()
                .find(|word| text.eq_ignore_ascii_case(word.as_bytes()))
                .map(|word| text.copy_from_slice(word.as_bytes()))
                .is_some(),
            Self::Json => {
                let valid = serde_json::from_slice::<IgnoredAny>(text).is_ok();
                valid.then(|| keep_on_one_line(text)).is_some()
            }
        }
    }

    fn described(self, has_decimal_comma: bool) -> &'static str {
        match self {
            Self::Integer => "a whole number, with digits only and no leading zero",
            Self::Number if has_decimal_comma => {
                "a number, with a comma for decimals and no spaces, units or leading zeros"
            }
            Self::Number => {
                "a number, with a point for decimals and no spaces, units or leading zeros"
            }
            Self::Boolean => "true or false",
            Self::Json => "JSON",
        }
    }
}

/// The JSON number that `text` is, however many digits it has.
fn number(text: &[u8]) -> Option<&str> {
    Raw::parse(str::from_utf8(text).ok()?).filter(|json| json.is_number()).map(Raw::text)
}

impl Node {
    /// This node's text as JSON of a kind. Text that is known now is checked now.
    pub fn cast(mut self, kind: Kind) -> Result<Self> {
        let mut buffer = Vec::new();
        let mut fits = |text: &str| {
            buffer.clear();
            buffer.extend_from_slice(text.as_bytes());
            kind.adopt(&mut buffer)
        };
        match &mut self {
            Self::Slot(Slot::Cell(column, _)) => {
                let converted = match kind {
                    Kind::Boolean => column.clone(),
                    _ => column.with_json_numbers()?,
                };
                column.check_as(&converted, kind.described(column.has_decimal_comma()), fits)?;
                *column = converted;
            }
            Self::Fixed(Value::String(text)) if !fits(text) => {
                refuse!("this value is not {}", kind.described(false))
            }
            _ => {}
        }
        Ok(Self::Cast(kind, Box::new(self)))
    }

    /// Gives lone placeholders the types that `schema` asks for. Literals stay as they are written.
    pub fn typed(self, schema: &Value, root: &Value) -> Result<Self> {
        let schema = resolve(schema, root);
        Ok(match self {
            Self::Object(members) => Self::Object(
                members
                    .into_iter()
                    .map(|(key, node)| {
                        let node = node.typed(&schema["properties"][&key], root).at(&key)?;
                        Ok((key, node))
                    })
                    .collect::<Result<_>>()?,
            ),
            Self::Array(items) => {
                let items = items.into_iter().map(|item| item.typed(&schema["items"], root));
                Self::Array(items.collect::<Result<_>>()?)
            }
            Self::Slot(_) | Self::OneOf(..) => {
                let is_text = matches!(self, Self::Slot(Slot::Cell(..) | Slot::Captured(_)));
                // A JSON file's nulls and objects are not to become strings.
                let is_json =
                    matches!(&self, Self::Slot(Slot::Cell(column, _)) if column.is_json());
                match kinds(schema)[..] {
                    ["string"] if !is_json => Self::Text(vec![self]),
                    ["integer"] if is_text => self.cast(Kind::Integer)?,
                    ["number"] if is_text => self.cast(Kind::Number)?,
                    ["boolean"] if is_text => self.cast(Kind::Boolean)?,
                    ["object" | "array"] if is_text => self.cast(Kind::Json)?,
                    _ => self,
                }
            }
            node => node,
        })
    }
}
