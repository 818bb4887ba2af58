//! From the TOML of a scenario to its tables, with errors that say what to write.

use toml::de::{DeTable, Deserializer};

use super::{
    syntax::{self, Scenario},
    toml_values::{self, Place},
};
use crate::input::{
    Source,
    error::{Error, Result, suggest},
    file::typographic,
};

pub fn parse(source: &Source) -> Result<Scenario> {
    let mut table = DeTable::parse(&source.text).map_err(|error| explain(source, &error))?;
    for (key, value) in table.get_mut().iter_mut() {
        let place = match &**key.get_ref() {
            "vars" => Place::Template,
            "call" | "flow" | "answer" => Place::Script,
            "client" => Place::Capability,
            _ => Place::Setting,
        };
        toml_values::fit_to_json(value, place)
            .map_err(|(offset, message)| source.error_at(offset, message))?;
    }
    serde::Deserialize::deserialize(Deserializer::from(table))
        .map_err(|error| explain(source, &error))
}

fn explain(source: &Source, error: &toml::de::Error) -> Error {
    let offset = error.span().map_or(0, |span| span.start);
    let message = error.message();
    // serde quotes the wrong name, and then each of the right ones, in backticks.
    let mut names = message.split('`').skip(1).step_by(2);
    let message = match names.next() {
        Some(key) if message.starts_with("unknown field") => {
            match (suggest(key, names), syntax::home_of(key)) {
                (hint, Some(home)) if hint.ends_with('?') => {
                    format!("unknown key {key:?}; {hint} Otherwise it belongs {home}")
                }
                (_, Some(home)) => format!("the key {key:?} belongs {home}"),
                (hint, None) => format!("unknown key {key:?}; {hint}"),
            }
        }
        _ if message.ends_with("map, expected a sequence") => {
            "expected a list here; a table that can repeat is written as [[name]]".into()
        }
        Some(value) if message.starts_with("unknown variant") => {
            format!("unknown value {value:?}; {}", suggest(value, names))
        }
        _ => match message.rsplit_once(", expected ") {
            Some((found, "f64")) => format!("{found}, expected a number"),
            Some((found, "usize" | "u32" | "u64")) => {
                format!("{found}, expected a whole number that is not negative")
            }
            _ => message.to_owned(),
        },
    };
    source.error_at(offset, message + &typographic(&source.text, offset))
}
