//! The reference servers: `python`, `typescript`, `rust`, `legacy-python` and `everything`.

use std::process::Command;

use super::{Listening, free_port, shared};

/// A server in one of its modes.
pub struct Target {
    /// The TARGET of a command line. It goes last.
    pub flags: String,
    _server: Option<Listening>,
}

impl Target {
    /// `mode` is a name, any flags, and a transport: `stdio`, `http` or `sse`.
    pub fn start(mode: &str) -> Self {
        match mode.rsplit_once(' ').unwrap() {
            (name, "stdio") => Self::command(&stdio(name)),
            (server, "http") => Self::at(http(server), "mcp"),
            (server, "sse") => Self::at(listen(server, "--sse", &[]), "sse"),
            (_, other) => panic!("{other} is no transport"),
        }
    }

    pub fn command(line: &str) -> Self {
        Self { flags: format!("-- {line}"), _server: None }
    }

    pub fn at(server: Listening, path: &str) -> Self {
        let flags = format!("--url http://127.0.0.1:{}/{path}", server.port);
        Self { flags, _server: Some(server) }
    }
}

/// Starts a server on Streamable HTTP. `server` is its name and any flags, as in `rust --json`.
pub fn http(server: &str) -> Listening {
    http_with_env(server, &[])
}

pub fn http_with_env(server: &str, env: &[(&str, &str)]) -> Listening {
    listen(server, "--http", env)
}

/// The command line of a server on stdio, quoted, to follow `--`.
pub fn stdio(name: &str) -> String {
    format!("{} run {name} --stdio", launcher())
}

/// The script that runs each server, quoted.
pub fn launcher() -> String {
    shell_words::quote(shared("targets/target").to_str().unwrap()).into_owned()
}

fn listen(server: &str, transport: &str, env: &[(&str, &str)]) -> Listening {
    let port = free_port();
    let mut command = Command::new(shared("targets/target"));
    let mut words = server.split(' ');
    command.arg("run").args(words.next()).arg(transport).arg(port.to_string()).args(words);
    Listening::start(command.envs(env.iter().copied()), port)
}
