//! Outside programs that listen on loopback. Each is stopped when its handle is dropped.

pub mod featured;
pub mod nginx;
pub mod sdk;

use std::{
    collections::BTreeSet,
    env,
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
    time::{Duration, Instant},
};

use mcpvolley::system::child::Child;

const START_LIMIT: Duration = Duration::from_secs(60);

pub struct Listening {
    #[allow(dead_code, reason = "held so that the program lives")]
    pub child: Child,
    pub port: u16,
}

impl Listening {
    /// Starts `command`, and waits until it listens on `port`.
    pub fn start(command: &mut Command, port: u16) -> Self {
        let mut child = Child::spawn(command).unwrap_or_else(|error| {
            panic!("cannot start {command:?}: {error}; .ci/interop installs what these tests need")
        });
        let deadline = Instant::now() + START_LIMIT;
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            if let Some(end) = child.exit_report(Duration::from_millis(20)) {
                panic!("{command:?} did not listen: {end}");
            }
            assert!(Instant::now() < deadline, "{command:?} does not listen: {:?}", child.log());
        }
        Self { child, port }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/mcp", self.port)
    }
}

/// A port that is free now, and that no other test has been given.
pub fn free_port() -> u16 {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    (0..1000)
        .map(|_| TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port())
        .find(|port| GIVEN.lock().unwrap().insert(*port))
        .expect("a free port")
}

/// A file in the folder of reference servers and official schemas.
pub fn shared(name: &str) -> PathBuf {
    let folder = env::var_os("MCPVOLLEY_SHARED").unwrap_or("../shared".into());
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join(name);
    assert!(
        path.exists(),
        "{} is missing: set MCPVOLLEY_SHARED to the folder that holds targets/ and schema/",
        path.display()
    );
    path
}
