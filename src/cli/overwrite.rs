//! Refusing an output that would overwrite an input or another output.

use std::{
    ffi::OsString,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::bail;

use crate::result::{destination, is_stream};

/// What a path leads to, however it is spelled or linked.
#[derive(PartialEq)]
struct Identity {
    device: u64,
    inode: u64,
    /// For a file that does not exist yet, its name. The numbers are then its directory's.
    name: Option<OsString>,
}

impl Identity {
    /// `None` for a terminal, a pipe or a device, which keeps nothing that could be lost.
    fn of(path: &Path) -> Option<Self> {
        let (metadata, name) = match path.metadata() {
            Ok(metadata) => (Some(metadata).filter(|metadata| metadata.is_file())?, None),
            Err(_) => {
                let path = std::path::absolute(destination(path)).ok()?;
                (path.parent()?.metadata().ok()?, Some(path.file_name()?.to_owned()))
            }
        };
        Some(Self { device: metadata.dev(), inode: metadata.ino(), name })
    }
}

/// Checks the files to be written, each given with its flag. An input of `-` is stdin.
pub fn check(outputs: &[(&str, &Path)], inputs: &[PathBuf]) -> anyhow::Result<()> {
    let identify =
        |input: &Path| Identity::of(if input == "-" { "/dev/stdin".as_ref() } else { input });
    let inputs: Vec<_> = inputs.iter().map(|input| (input, identify(input))).collect();
    for (index, &(flag, path)) in outputs.iter().enumerate() {
        let identity @ Some(_) = Identity::of(path) else { continue };
        let shown = path.display();
        if let Some((input, _)) = inputs.iter().find(|(_, other)| *other == identity) {
            let input = if *input == "-" { "stdin".as_ref() } else { input.as_path() }.display();
            bail!("{flag} {shown} would overwrite {input}, which is an input; name another file");
        }
        // Stdout may lead to a file, to which each output is appended.
        let replaces =
            |other| Identity::of(other) == identity && !(is_stream(path) && is_stream(other));
        if let Some((other_flag, other)) =
            outputs[..index].iter().find(|(_, other)| replaces(other))
        {
            let other = other.display();
            bail!(
                "one file is named twice, by {other_flag} {other} and {flag} {shown}; give each its own"
            );
        }
    }
    Ok(())
}
