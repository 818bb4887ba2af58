//! Writes files so that a reader sees the old content or the new, never a part.

use std::{
    fs,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use super::{Body, Document};

/// How many results may be given a name in the same second.
const MAX_NAMESAKES: u32 = 10_000;
/// Links may form a loop.
const MAX_LINKS: usize = 40;

impl Document {
    /// A shard is one line, so that it survives the prefixes and interleaving of a cluster's logs.
    pub fn to_json(&self) -> String {
        let json = match &self.body {
            Body::Run(run) if run.shard.is_some() => serde_json::to_string(self),
            _ => serde_json::to_string_pretty(self),
        };
        // JSON allows these controls bare, but a terminal would obey them.
        let controls = regex::Regex::new(r"[\x7f-\x9f]").expect("the pattern is valid");
        let escape = |found: &regex::Captures| {
            found[0].chars().map(|c| format!("\\u{:04x}", u32::from(c))).collect::<String>()
        };
        let json = json.expect("every key is text") + "\n";
        if controls.is_match(&json) {
            controls.replace_all(&json, escape).into_owned()
        } else {
            json
        }
    }
}

/// Fails now if [`write_atomically`] would, and leaves nothing behind.
pub fn check_writable(path: &Path) -> io::Result<()> {
    if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
        return Err(io::Error::new(ErrorKind::IsADirectory, "it is a directory; name a file"));
    }
    if is_stream(path) {
        return Ok(());
    }
    if path.exists() {
        fs::OpenOptions::new().append(true).open(path)?;
    }
    draft(directory_of(&destination(path)), &[]).map(drop)
}

#[doc(hidden)]
pub fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    if is_stream(path) {
        return fs::OpenOptions::new().append(true).open(path)?.write_all(content);
    }
    let path = destination(path);
    draft(directory_of(&path), content)?.persist(&path)?;
    Ok(())
}

/// Writes `STEM.json` in `directory`, or `STEM-2.json` and so on when that is taken.
pub fn write_new(directory: &Path, stem: &str, content: &[u8]) -> io::Result<PathBuf> {
    fs::create_dir_all(directory)?;
    let mut file = draft(directory, content)?;
    for number in 1..=MAX_NAMESAKES {
        let suffix = if number == 1 { String::new() } else { format!("-{number}") };
        let path = directory.join(format!("{stem}{suffix}.json"));
        match file.persist_noclobber(&path) {
            Ok(_) => return Ok(path),
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => file = taken.file,
            Err(failed) => return Err(failed.error),
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}

/// Devices, pipes and open descriptors are written to, never replaced.
pub fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|stream| path.starts_with(stream))
        || path.metadata().is_ok_and(|metadata| !metadata.is_file())
}

/// The path that a write to `path` replaces. Replacing a link would lose it, and would leave the
/// file that it names, which may not exist yet, unchanged.
#[doc(hidden)]
pub fn destination(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(directory_of(link).join(link.read_link().ok()?));
    let links = std::iter::successors(Some(path.to_owned()), follow);
    links.take(MAX_LINKS).last().expect("the path itself is the first")
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."))
}

fn draft(directory: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    if !directory.is_dir() {
        let message = format!("there is no directory {}", directory.display());
        return Err(io::Error::new(ErrorKind::NotFound, message));
    }
    // Opened by hand for the permissions of an ordinary new file, not those of a private one.
    let mut draft = tempfile::Builder::new()
        .prefix(".mcpvolley-")
        .make_in(directory, |path| fs::File::create_new(path))?;
    draft.as_file_mut().write_all(content)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}
