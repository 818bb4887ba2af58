//! Runs the binary as a user would, in a directory of its own.

use std::{
    fs,
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_mcpvolley");

pub struct Workspace(pub TempDir);

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `mcpvolley` with the words of `line`, in which the word `SELF` is the binary.
pub fn mcpvolley(line: &str) -> Ran {
    Workspace::new().run(line)
}

impl Workspace {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with_file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.0.path().join(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let words = shell_words::split(line).unwrap();
        let mut command = Command::new(BINARY);
        command.args(words.iter().map(|word| if word == "SELF" { BINARY } else { word }));
        command.current_dir(&self.0);
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    /// The document that `--json` printed, given that the command exited with `code`.
    #[track_caller]
    pub fn result(&self, code: i32) -> Value {
        let brief = || self.stdout.chars().take(3000).collect::<String>();
        assert_eq!(self.code, Some(code), "{}\n{}", self.stderr, brief());
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The message of a command that could not run.
    #[track_caller]
    pub fn refusal(&self) -> &str {
        assert_eq!(self.code, Some(2), "{}\n{}", self.stderr, self.stdout);
        &self.stderr
    }
}

/// The message of the warning with this code.
pub fn warning<'a>(result: &'a Value, code: &str) -> Option<&'a str> {
    let mut warnings = result["warnings"].as_array()?.iter();
    warnings.find(|warning| warning["code"] == code)?["message"].as_str()
}
