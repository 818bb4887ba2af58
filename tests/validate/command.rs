//! The three commands as a user runs them: exit codes, accepted findings and scenarios.

use mcpvolley::protocol::Era;
use serde_json::json;

use crate::{
    bent::{Bent, Reply, trim},
    support::{
        command::{Workspace, mcpvolley},
        serve,
    },
};

/// Serves any origin, and completes `book` with a state that it never issued.
fn careless() -> Bent {
    Bent::new(Era::Dual, |request, forward| {
        let mut trusting = request.clone();
        trusting.headers.retain(|(name, _)| name != "Origin");
        if request.json["params"]["requestState"] == "garbage" {
            request.served()
        } else {
            trim(forward(&trusting))
        }
    })
}

#[test]
fn findings_fail_until_they_are_accepted_or_fixed() {
    let (broken, fixed) = (careless(), serve(Era::Dual));
    let here = Workspace::new().with_file(
        "known.txt",
        "\u{feff}# Until the gateway is up\r\n\r\norigin/served  # seen\r\n",
    );
    let found = here
        .run(&format!("fuzz --url {} --tool book --cases 700 --out found.json --json", broken.url))
        .result(1);
    let findings = found["findings"].as_array().unwrap();
    assert_eq!(
        json!(findings.iter().map(|one| [&one["rule"], &one["level"]]).collect::<Vec<_>>()),
        json!([["origin", "must"], ["state-tampered", "should"]])
    );
    assert!(
        findings[0]["reproducer"].as_str().unwrap().contains("-H 'Origin: http://evil.example'")
    );

    let replay =
        |url: &str, flags: &str| here.run(&format!("replay found.json --url {url} --json {flags}"));
    assert_eq!(replay(&broken.url, "").result(1)["findings"].as_array().unwrap().len(), 2);
    replay(&broken.url, "--accept known.txt").result(0);
    replay(&broken.url, "--accept known.txt --fail-on should").result(1);
    replay(&broken.url, "--accept found.json --fail-on note").result(0);
    assert_eq!(
        replay(&fixed.url(), "").result(0)["fixed"],
        json!(["origin/served", "state-tampered"])
    );
    let other_era = serve(Era::Legacy);
    replay(&other_era.url(), "").result(3);
}

#[test]
fn what_cannot_be_used_is_named() {
    let here = Workspace::new().with_file("known.txt", "origin\norgin/served\n");
    for (line, why) in [
        ("fuzz --accept known.txt -- SELF serve --stdio", "line 2"),
        ("fuzz --tool ecko -- SELF serve --stdio", "echo"),
        (
            "check --protocol 2025-11-25 -- SELF serve --stdio --era modern",
            "does not speak 2025-11-25",
        ),
        ("replay known.txt -- SELF serve --stdio", "not an mcpvolley result"),
    ] {
        assert!(here.run(line).refusal().contains(why), "{line}");
    }
}

#[test]
fn a_denial_that_a_scenario_expects_must_happen() {
    let scenario = |tool: &str| {
        Workspace::new()
            .with_file("s.toml", format!("[[call]]\ntool = '{tool}'\nexpect.error = true\n"))
    };
    let line = "check s.toml --protocol 2026-07-28 --json -- SELF serve --stdio";
    assert!(
        scenario("fail").run(line).result(0)["release"]
            .to_string()
            .contains("1 denial as expected")
    );
    let granted = scenario("echo").run(line).result(1);
    assert_eq!(
        (&granted["findings"][0]["id"], &granted["release"]["revisions"][0]["works"]),
        (&json!("scenario/echo"), &json!(false))
    );
}

#[test]
fn a_server_of_the_http_sse_transport_is_checked_too() {
    let server = serve(Era::Legacy);
    let result = mcpvolley(&format!("check --json --url {}", server.sse_url())).result(0);
    assert_eq!(result["target"]["transport"], "sse");
    assert!(result["findings"].as_array().unwrap().iter().all(|one| one["level"] == "note"));
    assert!(result["cases"].as_u64() > Some(100));
}

#[test]
fn an_older_revision_is_said_to_be_untested_until_it_is_chosen() {
    let unbatched = Bent::new(Era::Legacy, |request, forward| match request.json.is_array() {
        true => {
            Reply::new(400, [json!({"jsonrpc": "2.0", "error": {"code": -32600, "message": "No"}})])
        }
        false => trim(forward(request)),
    });
    let check = |flags| mcpvolley(&format!("check --json {flags} --url {}", unbatched.url));
    assert!(check("").result(0)["untested"].to_string().contains("--protocol"));
    let chosen = check("--protocol 2025-03-26").result(1);
    assert!(
        chosen["findings"][0]["message"].as_str().unwrap().starts_with("A batch is not served")
    );
    assert!(!chosen["untested"].to_string().contains("--protocol"));
}
