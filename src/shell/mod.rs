//! Quoting for a POSIX shell. Every word of a command that mcpvolley prints is made here.
//!
//! What comes out is one line with no control characters, so a terminal or a report that indents
//! it, or spells out such characters, leaves it as it is.

use std::{fmt::Write, path::Path};

/// From this length on, a run of one byte is generated rather than written out.
const LONG_RUN: usize = 256;
/// Linux refuses an argument of over 128 KiB.
const MAX_ARGUMENT: usize = 64 << 10;
/// A shell starts with `IFS` set to a space, a tab and a line break.
const LINE_BREAK: &str = "\"${IFS#??}\"";

/// A piece of a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part<'a> {
    /// Bytes that stand for themselves.
    Literal(&'a [u8]),
    /// The name of a variable, whose value the shell puts in.
    Variable(String),
}

/// `text` as one word.
pub fn quote(text: impl AsRef<[u8]>) -> String {
    word(&[Part::Literal(text.as_ref())])
}

/// A path as one word, which no program takes for an option.
pub fn path(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    quote([if bytes.starts_with(b"-") { &b"./"[..] } else { b"" }, bytes].concat())
}

/// One word, in which only the variables are expanded. No argument can hold a NUL, so it is left
/// out; [`printer`] can write one.
pub fn word(parts: &[Part]) -> String {
    let mut word = String::new();
    for part in parts {
        match part {
            Part::Variable(name) => word += &variable(name),
            Part::Literal(bytes) => match readable(bytes) {
                Some(text) => word += &literal(text),
                None => word += &substitution(bytes),
            },
        }
    }
    if word.is_empty() { "''".to_owned() } else { word }
}

/// Whether these parts make a word that is easy to read, and short enough to be an argument.
pub fn is_plain(parts: &[Part]) -> bool {
    let literals = || {
        parts.iter().filter_map(|part| match part {
            Part::Literal(bytes) => Some(*bytes),
            Part::Variable(_) => None,
        })
    };
    literals().map(<[u8]>::len).sum::<usize>() <= MAX_ARGUMENT
        && literals().all(|bytes| readable(bytes).is_some())
        && literals().flat_map(runs).all(|run| run.len() < LONG_RUN)
}

/// Commands, joined by semicolons, that print exactly these parts.
pub fn printer(parts: &[Part]) -> String {
    let mut commands = Vec::new();
    for part in parts {
        let bytes = match part {
            Part::Literal(bytes) => bytes,
            Part::Variable(name) => {
                commands.push(format!("printf '%s' {}", variable(name)));
                continue;
            }
        };
        let (mut printed, mut at) = (0, 0);
        for run in runs(bytes) {
            if run.len() >= LONG_RUN {
                let (byte, count) = (run[0], run.len());
                commands.push(printf(&bytes[printed..at]));
                commands.push(format!("head -c {count} /dev/zero | tr '\\0' '\\{byte:03o}'"));
                printed = at + count;
            }
            at += run.len();
        }
        commands.push(printf(&bytes[printed..]));
    }
    if commands.is_empty() { printf(b"") } else { commands.join("; ") }
}

/// `commands`, made to run only if all of these variables are set. They become one command, because
/// an interactive shell would go on to the next line after the error.
pub fn requiring(variables: &[&str], commands: &str) -> String {
    let checks = variables.iter().map(|name| format!("\"${{{}?}}\"", identifier(name)));
    format!(": {} && {{\n{commands}\n}}", Vec::from_iter(checks).join(" "))
}

/// The text of bytes that can be shown and pasted as they are.
fn readable(bytes: &[u8]) -> Option<&str> {
    let is_readable = |c: char| matches!(c, ' '..='~') || c.is_alphanumeric();
    str::from_utf8(bytes).ok().filter(|text| text.chars().all(is_readable))
}

fn literal(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "_-+.,:/@".contains(c)) {
        return text.to_owned();
    }
    // Some interactive shells expand `!` from their history even between single quotes.
    format!("'{}'", text.replace('\'', r"'\''").replace('!', r"'\!'"))
}

/// A command substitution loses the line breaks at its end, so those follow it.
fn substitution(bytes: &[u8]) -> String {
    let mut bytes: Vec<_> = bytes.iter().copied().filter(|&byte| byte != 0).collect();
    let breaks = bytes.iter().rev().take_while(|&&byte| byte == b'\n').count();
    bytes.truncate(bytes.len() - breaks);
    format!("\"$({})\"{}", printf(&bytes), LINE_BREAK.repeat(breaks))
}

/// The bytes are an argument and never the format, so `%` and a leading dash mean nothing.
fn printf(bytes: &[u8]) -> String {
    let mut escaped = String::new();
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'\\' => escaped.push(byte.into()),
            _ => write!(escaped, "\\0{byte:03o}").expect("a string takes any text"),
        }
    }
    format!("printf '%b' {}", quote(escaped))
}

fn variable(name: &str) -> String {
    format!("\"${}\"", identifier(name))
}

fn identifier(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let is_valid = name.starts_with(|c: char| !c.is_ascii_digit());
    if is_valid { name } else { format!("_{name}") }
}

fn runs(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.chunk_by(|a, b| a == b)
}
