//! The model as an oracle, on the edges that no mutation reaches.

use mcpvolley::protocol::classify::{MAX_BATCH, MAX_BODY, MAX_DEPTH};

use crate::{inputs, properties::raw};

const META: &str = r#""io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":"#;

/// Checks a message against every server, with and without a negotiated 2025-03-26.
fn check(headers: &str, body: &str) {
    for context in ["4", "1"] {
        let input = format!("{context}content-type:application/json\n{headers}\n{body}");
        inputs::must_hold(raw::check, input.as_bytes());
    }
}

fn check_request(headers: &str, method: &str, params: &str, capabilities: &str) {
    let headers = format!("mcp-protocol-version:2026-07-28\nmcp-method:{method}\n{headers}");
    let params = format!(r#"{{{params}"_meta":{{{META}{capabilities}}}}}"#);
    check(
        &headers,
        &format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#),
    );
}

fn ping(id: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":"ping","id":{id}}}"#)
}

#[test]
fn json_grammar() {
    let values = r#"-0 -1 - 1. 1.0 1.50 .5 +1 1e 1E+2 1e-2 1e+-2 1e308 1e309 -1e309 00 tru true nul falsE
        [] [1,[2]] [1;2] [,] [1 {"a"} {"a":} {"a":1,} {1:2} {"a":{"b":null}} "\ud83d\ude00" "\ud83d"
        "\ud83dx" "\ud83d\u0041" "\ud83d\ud83d" "\ude00" "\ud7ff\ue000" "\u12" "\u12g4" "\u+123" "\
        "\"\\\/\b\f\n\r\t" "\a" "\U0041" "abc"#;
    for value in values.split_whitespace() {
        check("", &ping(value));
    }
    check("", &ping(&"9".repeat(309)));
    check("", &format!("\r\n\t {} \r\n", ping(" 1 ")));
    check("", " \t\r");
}

#[test]
fn each_byte_at_each_place_in_a_string() {
    for character in ['\0', '\x1f', ' ', '!', '"', '#', '[', '\\', ']', '\x7f', 'é', '\u{71c}', '€']
    {
        for place in 0..10 {
            let start = "x".repeat(place);
            check("", &ping(&format!("\"{start}{character}n\"")));
            check("", &ping(&format!("\"{start}{character}nnnnnnnn\"")));
        }
    }
}

#[test]
fn limits_are_exact() {
    for extra in [0, 1] {
        let depth = MAX_DEPTH + extra;
        check("", &("[".repeat(depth) + &"]".repeat(depth)));
        check("", &format!("[{}]", vec![ping("1"); MAX_BATCH + extra].join(",")));
    }
    check("", &format!("[{}[]]", "[],".repeat(MAX_DEPTH)));
    // Quick to read, as the first byte is at fault.
    for extra in [0, 1] {
        check("", &("\u{feff}".to_owned() + &"x".repeat(MAX_BODY - 3 + extra)));
    }
}

#[test]
fn messages_that_are_not_requests() {
    let messages = [
        r#"{"jsonrpc":"2.0","id":1,"result":{},"error":{}}"#,
        r#"{"jsonrpc":"2.0","result":{}}"#,
        r#"{"jsonrpc":"2.0","id":null,"error":{}}"#,
        r#"{"id":1,"result":{}}"#,
        r#"{"jsonrpc":"2.0","id":1,"method":1,"result":{}}"#,
        r#"{"jsonrpc":"2.0","id":1,"result":1,"result":2}"#,
        r#"{"jsonrpc":"2.0","id":1,"method":"initialize"}"#,
        r#"{"jsonrpc":"2.0","method":"initialize"}"#,
        r#"{"jsonrpc":"2.0","method":"a","params":{"uri":1,"uri":2}}"#,
        r#"{"jsonrpc":"2.0","method":"a","params":{"taskId":1,"taskId":2}}"#,
        r#"{"jsonrpc":"2.0","method":"a","params":{"arguments":1,"arguments":2}}"#,
        r#"{"jsonrpc":"2.0","method":"a","params":{"_meta":{"io.modelcontextprotocol/clientCapabilities":1}}}"#,
        "7",
    ];
    for message in messages {
        for headers in ["", "mcp-session-id:x\n", "mcp-protocol-version:2024-11-05\n"] {
            check(headers, message);
            check(headers, &format!("[{},{message}]", ping("2")));
        }
    }
}

#[test]
fn origins_hosts_and_media_types() {
    let hosts =
        "localhost LOCALHOST:80 localhost: localhost80 127.0.0.1:1 127.9.9.9 128.0.0.1 [::1]:80
        [::2] ::1 [::1 [127.0.0.1] app.example localhost:80/x user@localhost :80";
    for host in hosts.split_whitespace() {
        check(&format!("host: {host}\n"), &ping("1"));
        for scheme in ["http://", "https://", "ftp://", ""] {
            check(&format!("origin: {scheme}{host}\n"), &ping("1"));
        }
    }
    check("content-type:application/json\n", &ping("1"));
    for accept in
        ["application/jsonx,text/event-stream", "application/json\naccept:text/event-stream"]
    {
        check(&format!("accept:{accept}\n"), &ping("1"));
    }
}

#[test]
fn mirrored_values() {
    let values = r#"42 42.0 4.2e1 -0 0 +42 042 true "42" null [] {} 9007199254740991 9007199254740991.0
        9007199254740992 9007199254740992.0 -9007199254740992.0 -9007199254740992 =?base64?NDI=?= =?base64?="#;
    for argument in values.split_whitespace() {
        for header in values.split_whitespace() {
            let headers = format!("mcp-name:route\nmcp-param-dry:{header}\nmcp-other-dry:1\n");
            let params = format!(r#""name":"route","arguments":{{"dry":0,"dry":{argument}}},"#);
            check_request(&headers, "tools/call", &params, "{}");
        }
    }
    for method in ["acme/custom", "acme/é", "acme/\x7f", "prompts/list"] {
        check_request("", method, "", "{}");
    }
}

#[test]
fn declared_capabilities() {
    let declared = r#"{} {"elicitation":1} {"elicitation":{"form":1}} {"elicitation":{"form":{},"url":{}}}
        {"elicitation":{"url":1}} {"sampling":{},"roots":1} {"sampling":1,"other":1} {"other":{"a":1}}
        {"extensions":1} {"extensions":{"com.example/x":1}} {"extensions":{"io.modelcontextprotocol/tasks":{}}}"#;
    for capabilities in declared.split_whitespace() {
        check_request("mcp-name:book\n", "tools/call", r#""name":"book","#, capabilities);
        check_request(
            "mcp-name:=?base64?Z3LDtsOfZQ==?=\n",
            "tools/call",
            r#""name":"größe","#,
            capabilities,
        );
        check_request(
            "mcp-name:t\n",
            "tasks/cancel",
            r#""taskId":"t","requestState":1,"#,
            capabilities,
        );
        check_request(
            "",
            "subscriptions/listen",
            r#""notifications":{"taskIds":[]},"#,
            capabilities,
        );
    }
    for info in [r#"{"name":"a"}"#, r#"{"version":"1"}"#, r#"{"name":1,"version":"1"}"#] {
        check_request(
            "",
            "tools/list",
            "",
            &format!(r#"{{}},"io.modelcontextprotocol/clientInfo":{info}"#),
        );
    }
}

#[test]
fn the_members_of_every_method() {
    for method in mcpvolley::protocol::classify::METHODS.iter().map(|method| method.name) {
        let members = r#""name":"echo","uri":"echo","taskId":"echo","level":"info","cursor":1,"#;
        for params in ["", members, r#""protocolVersion":1,"capabilities":{},"clientInfo":{},"#] {
            check_request("mcp-name:echo\n", method, params, "{}");
            let body = format!(
                r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{{{params}"a":1}}}}"#
            );
            check("mcp-protocol-version:2025-11-25\n", &body);
        }
    }
}

#[test]
fn the_seed_corpus_and_damaged_copies_of_it() {
    inputs::explore("raw_message", 3000, raw::check);
}
