//! The violations that the official SDKs are known to have, found by general rules.

use serde_json::Value;

use crate::{
    programs::{
        Listening,
        nginx::Nginx,
        sdk::{self, Target},
    },
    support::command::mcpvolley,
};

/// A count, not a time, so that a slow machine sends the same cases.
const CASES: u32 = 1500;

fn ids(result: &Value, level: &str) -> Vec<String> {
    let findings =
        result["findings"].as_array().unwrap().iter().filter(|one| one["level"] == level);
    findings.map(|one| one["id"].as_str().unwrap().to_owned()).collect()
}

/// Exactly these `must` findings, so that a false one fails too, and at least these `should` ones.
fn finds(mode: &str, musts: &[&str], shoulds: &[&str]) {
    let target = Target::start(mode);
    let line = format!("fuzz --tool regional --cases {CASES} --json {}", target.flags);
    let result = mcpvolley(&line).result(i32::from(!musts.is_empty()));
    assert_eq!(ids(&result, "must"), musts);
    let found = ids(&result, "should");
    assert!(shoulds.iter().all(|id| found.iter().any(|other| other == id)), "{found:?}");
}

#[test]
#[ignore = "needs the SDK servers"]
fn python_routes_by_the_header_alone_and_reads_latin_1() {
    finds("python http", &["param-header-malformed/served", "refusal-32020/400:-32600"], &[]);
}

#[test]
#[ignore = "needs the SDK servers"]
fn typescript_reads_latin_1_and_rounds_ids() {
    finds("typescript http", &["param-header-malformed/served"], &["response-id/large-integer"]);
}

#[test]
#[ignore = "needs the SDK servers"]
fn typescript_on_stdio_remembers_the_version_and_drops_requests() {
    let dropped = ["response-id/large-integer", "meta-type/unanswered"];
    finds("typescript stdio", &["version-unsupported/served"], &dropped);
}

#[test]
#[ignore = "needs the SDK servers"]
fn rust_serves_any_origin_and_refuses_in_plain_text() {
    let musts = ["origin/served", "refusal-32020/400:plain", "refusal-32022/400:plain"];
    finds("rust http", &musts, &["server-info"]);
}

#[test]
#[ignore = "needs the SDK servers"]
fn rust_on_stdio_answers_a_first_ping_as_a_legacy_one() {
    finds("rust stdio", &["result-type"], &[]);
}

#[test]
#[ignore = "needs the SDK servers and nginx"]
fn python_replicas_are_diagnosed_without_a_shared_key_and_pass_with_one() {
    for (env, verdict) in [(&[][..], "failed"), (&[("STATE_KEY", &*"k".repeat(32))][..], "passed")]
    {
        let replicas = [(); 2].map(|()| sdk::http_with_env("python", env));
        let nginx = round_robin(&replicas);
        let line = format!(
            "check --tool book --protocol 2026-07-28 --behind-proxy --replica-header X-Replica --json --url {}",
            nginx.url()
        );
        let result: Value = serde_json::from_str(&mcpvolley(&line).stdout).unwrap();
        assert_eq!(
            (&result["audit"]["status"], &result["audit"]["replicas"]),
            (&verdict.into(), &2.into())
        );
        assert_eq!(
            result["audit"]["message"].as_str().unwrap().contains("same key"),
            env.is_empty()
        );
    }
}

fn round_robin(replicas: &[Listening]) -> Nginx {
    let servers: String =
        replicas.iter().map(|one| format!("server 127.0.0.1:{};", one.port)).collect();
    Nginx::start(&format!(
        "upstream replicas {{ {servers} }}
        server {{ listen LISTEN; location / {{
            proxy_pass http://replicas; proxy_http_version 1.1; proxy_buffering off;
            proxy_set_header Host $http_host; add_header X-Replica $upstream_addr always;
        }} }}"
    ))
}
