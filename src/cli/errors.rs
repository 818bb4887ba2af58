//! Telling the user why a command could not run.

use std::{io::Write, process::ExitCode};

use anstyle::{AnsiColor, Style};

use super::tips;
use crate::{input::Secrets, report::printable};

/// The exit code of a command that could not run.
const COULD_NOT_RUN: u8 = 2;
const LABEL: Style = AnsiColor::Red.on_default().bold();

/// Prints `message` with no secret in it, and with a tip if the command line shows a common slip.
pub fn report(message: &str, secrets: &Secrets) -> ExitCode {
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut words: Vec<_> = words.collect();
    let tip = tips::tip(&words, message).map(|tip| format!("\n  tip: {tip}")).unwrap_or_default();

    // A credential that is typed in the wrong place is in no plan's secrets. `--key` names a file.
    words.retain(|word| word.split('=').next() != Some("--key"));
    secrets.find_in_words(&words);
    let message = secrets.redact_error(message.trim_end());

    let (cause, usage) = message.split_at(message.find("\n\nUsage: ").unwrap_or(message.len()));
    let (cause, usage) = (printable(cause), printable(usage));
    let _ = writeln!(anstream::stderr(), "{LABEL}error:{LABEL:#} {cause}{tip}{usage}");
    COULD_NOT_RUN.into()
}
