use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use mcpvolley::protocol::Era;
use serde_json::json;

use crate::client::{modern_request, modern_rpc, send, start};

pub fn serve(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mcpvolley"));
    command.arg("serve").args(arguments);
    command
}

#[tokio::test]
async fn it_says_where_it_listens_which_is_loopback() {
    let mut child = serve(&["--http", "0"]).stderr(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let discovery = tokio::spawn(async move {
        let port = line
            .strip_prefix("listening on http://127.0.0.1:")
            .unwrap()
            .strip_suffix("/mcp")
            .unwrap();
        let address = ([127, 0, 0, 1], port.parse().unwrap()).into();
        send(
            address,
            modern_request(address, &modern_rpc(1, "server/discover", json!({}), &json!({}))),
        )
        .await
        .status
    });
    let status = discovery.await;
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(status.unwrap(), 200);
}

#[test]
fn bad_usage_names_its_cause_and_never_a_key() {
    let server = start(Era::Dual);
    let taken = server.address().to_string();
    for (arguments, cause) in [
        (&[][..], "--stdio"),
        (&["--stdio", "--http", "0"], "cannot be used with"),
        (&["--http", "70000"], "expected a port"),
        (&["--http", &taken], "cannot listen on"),
        (&["--stdio", "--workers", "4"], "--service-time"),
        (&["--stdio", "--service-time", "10"], "unit"),
        (&["--stdio", "--service-time", "2h"], "the most is 1h"),
        (&["--stdio", "--state-key-env", "hunter2"], "not set"),
        (&["--stdio", "--state-key-env", "SHORT_KEY"], "at least 32 bytes"),
    ] {
        let output = serve(arguments).env("SHORT_KEY", "hunter2").output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{arguments:?}");
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}
