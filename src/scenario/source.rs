//! The text of the user's files, and the line in it that an error is about.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use toml::de::{DeTable, DeValue, Deserializer};

use super::{
    error::{Error, Result, refuse, suggest},
    syntax::{self, Scenario},
    toml_values::{self, Place},
};

/// The most that a scenario or a host's configuration may hold.
pub const MAX_CONFIG_MIB: u64 = 64;

/// Reads UTF-8, or whatever a byte order mark announces.
pub fn read_text(path: &Path, max_mib: u64) -> Result<String> {
    let name = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take((max_mib << 20) + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::new(format!("cannot read {name}: {error}")))?;
    if bytes.len() as u64 > max_mib << 20 {
        refuse!("{name} is larger than the limit of {max_mib} MiB");
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let fault = match text.find(if malformed { '\u{fffd}' } else { '\0' }) {
        Some(offset) if malformed => {
            Some((offset, "this is not UTF-8 text; save the file as UTF-8"))
        }
        Some(offset) => Some((offset, "this holds a NUL byte; save the file as plain UTF-8 text")),
        None => text.starts_with("```").then_some((0, "remove the Markdown fence (```)")),
    };
    if let Some((offset, fault)) = fault {
        refuse!("{name}:{}: {fault}", line_of(&text, offset));
    }
    Ok(text.into_owned())
}

/// Names the character at `offset`, if it is one that a word processor or web page puts in.
pub fn typographic(text: &str, offset: usize) -> String {
    let found = text.get(offset..).and_then(|rest| rest.chars().next());
    let odd = found.filter(|character| "“”‘’„\u{a0}".contains(*character));
    odd.map(|odd| format!(" (found the typographic {odd:?})")).unwrap_or_default()
}

pub fn line_of(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// A scenario file. The default stands for flags alone.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub path: PathBuf,
    text: String,
    /// Paths of keys whose values came from flags, and so are on no line.
    overridden: Vec<Vec<&'static str>>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), text: read_text(path, MAX_CONFIG_MIB)?, overridden: vec![] })
    }

    pub fn parse(&self) -> Result<Scenario> {
        let mut table = DeTable::parse(&self.text).map_err(|error| self.explain(&error))?;
        for (key, value) in table.get_mut().iter_mut() {
            let place = match &**key.get_ref() {
                "vars" => Place::Template,
                "call" | "flow" | "answer" => Place::Script,
                "client" => Place::Capability,
                _ => Place::Setting,
            };
            toml_values::fit_to_json(value, place)
                .map_err(|(offset, message)| self.error_at(offset, message))?;
        }
        serde::Deserialize::deserialize(Deserializer::from(table))
            .map_err(|error| self.explain(&error))
    }

    /// Paths in a scenario are relative to it.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(path)
    }

    pub fn mark_overridden(&mut self, keys: Vec<&'static str>) {
        self.overridden.push(keys);
    }

    /// Prefixes the file and line of the innermost of the error's keys that is in the file.
    pub fn locate(&self, error: Error) -> Error {
        let keys = error.keys();
        let from_flag = |path: &Vec<&str>| keys.get(..path.len()).is_some_and(|keys| keys == path);
        let Ok(table) = DeTable::parse(&self.text) else { return error };
        if self.overridden.iter().any(from_flag) {
            return error;
        }
        let root = DeValue::Table(table.into_inner());
        let (mut value, mut offset) = (&root, None);
        for key in keys {
            let index = || value.get(key.parse::<usize>().ok()?);
            let Some(inner) = value.get(key.as_str()).or_else(index) else { break };
            (value, offset) = (inner.get_ref(), Some(inner.span().start));
        }
        offset.map_or_else(|| error.clone(), |offset| self.error_at(offset, &error))
    }

    /// The line itself is never quoted, as it may hold a secret.
    fn error_at(&self, offset: usize, message: impl std::fmt::Display) -> Error {
        Error::new(format!("{}:{}: {message}", self.path.display(), line_of(&self.text, offset)))
    }

    fn explain(&self, error: &toml::de::Error) -> Error {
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
        self.error_at(offset, message + &typographic(&self.text, offset))
    }
}
