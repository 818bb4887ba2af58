//! Numbers as people read them.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

/// What a number measures, and so how it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// Shown in µs, ms or s, as fits.
    Microseconds,
    /// Such as `1.5 s`.
    Seconds,
    /// `12,345` or `0.25`.
    Number,
    /// Such as `500/s`.
    PerSecond,
    /// From 0 to 1, shown as a percentage.
    Share,
    /// A multiple, such as `3.9x`.
    Factor,
    /// Such as `76 MB`.
    Bytes,
}

impl Unit {
    /// Three significant digits, or every digit of a whole number.
    pub fn show(self, value: f64) -> String {
        if value.is_infinite() {
            return "∞".into();
        }
        let size = value.abs();
        let (scaled, suffix) = match self {
            Self::Microseconds if size < 999.5 => (value, " µs"),
            Self::Microseconds if size < 999.5e3 => (value / 1e3, " ms"),
            Self::Microseconds => return Self::Seconds.show(value / 1e6),
            Self::Seconds if size < 600.0 => (value, " s"),
            Self::Seconds if size < 7200.0 => (value / 60.0, " min"),
            Self::Seconds => (value / 3600.0, " h"),
            Self::Number => (value, ""),
            Self::PerSecond => (value, "/s"),
            Self::Share => (value * 100.0, "%"),
            Self::Factor => (value, "x"),
            Self::Bytes if size < 999.5 => (value, " B"),
            Self::Bytes if size < 999.5e3 => (value / 1e3, " kB"),
            Self::Bytes if size < 999.5e6 => (value / 1e6, " MB"),
            Self::Bytes => (value / 1e9, " GB"),
        };
        digits(scaled) + suffix
    }

    /// `1 call`, `1,500 calls`.
    pub fn count(count: u64, noun: &str) -> String {
        format!("{} {noun}{}", digits(count as f64), if count == 1 { "" } else { "s" })
    }
}

fn digits(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 9.0) as usize;
    let text = format!("{:.decimals$}", value.abs());
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let mut shown = String::from(if value < 0.0 { "-" } else { "" });
    for (index, digit) in whole.char_indices() {
        if index > 0 && (whole.len() - index) % 3 == 0 {
            shown.push(',');
        }
        shown.push(digit);
    }
    match fraction.trim_end_matches('0') {
        "" => shown,
        fraction => format!("{shown}.{fraction}"),
    }
}

/// A measured value that may be infinite, which JSON has no number for: it is saved as `"infinite"`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Reading(pub f64);

const INFINITE: &str = "infinite";

impl Serialize for Reading {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_finite() {
            self.0.serialize(serializer)
        } else {
            INFINITE.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Reading {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        let number = if value == INFINITE { Some(f64::INFINITY) } else { value.as_f64() };
        number.map(Self).ok_or_else(|| D::Error::custom("expected a number or \"infinite\""))
    }
}

impl JsonSchema for Reading {
    fn schema_name() -> Cow<'static, str> {
        "Reading".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": "number" }, { "const": INFINITE }] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_take_the_unit_that_fits() {
        for (unit, value, shown) in [
            (Unit::Microseconds, 0.0, "0 µs"),
            (Unit::Microseconds, 999.7, "1 ms"),
            (Unit::Microseconds, 12_345.0, "12.3 ms"),
            (Unit::Microseconds, 2_500_000.0, "2.5 s"),
            (Unit::Microseconds, f64::INFINITY, "∞"),
            (Unit::Number, 1_234_567.0, "1,234,567"),
            (Unit::PerSecond, 100.0, "100/s"),
            (Unit::Share, 0.000_012_34, "0.00123%"),
            (Unit::Bytes, -2048.0, "-2.05 kB"),
        ] {
            assert_eq!(unit.show(value), shown);
        }
    }
}
