//! The values of TOML that JSON, or a `Value`, cannot hold as they are.

use toml::{Spanned, de::DeValue};

use crate::{protocol::tree::would_round, workload::number::number_placeholder};

/// What a value of a scenario is used for.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Setting,
    /// A call, a flow or an answer, some of whose keys hold templates.
    Script,
    Template,
    Capability,
}

/// Makes text of dates, and placeholders of long numbers. An error comes with its offset in the file.
pub fn fit_to_json(value: &mut Spanned<DeValue<'_>>, place: Place) -> Result<(), (usize, String)> {
    let offset = value.span().start;
    let text = match value.get_mut() {
        DeValue::Datetime(date) => Some(date.to_string()),
        DeValue::Array(items) => {
            return items.iter_mut().try_for_each(|item| fit_to_json(item, place));
        }
        DeValue::Table(table) => {
            return table.iter_mut().try_for_each(|(key, value)| match (place, &**key.get_ref()) {
                (Place::Script, "args" | "json" | "content") => fit_to_json(value, Place::Template),
                _ => fit_to_json(value, place),
            });
        }
        _ if matches!(place, Place::Setting | Place::Script) => None,
        scalar => kept_number(scalar, place).map_err(|message| (offset, message.to_owned()))?,
    };
    if let Some(text) = text {
        *value.get_mut() = DeValue::String(text.into());
    }
    Ok(())
}

/// The placeholder for a number that would be rounded. No message quotes it, as it may be a secret.
fn kept_number(value: &DeValue<'_>, place: Place) -> Result<Option<String>, &'static str> {
    let written = match value {
        DeValue::Integer(integer) if integer.radix() == 10 => integer.as_str(),
        DeValue::Integer(integer)
            if u64::from_str_radix(integer.as_str(), integer.radix()).is_err() =>
        {
            return Err("write an integer of over 64 bits in decimal digits");
        }
        DeValue::Float(float) if float.as_str().contains('n') => {
            return Err("JSON has no inf or nan; write a number, or a string in quotes");
        }
        DeValue::Float(float) => float.as_str(),
        _ => return Ok(None),
    };
    match written.trim_start_matches('+') {
        number if !would_round(number) => Ok(None),
        number if place == Place::Template => Ok(Some(number_placeholder(number))),
        _ => Err("a capability cannot hold this number without rounding it; write it with at \
                  most 15 digits, or as a string in quotes"),
    }
}
