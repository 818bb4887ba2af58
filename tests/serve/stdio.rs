use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};

use crate::{
    client::{accept, initialize, modern_rpc, rpc, text, tool},
    command::serve,
};

struct Process {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Process {
    fn start(era: &str) -> Self {
        let mut child = serve(&["--stdio", "--era", era])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn write(&mut self, text: &str) {
        self.child.stdin.as_ref().unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn send(&mut self, message: Value) {
        self.write(&format!("{message}\n"));
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn ask(&mut self, message: Value) -> Value {
        self.send(message);
        self.receive()
    }

    /// Closes stdin, and returns what the server wrote before its clean exit.
    fn finish(mut self) -> String {
        assert!(self.child.wait().unwrap().success());
        let mut rest = String::new();
        self.output.read_to_string(&mut rest).unwrap();
        rest
    }
}

fn call(id: impl Into<Value>, name: &str, arguments: Value) -> Value {
    modern_rpc(id, "tools/call", tool(name, arguments), &json!({}))
}

#[test]
fn slow_calls_hold_up_nothing_and_a_cancelled_one_is_never_answered() {
    let mut server = Process::start("modern");
    server.send(call("forever", "sleep", json!({"ms": 60_000})));
    let cancel =
        r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"\u0061"}}"#;
    server.write(&format!("{}\n{cancel}\n", call("a", "sleep", json!({"ms": 1}))));
    for id in 0..100 {
        server.send(call(id, "sleep", json!({"ms": 20})));
    }
    let mut ids: Vec<_> = (0..100).map(|_| server.receive()["id"].as_u64().unwrap()).collect();
    ids.sort_unstable();
    assert!(ids.into_iter().eq(0..100));
    assert_eq!(server.finish(), "");
}

#[test]
fn bad_lines_are_refused_and_the_next_is_served() {
    let mut server = Process::start("dual");
    server.write("\n \r\n{\"jsonrpc\r\n");
    assert_eq!(server.receive()["error"]["code"], -32700);
    assert!(
        server.ask(call(1, "echo", json!({"message": "x".repeat(9 << 20)})))["error"].is_object()
    );
    server.write(&call(2, "echo", json!({"message": "no newline"})).to_string());
    assert_eq!(text(&serde_json::from_str(&server.finish()).unwrap()), "no newline");
}

#[test]
fn both_eras_share_one_pipe() {
    let mut server = Process::start("dual");
    let handshake = server.ask(initialize("2025-11-25", json!({"elicitation": {}})));
    assert_eq!(handshake["result"]["protocolVersion"], "2025-11-25");
    let question = server.ask(rpc(1, "tools/call", tool("book", json!({"city": "Oslo"}))));
    assert_eq!(
        server.ask(call(2, "add", json!({"a": 1, "b": 2})))["result"]["resultType"],
        "complete"
    );
    let question = server.ask(
        json!({"jsonrpc": "2.0", "id": question["id"], "result": accept(json!({"name": "Ada"}))}),
    );
    let refusal =
        json!({"jsonrpc": "2.0", "id": question["id"], "error": {"code": -1, "message": "no"}});
    let response = server.ask(refusal);
    assert_eq!((&response["id"], &response["result"]["isError"]), (&json!(1), &json!(true)));
    assert_eq!(server.finish(), "");
}

#[test]
fn a_subscription_is_tagged_with_its_id() {
    let mut server = Process::start("modern");
    let acknowledgement = server.ask(modern_rpc(
        "s",
        "subscriptions/listen",
        json!({"notifications": {}}),
        &json!({}),
    ));
    assert_eq!(acknowledgement["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], "s");
    assert_eq!(server.finish(), "");
}
