//! Values that are spelled the same in a flag and in a scenario.

use std::{borrow::Cow, fmt::Display, str::FromStr, time::Duration};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

/// A value that is written as a string.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Parsed<T>(pub T);

impl<T: FromStr> FromStr for Parsed<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        text.parse().map(Self)
    }
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

impl<T> JsonSchema for Parsed<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

/// A length of time with its unit, such as "250ms", "10s" or "1h 30m".
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Deserialize, JsonSchema)]
#[serde(try_from = "serde_json::Value")]
#[schemars(with = "String")]
pub struct Time(pub Duration);

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const YEAR: Duration = Duration::from_hours(365 * 24);
        match humantime::parse_duration(text) {
            // To humantime "5M" is five months, which nobody means here.
            Ok(_) if text.contains('M') => Err(format!("{text:?}: write minutes as m")),
            Ok(duration) if duration <= YEAR => Ok(Self(duration)),
            Ok(_) => Err(format!("{text:?} is longer than the limit of a year")),
            Err(_) => Err(format!("{text:?} is not a time with a unit, such as 250ms, 10s or 5m")),
        }
    }
}

impl TryFrom<serde_json::Value> for Time {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_duration(self.0))
    }
}

/// One value, or the two ends of a range.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected one value or [from, to]; a time needs a unit, as in \"2s\""
)]
pub enum Span<T> {
    /// One value.
    At(T),
    /// From the first to the second.
    Between([T; 2]),
}

impl<T: Copy> Span<T> {
    /// Both ends, which are equal for one value.
    pub fn ends(self) -> [T; 2] {
        match self {
            Self::At(value) => [value; 2],
            Self::Between(ends) => ends,
        }
    }
}

/// A string, or a list of them.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub enum Strings {
    One(String),
    Many(Vec<String>),
}

pub fn one_or_many<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: Display>,
{
    let texts = match Strings::deserialize(deserializer)? {
        Strings::One(text) => vec![text],
        Strings::Many(texts) => texts,
    };
    texts.iter().map(|text| text.parse().map_err(D::Error::custom)).collect()
}

/// Moves each listed field that the flags set over the file's, and gives the names of those moved.
macro_rules! override_with {
    ($flags:ident over $file:ident: $($field:ident),+ $(,)?) => {{
        let mut overridden = Vec::new();
        $(if $crate::input::values::Setting::is_set(&$flags.$field) {
            $file.$field = $flags.$field;
            overridden.push(stringify!($field));
        })+
        overridden
    }};
}
pub(crate) use override_with;

pub trait Setting {
    fn is_set(&self) -> bool;
}

impl<T> Setting for Option<T> {
    fn is_set(&self) -> bool {
        self.is_some()
    }
}

impl<T> Setting for Vec<T> {
    fn is_set(&self) -> bool {
        !self.is_empty()
    }
}

impl Setting for bool {
    fn is_set(&self) -> bool {
        *self
    }
}
