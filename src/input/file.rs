//! The text of a user's file.

use std::{fs::File, io::Read, path::Path};

use super::error::{Error, Result, refuse};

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
