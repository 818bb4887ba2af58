//! A peer's JSON as a tree, which takes some forty times the memory of its text, and so has a limit of its own.

use serde_json::Value;

pub use super::json::{are_equal, count_values, is_integer, replace_numbers, would_round};

pub const MAX_VALUES: usize = 2_000_000;

pub fn parse(json: &str) -> Result<Value, String> {
    check_size(json)?;
    serde_json::from_str(json).map_err(|error| error.to_string())
}

pub fn check_size(json: &str) -> Result<(), String> {
    if json.len() > MAX_VALUES && count_values(json) > MAX_VALUES {
        return Err(format!("it passes the limit of {MAX_VALUES} JSON values"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This fails if any crate turns on a feature of `serde_json` that reserves a key.
    #[test]
    fn no_key_has_a_special_meaning() {
        for key in ["$serde_json::private::RawValue", "$serde_json::private::Number"] {
            let json = format!(r#"{{"{key}":"1"}}"#);
            assert_eq!(parse(&json).unwrap().to_string(), json);
        }
    }

    #[test]
    fn only_whole_numbers_are_replaced_and_not_text_that_looks_like_them() {
        let marked =
            replace_numbers(r#"{"1": [-2.5e+3, "\"4", 5, true]}"#, |n| Some(format!("<{n}>")));
        assert_eq!(marked, r#"{"1": [<-2.5e+3>, "\"4", <5>, true]}"#);
    }

    #[test]
    fn only_values_count_and_not_text_that_looks_like_them() {
        assert_eq!(count_values(r#"{"a,\"[": [1, "\\", {"b": "{,"}]}"#), 5);
        let zeros = format!("[{}0]", "0,".repeat(MAX_VALUES));
        assert!(parse(&zeros).is_err() && parse(&format!("\"{zeros}\"")).is_ok());
    }
}
