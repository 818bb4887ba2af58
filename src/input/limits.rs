//! Limits on the numbers that a user gives.

use std::fmt;

use super::error::{Result, refuse};

/// Of callers, of connections and of streams.
pub const MAX_OPEN: usize = 1_000_000;

/// `value`, if it is from `min` to `max`.
pub fn within<T: PartialOrd + fmt::Display>(key: &str, value: T, min: T, max: T) -> Result<T> {
    if !(min <= value && value <= max) {
        refuse!(at key, "{key} must be from {min} to {max}, not {value}");
    }
    Ok(value)
}
