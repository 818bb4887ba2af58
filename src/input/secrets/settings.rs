//! Telling the ordinary settings among a server's variables, which stay readable, from its secrets.

use std::path::Path;

use super::{
    Secrets,
    names::{is_plain, looks_secret},
};

/// A variable whose name ends in one of these words chooses how a server works.
const SETTINGS: [&str; 16] = [
    "debug",
    "dir",
    "encoding",
    "env",
    "environment",
    "format",
    "lang",
    "language",
    "level",
    "locale",
    "log",
    "mode",
    "stage",
    "timezone",
    "transport",
    "tz",
];
const REGIONS: [&str; 3] = ["location", "region", "zone"];

impl Secrets {
    /// Like [`Self::add`], for a variable that a server is given, which may be plainly harmless.
    /// A relative path starts in `folder`.
    pub fn add_server_variable(&self, name: &str, value: &str, folder: &Path) {
        if !looks_secret(name) && (is_existing_path(value, folder) || is_setting(name, value)) {
            self.find_in_setting(value);
        } else {
            self.add(name, value);
        }
    }
}

/// A list of paths counts too. A bare word does not, since it may name a file by chance.
fn is_existing_path(value: &str, folder: &Path) -> bool {
    value.contains(['/', '.'])
        && std::env::split_paths(value).all(|path| folder.join(path).exists())
}

fn is_setting(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let words = || name.split(['_', '-', '.']);
    let last = words().next_back().unwrap_or_default();
    let is_word = is_plain(value.as_bytes()) && !value.contains(|c: char| c.is_ascii_digit());
    let is_harmless = match REGIONS.contains(&last) {
        true => is_word || is_region(value),
        false => is_word && SETTINGS.contains(&last),
    };
    is_harmless && !words().any(looks_secret)
}

/// Whether a value is written as `us-east-1`, `europe-west4-a` and `eastus2` are.
fn is_region(value: &str) -> bool {
    value.len() <= 25
        && value.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && value.bytes().filter(u8::is_ascii_digit).count() <= 2
}
