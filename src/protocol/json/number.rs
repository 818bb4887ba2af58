//! JSON numbers as text, with every digit.

use serde_json::Number;

/// Whether a `Value` would make another number of this JSON number, or a float of an integer.
pub fn would_round(number: &str) -> bool {
    if is_integer(number) {
        return number.parse::<i64>().is_err() && number.parse::<u64>().is_err();
    }
    let held = number.parse().ok().and_then(Number::from_f64);
    held.is_none_or(|held| !are_equal(&held.to_string(), number))
}

/// Whether a JSON number is written with neither a point nor an exponent.
pub fn is_integer(number: &str) -> bool {
    !number.contains(['.', 'e', 'E'])
}

/// Whether two JSON numbers have exactly the same value.
pub fn are_equal(a: &str, b: &str) -> bool {
    a == b || Decimal::of(a).is_some_and(|a| Some(a) == Decimal::of(b))
}

/// A number in the one form that its value has.
#[derive(Default, PartialEq)]
struct Decimal {
    is_negative: bool,
    /// With no zero at either end.
    digits: String,
    /// The power of ten of the last digit.
    exponent: i128,
}

impl Decimal {
    fn of(number: &str) -> Option<Self> {
        let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole.trim_start_matches('-'), fraction].concat();
        let digits = all.trim_matches('0');
        if digits.is_empty() {
            return Some(Self::default());
        }
        let zeros = all.len() - all.trim_end_matches('0').len();
        let exponent = i128::from(exponent.parse::<i64>().ok()?);
        Some(Self {
            is_negative: whole.starts_with('-'),
            digits: digits.to_owned(),
            exponent: exponent + zeros as i128 - fraction.len() as i128,
        })
    }
}
