//! The keys that serde's formats use among themselves are ordinary keys, whoever writes them.

use rustix::process::Resource;
use serde_json::{Value, json};

use crate::harness::*;

const RAW: &str = "$serde_json::private::RawValue";
const KEYS: [&str; 4] = [
    RAW,
    "$serde_json::private::Number",
    "$__toml_private_datetime",
    "$__serde_spanned_private_start",
];

/// An object for each key, in which it is the first.
fn objects() -> Value {
    KEYS.map(|key| json!({key: "1"})).into()
}

#[test]
fn a_users_arguments_arrive_unchanged_and_their_result_opens() {
    let arguments = json!({RAW: "1", "all": objects()});
    let tables = KEYS.map(|key| format!("{{ '{key}' = '1' }}")).join(", ");
    let call = "[[call]]\ntool = 'echo'\nargs";
    let workspace = Workspace::new()
        .with_file("table.toml", format!("{call} = {{ '{RAW}' = '1', all = [{tables}] }}"))
        .with_file("data.toml", format!("data.d.file = 'd.jsonl'\n{call} = '{{{{d}}}}'"))
        .with_file("d.jsonl", arguments.to_string());
    for source in [&format!("--tool echo --args '{arguments}'"), "table.toml", "data.toml"] {
        let mock = Mock::new(Http, |request: &Request, peer: &Peer| peer.be_modern(request));
        let ran = workspace.run(&aim("run --calls 1 --json --out r.json", source, &mock));
        let workload = ended(ran, json!({"ok": 1}))["setup"]["workload"].take();
        assert_eq!(mock.await_seen("tools/call", 1)[0].params()["arguments"], arguments);
        assert!(source == "data.toml" || workload["calls"][0]["args"] == arguments, "{workload}");
        assert_eq!(workspace.run("merge r.json --json").result(0)["setup"]["workload"], workload);
    }
}

#[test]
fn a_reply_that_holds_them_is_read_like_any_other() {
    let scenario = format!(
        "[[call]]\ntool = 'echo'\nexpect.json.'/structuredContent' = {{ '{RAW}' = 'not JSON' }}"
    );
    each(TRANSPORTS, |transport| {
        let mock = Mock::modern(transport, |request: &Request, peer: &Peer| {
            if request.params()["inputResponses"].is_null() {
                let mut asking = request.input_required("state");
                let form = "/result/inputRequests/q/params/requestedSchema";
                asking.pointer_mut(form).unwrap()["examples"] = objects();
                return peer.reply(asking);
            }
            // With the result first, a line on stdio is read in full to find its call.
            let result = json!({"content": [], "structuredContent": {RAW: "not JSON"}, "_meta": {"x": objects()}});
            peer.reply(json!({"result": result, "jsonrpc": "2.0", "id": request.id()}))
        });
        ended(play(&scenario, "--calls 2", &transport.target(&mock.address)), json!({"ok": 2}));
    });
}

#[test]
fn a_listing_hides_neither_a_number_nor_millions_of_values() {
    for hidden in ["1".to_owned(), format!("[{}0]", "0,".repeat(6_000_000))] {
        let mock = Mock::new(Http, move |request: &Request, peer: &Peer| match request.method() {
            "tools/list" => peer.reply(request.result(json!({RAW: hidden}))),
            _ => peer.be_modern(request),
        });
        let line = aim("probe", "", &mock);
        let ran = Running::limited(&Workspace::new(), &line, Resource::Data, 300 << 20).wait();
        says(ran.refusal(), "the result of tools/list has no tools");
    }
}

#[test]
fn the_reference_server_takes_them_from_a_client() {
    let scenario = format!(
        "client.tasks = true\n[[call]]\nmethod = 'tasks/update'\n\
         args = {{ taskId = 'none', inputResponses.q = {{ '{RAW}' = 'not JSON' }} }}\n\
         expect = {{ error = true, contains = 'unknown or expired task' }}"
    );
    on_reference(mcpvolley::protocol::Era::Modern, |target| {
        ended(play(&scenario, "--calls 1", target), json!({"ok": 1}));
    });
}

/// Draft 7 checks that a string holds what its `contentMediaType` says.
#[test]
fn a_schema_does_not_make_a_tree_of_json_inside_a_string() {
    let mock = Mock::new(Http, |request: &Request, peer: &Peer| match request.method() {
        "tools/list" => {
            let mut listing = request.listing();
            listing["result"]["tools"][0]["outputSchema"] = json!({
                "$schema": "http://json-schema.org/draft-07/schema#",
                "properties": {"json": {"contentMediaType": "application/json"}},
            });
            peer.reply(listing)
        }
        "tools/call" => {
            let zeros = format!("[{}0]", "0,".repeat(6_000_000));
            let json = if request.number() == 0 { &zeros } else { "[" };
            peer.reply(request.result(json!({"content": [], "structuredContent": {"json": json}})))
        }
        _ => peer.be_modern(request),
    });
    let line = aim("run --json --tool echo --calls 2", NUMBERED, &mock);
    let ran = Running::limited(&Workspace::new(), &line, Resource::Data, 300 << 20).wait();
    ended(ran, json!({"ok": 1, "protocol": 1}));
}
