//! A scenario file, and the line in it that an error is about.

use std::path::{Path, PathBuf};

use toml::de::{DeTable, DeValue};

use super::{
    error::{Error, Result},
    file::{MAX_CONFIG_MIB, line_of, read_text},
};

/// A scenario file. The default stands for flags alone.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
    /// Paths of keys whose values came from flags, and so are on no line.
    overridden: Vec<Vec<&'static str>>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), text: read_text(path, MAX_CONFIG_MIB)?, overridden: vec![] })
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
    pub fn error_at(&self, offset: usize, message: impl std::fmt::Display) -> Error {
        Error::new(format!("{}:{}: {message}", self.path.display(), line_of(&self.text, offset)))
    }
}
