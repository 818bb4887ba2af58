//! Reads saved results, alone in a file or among the lines of a job's log.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use serde::Deserialize;
use serde_json::Value;

use super::{Body, Document, FORMAT, Measurement, Totals};

const MAX_BYTES: u64 = 1 << 30;
/// No real count comes near this, and sums of such counts cannot overflow.
const MAX_COUNT: u64 = 1 << 48;

/// Why a file gave no result. Each message speaks of the file as "it".
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The file could not be opened or read.
    #[error("it cannot be read: {0}")]
    Unreadable(io::Error),
    /// It holds 1 GiB or more.
    #[error("it is larger than 1 GiB, which no result is")]
    TooLarge,
    /// It holds only white space.
    #[error("it is empty")]
    Empty,
    /// It holds no result.
    #[error("it is not an mcpvolley result; a command's --out or --json gives one")]
    Foreign,
    /// A result breaks off.
    #[error("it is truncated: the result breaks off before its end")]
    Truncated,
    /// It has this format, from a later version.
    #[error(
        "it has format {0}, which is newer than the {FORMAT} that this version reads; upgrade mcpvolley"
    )]
    Newer(u64),
    /// A result is malformed, or contradicts itself.
    #[error("it is damaged: {0}")]
    Damaged(String),
    /// It holds this many results, where one is needed.
    #[error("it holds {0} results, not one; if they are shards, `mcpvolley merge` joins them")]
    Several(usize),
}

impl Document {
    /// The one result in a file; `-` is standard input.
    pub fn load(path: &Path) -> Result<Self, LoadError> {
        match <[Self; 1]>::try_from(Self::load_all(path)?) {
            Ok([document]) => Ok(document),
            Err(several) => Err(LoadError::Several(several.len())),
        }
    }

    /// Every result in a file, and at least one; `-` is standard input.
    pub fn load_all(path: &Path) -> Result<Vec<Self>, LoadError> {
        let source: Box<dyn Read> = if path == "-" {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path).map_err(LoadError::Unreadable)?)
        };
        let mut bytes = Vec::new();
        source.take(MAX_BYTES).read_to_end(&mut bytes).map_err(LoadError::Unreadable)?;
        if bytes.len() as u64 == MAX_BYTES {
            return Err(LoadError::TooLarge);
        }
        // This follows a byte order mark: Windows PowerShell redirects `--json` as UTF-16.
        Self::parse_all(&encoding_rs::UTF_8.decode(&bytes).0)
    }

    /// Every result in a text, and at least one. Whatever stands between them is skipped.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, LoadError> {
        if text.trim().is_empty() {
            return Err(LoadError::Empty);
        }
        // A formatter may have sorted the keys, so a whole file need not start as we write it.
        let whole = match serde_json::from_str::<Value>(text) {
            Ok(value) if value.is_object() => return Ok(vec![Self::from_value(&value)?]),
            whole => whole,
        };
        let opening = regex::Regex::new(r#"\{\s*"format"\s*:\s*\d"#).expect("the pattern is valid");
        let mut documents = Vec::new();
        let mut position = 0;
        while let Some(found) = opening.find_at(text, position) {
            let mut values = serde_json::Deserializer::from_str(&text[found.start()..]).into_iter();
            let value = values.next().expect("the pattern matched").map_err(|error| {
                // At column zero, it is the end of the line before that was unexpected.
                let line = text[..found.start()].matches('\n').count() + error.line()
                    - usize::from(error.column() == 0);
                match error.is_eof() || !text[found.start()..].contains('}') {
                    true => LoadError::Truncated,
                    false => {
                        LoadError::Damaged(format!("the JSON is cut or broken at line {line}"))
                    }
                }
            })?;
            documents.push(Self::from_value(&value)?);
            position = found.start() + values.byte_offset();
        }
        match whole {
            _ if !documents.is_empty() => Ok(documents),
            Err(error) if error.is_eof() => Err(LoadError::Truncated),
            _ => Err(LoadError::Foreign),
        }
    }

    fn from_value(value: &Value) -> Result<Self, LoadError> {
        match (value["format"].as_u64(), value["kind"].as_str()) {
            (Some(format), _) if format > FORMAT.into() => return Err(LoadError::Newer(format)),
            (Some(1..), Some(_)) => {}
            _ => return Err(LoadError::Foreign),
        }
        let document =
            Self::deserialize(value).map_err(|error| LoadError::Damaged(error.to_string()))?;
        if let Body::Run(run) = &document.body {
            let mut measurements = run.repetitions.iter().chain([&run.measurement]);
            let bad_shard = run.shard.is_some_and(|shard| shard.index >= shard.count);
            let damage = measurements.find_map(Measurement::damage);
            if let Some(damage) = damage.or(bad_shard.then_some("its shard does not exist")) {
                return Err(LoadError::Damaged(damage.to_owned()));
            }
        }
        Ok(document)
    }
}

impl Measurement {
    /// Overall figures repeat those of the calls, so an edit to either shows.
    fn damage(&self) -> Option<&'static str> {
        let plausible = |totals: &Totals| {
            let Totals { scheduled, ok, failed, dropped, cancelled, requests } = *totals;
            [scheduled, ok, failed, dropped, cancelled, requests].iter().all(|n| *n < MAX_COUNT)
        };
        let calls = self.tally.calls.iter().map(|call| &call.totals);
        let mut errors = self.tally.calls.iter().flat_map(|call| call.errors.values());
        if !calls.chain(self.series.iter().map(|interval| &interval.totals)).all(plausible)
            || errors.any(|count| *count >= MAX_COUNT)
        {
            return Some("a count is impossibly large");
        }
        let overall = self.tally.overall();
        let Totals { scheduled, ok, failed, dropped, cancelled, .. } = overall.totals;
        if overall.totals != self.totals || scheduled != ok + failed + dropped + cancelled {
            return Some("its totals do not add up");
        }
        if self.window_s < 0.0 || self.parse_start().is_none() {
            return Some("its start or its window is not a time");
        }
        let damaged = self.series.iter().any(|interval| interval.latency_us.unpack().is_err());
        damaged.then_some("a histogram of its series cannot be decoded")
    }
}
