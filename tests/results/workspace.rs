//! A scratch directory in which the program runs.

use std::{fs, path::PathBuf, process::Command};

use mcpvolley::result::Document;
use tempfile::TempDir;

pub struct Workspace(TempDir);

pub struct Ended {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Workspace {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn save(&self, name: &str, document: &Document) {
        self.write(name, document.to_json());
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn entries(&self, directory: &str) -> usize {
        fs::read_dir(self.path(directory)).unwrap().count()
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mcpvolley"));
        command.args(words.split(' ')).current_dir(&self.0).env("TMPDIR", self.0.path());
        command.env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn run(&self, words: &str) -> Ended {
        self.run_with(words, &[])
    }

    /// `more` may hold spaces.
    pub fn run_with(&self, words: &str, more: &[&str]) -> Ended {
        let output = self.command(words).args(more).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        Ended { code: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn refuses(&self, words: &str, reason: &str) {
        let Ended { code, stderr, .. } = self.run(words);
        assert!(code == 2 && stderr.contains(reason), "`{words}` gave {code}: {stderr}");
    }
}
