//! The reference servers: `python`, `typescript`, `rust`, `legacy-python` and `everything`.

use std::process::Command;

use super::{Listening, free_port, shared};

/// Starts a server on Streamable HTTP. `server` is its name and any flags, as in `rust --json`.
pub fn http(server: &str) -> Listening {
    http_with_env(server, &[])
}

pub fn http_with_env(server: &str, env: &[(&str, &str)]) -> Listening {
    listen(server, "--http", env)
}

/// Starts `legacy-python` on the HTTP+SSE transport, at `/sse`.
pub fn sse() -> Listening {
    listen("legacy-python", "--sse", &[])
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
    command.arg("run").args(server.split(' ')).arg(transport).arg(port.to_string());
    Listening::start(command.envs(env.iter().copied()), port)
}
