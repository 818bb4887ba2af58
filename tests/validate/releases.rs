//! The release record, and `compare` on two of them.

use mcpvolley::{Era, rules::Rule};
use serde_json::{Value, json};

use crate::{
    bent::{Bent, trim},
    support::command::{Workspace, mcpvolley},
};

#[test]
fn two_records_show_what_breaks_a_client() {
    let labels = "--sdk-version 'sdk 2.4' --host-build 'desk 1' --host-build 'term 2'";
    let mut base = mcpvolley(&format!("check {labels} --json -- SELF serve --stdio")).result(0);
    let release = &base["release"];
    assert_eq!(
        json!([
            release["protocol_revision"],
            release["sdk_version"],
            release["host_builds"],
            release["transport"]
        ]),
        json!(["2026-07-28", "sdk 2.4", ["desk 1", "term 2"], "stdio"])
    );
    assert!(release["server_build"].as_str().unwrap().starts_with("mcpvolley"));
    assert!(release["revisions"].as_array().unwrap().iter().all(|one| one["works"] == true));
    assert_eq!(release["revisions"][1]["sequence"][0], "initialize -> result");

    let tool = |input: Value, required: Value, states: Value| {
        let output = json!({"properties": {"state": {"$ref": "#/$defs/state"}}, "$defs": {"state": {"enum": states}}});
        json!([{"name": "find", "inputSchema": {"properties": input, "required": required}, "outputSchema": output}])
    };
    let text = json!({"type": "string"});
    base["release"]["tools"] =
        tool(json!({"q": text, "page": text}), json!(["q"]), json!(["open"]));
    let compare = |edit: &dyn Fn(&mut Value), code| {
        let mut new = base.clone();
        edit(&mut new["release"]);
        let here = Workspace::new()
            .with_file("a.json", base.to_string())
            .with_file("b.json", new.to_string());
        let result = here.run("compare a.json b.json --json --out c.json").result(code);
        assert!(here.run("report c.json").stdout.contains("compare releases"));
        let lines = |table: &str| {
            result[table]
                .as_array()
                .unwrap()
                .iter()
                .map(|one| format!("{} {}", one["subject"], one["change"]).replace(['"', '\\'], ""))
                .collect::<Vec<_>>()
        };
        (lines("protocol_changes"), lines("tool_changes"))
    };

    assert_eq!(compare(&|_| (), 0), (vec![], vec![]));
    let harmless = tool(json!({"q": text, "page": text, "sort": text}), json!([]), json!(["open"]));
    assert_eq!(
        compare(&|new| new["tools"] = harmless.clone(), 0).1,
        ["find input.sort it is new", "find input.q it is no longer required"]
    );
    let breaking = tool(
        json!({"query": text, "page": text}),
        json!(["query", "page"]),
        json!(["open", "held"]),
    );
    assert_eq!(
        compare(&|new| new["tools"] = breaking.clone(), 1).1,
        [
            "find input.q it is renamed to query",
            "find input.page it is now required",
            "find output.state the enum value held is new"
        ]
    );
    assert_eq!(
        compare(&|new| new["revisions"][4]["accepted"] = json!(false), 1),
        (vec!["2024-11-05 is no longer accepted".to_owned()], vec![])
    );
}

#[test]
fn a_record_that_lacks_evidence_cannot_show_that_nothing_broke() {
    let server = Bent::new(Era::Dual, |request, forward| trim(forward(request)));
    let record = |flags| mcpvolley(&format!("check --json {flags} --url {}", server.url)).result(0);
    let base = record("");
    let compare = |new: &Value, code| {
        let here = Workspace::new().with_file("a.json", base.to_string());
        here.with_file("b.json", new.to_string()).run("compare a.json b.json --json").result(code)
    };
    let edited = |key: &str, value: Value| {
        let mut new = base.clone();
        new[key] = value;
        new
    };
    assert!(compare(&record(""), 0)["missing_evidence"].is_null());
    for (new, why) in [
        (edited("status", json!("interrupted")), "The new record is incomplete"),
        (edited("missing_evidence", json!(["The tool echo: no."])), "The tool echo: no."),
        (record("--protocol 2026-07-28"), "In 2025-11-25, only the base record tested discovery"),
    ] {
        let missing = compare(&new, 3)["missing_evidence"].to_string();
        assert!(missing.contains(why), "{missing}");
    }

    let crash = json!({"id": "crash/exit-status-1", "rule": "crash", "level": "should", "accepted": false,
        "message": "", "specification": "", "expected": "", "observed": "", "reproducer": "", "case": {}});
    compare(&edited("findings", json!([crash])), 1);
}

/// The outcome of a feature in each revision that has it, newest first.
fn outcomes(result: &Value, name: &str) -> Vec<Value> {
    let revisions = result["release"]["revisions"].as_array().unwrap().iter();
    let features = revisions.flat_map(|support| support["features"].as_array().unwrap());
    features.filter(|one| one["name"] == name).map(|one| one["outcome"].clone()).collect()
}

#[test]
fn a_feature_works_only_where_it_was_seen_to() {
    let result = mcpvolley("check --json -- SELF serve --stdio").result(0);
    assert_eq!(
        outcomes(&result, "apps"),
        ["works", "untested", "untested", "untested", "untested"]
    );
    assert_eq!(outcomes(&result, "handshake"), ["works"]);

    let empty = Bent::editing(Era::Modern, |_, message| {
        for list in ["/result/resources", "/result/prompts"] {
            message.pointer_mut(list).into_iter().for_each(|items| *items = json!([]));
        }
    });
    let result = mcpvolley(&format!("check --json --url {}", empty.url)).result(0);
    assert_eq!([outcomes(&result, "resources"), outcomes(&result, "prompts")], [["untested"]; 2]);
    let mut rules = result["rules"].as_array().unwrap().iter();
    assert_eq!(rules.find(|one| one["rule"] == "resource-missing").unwrap()["cases"], 1);
}

#[test]
fn a_note_is_no_flaw_and_the_headline_names_it_as_its_heading_does() {
    let lenient = Bent::new(Era::Legacy, |request, forward| {
        match request.faults() == Rule::Uninitialized.into() && request.is("tools/call") {
            true => request.served(),
            false => trim(forward(request)),
        }
    });
    let here = Workspace::new();
    let text = here.run(&format!("check --out r.json --url {}", lenient.url)).stdout;
    assert!(text.lines().next().unwrap().ends_with(": handshake-skipped/served."), "{text}");
    assert!(
        text.contains("NOTE handshake-skipped/served") && !text.contains("advertised"),
        "{text}"
    );
    let result = serde_json::from_str(&here.read("r.json")).unwrap();
    assert_eq!(outcomes(&result, "handshake"), ["works"; 4]);
}
