//! The findings that a user has seen and lives with.

use std::{collections::HashMap, path::Path};

use super::Cause;
use crate::{input::file::read_text, protocol::rules::Level, result::Document};

const MAX_MIB: u64 = 64;

/// Ids of findings or of rules, each with the firmest level that is accepted.
#[derive(Clone, Debug, Default)]
pub struct Accepted(HashMap<String, Level>);

impl Accepted {
    /// Reads an earlier result, or a list with one id on each line and comments after `#`.
    pub fn read(path: &Path) -> Result<Self, String> {
        let text = read_text(path, MAX_MIB).map_err(|error| error.to_string())?;
        Self::parse(&text).map_err(|why| format!("cannot use {}: {why}", path.display()))
    }

    fn parse(text: &str) -> Result<Self, String> {
        if text.trim_start().starts_with('{') {
            let documents = Document::parse_all(text).map_err(|error| error.to_string())?;
            let mut accepted = HashMap::new();
            for document in &documents {
                let saved = document
                    .body
                    .validation()
                    .ok_or("it is not a result of check, fuzz or replay")?;
                accepted.extend(saved.findings.iter().map(|one| (one.id.clone(), one.level)));
            }
            return Ok(Self(accepted));
        }
        let ids = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        let entry = |(index, id): (usize, &str)| {
            let family = id.split('/').next().unwrap_or_default();
            match Cause::is_family(family) && !id.contains(char::is_whitespace) {
                true => Ok((id.to_owned(), Level::Must)),
                false => Err(format!(
                    "line {} is not the id of one finding or rule: {id:.80}",
                    index + 1
                )),
            }
        };
        ids.enumerate()
            .filter(|(_, id)| !id.is_empty())
            .map(entry)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// Whether the finding, or its rule, is accepted at its level.
    pub fn covers(&self, id: &str, rule: &str, level: Level) -> bool {
        [id, rule].into_iter().any(|id| self.0.get(id) >= Some(&level))
    }
}
