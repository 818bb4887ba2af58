//! The server in `tests/interop/featured`, which `.ci/interop` puts on the `PATH`.

use std::{
    fs,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use tempfile::NamedTempFile;

use super::{Listening, free_port, sdk::Target};

pub struct Featured {
    pub target: Target,
    journal: NamedTempFile,
}

impl Featured {
    pub fn on_each_transport() -> [Self; 2] {
        [Self::on_stdio(), Self::on_http()]
    }

    fn on_stdio() -> Self {
        let journal = NamedTempFile::new().unwrap();
        let command = shell_words::join(["featured", journal.path().to_str().unwrap()]);
        Self { target: Target::command(&command), journal }
    }

    fn on_http() -> Self {
        let (journal, port) = (NamedTempFile::new().unwrap(), free_port());
        let mut command = Command::new("featured");
        let server = Listening::start(command.arg(journal.path()).arg(port.to_string()), port);
        Self { target: Target::at(server, "mcp"), journal }
    }

    /// Waits until the server has noted `event` this many times, and empties its journal.
    #[track_caller]
    pub fn expect_noted(&self, event: &str, times: usize) {
        let count = || fs::read_to_string(&self.journal).unwrap().matches(event).count();
        let deadline = Instant::now() + Duration::from_secs(10);
        while count() < times && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
        }
        assert_eq!(count(), times, "{event}, with {}", self.target.flags);
        fs::write(&self.journal, "").unwrap();
    }
}
