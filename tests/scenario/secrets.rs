use base64::{Engine, prelude::BASE64_STANDARD};
use mcpvolley::scenario::Secrets;
use serde_json::json;

use crate::support::*;

const TOKEN: &str = "t0k/en\"+ 9f8e7d6c5b4a";

fn secrets() -> Secrets {
    let secrets = Secrets::default();
    secrets.clone().add("TOKEN", TOKEN);
    secrets
}

#[test]
fn a_secret_is_found_in_each_spelling() {
    let secrets = secrets();
    assert_eq!(secrets.redact(&format!("a{TOKEN}{TOKEN}b")), "a$TOKEN$TOKENb");
    assert_eq!(secrets.redact(&json!([TOKEN]).to_string()), r#"["$TOKEN"]"#);
    assert_eq!(secrets.redact("?k=t0k%2Fen%22%2B%209f8e7d6c5b4a"), "?k=$TOKEN");
    for prefix in ["", "a", "ab", "user:"] {
        let redacted =
            secrets.redact(&BASE64_STANDARD.encode(format!("{prefix}{TOKEN}!"))).into_owned();
        assert!(redacted.contains("$TOKEN") && redacted.len() <= 22, "{redacted}");
    }
    assert!(!format!("{secrets:?}").contains("9f8e"));
}

#[test]
fn an_excerpt_never_ends_in_part_of_a_secret() {
    let secrets = secrets();
    for padding in 270..310 {
        let excerpt =
            secrets.excerpt(&format!("{}{TOKEN}{}", "é".repeat(padding), "x".repeat(5000)));
        assert!(!excerpt.contains("t0") && excerpt.chars().count() == 301, "{excerpt}");
    }
    let long = "s3cr3t".repeat(400);
    secrets.add("LONG", &long);
    assert_eq!(secrets.excerpt(&format!("a{long}{long}")), "a$LONG…");
}

#[test]
fn plain_values_leave_other_text_alone() {
    let secrets = Secrets::default();
    for (name, value) in [
        ("PORT", "8080"),
        ("DEBUG", "true"),
        ("TOOL", "echo"),
        ("API_KEY", "x"),
        ("PASSWORD", "pass"),
    ] {
        secrets.add(name, value);
    }
    let text = "echo on 8080 passed: true, x";
    assert_eq!(secrets.redact(text), text);
    assert_eq!(secrets.redact("wrong: 'pass'"), "wrong: '$PASSWORD'");
}

#[test]
fn all_that_a_target_is_given_is_secret() {
    let http = [
        "--url",
        "http://me:hidden%401@127.0.0.1:1/mcp?key=hidden2",
        "-H",
        "Cookie: a=hidden3; b=hidden4",
        "-H",
        "X-Api-Key: hidden5",
    ];
    let stdio = [
        "--env",
        "DB=hidden1",
        "--",
        "server",
        "--token",
        "hidden2",
        "--api-key=hidden3",
        "pg://me:hidden4@db/x",
        "API_KEY=hidden5 run",
    ];
    for (flags, first) in [(&http[..], "hidden@1"), (&stdio, "hidden1")] {
        let plan =
            from_flags(&[&["--tool", "echo", "--args", r#"{"a":"hidden2"}"#], flags].concat())
                .unwrap();
        let redacted = plan
            .target
            .secrets
            .redact(&format!("{first} hidden2 hidden3 hidden4 hidden5"))
            .into_owned();
        assert!(!redacted.contains("hidden"), "{redacted}");
        assert!(!json!(plan.describe()).to_string().contains("hidden"));
    }
}

#[test]
fn a_command_gives_up_the_secrets_in_its_first_word_and_in_json_settings() {
    let words = [
        "API_KEY=first1234",
        "--config",
        r#"{"db": {"password": "nested5678"}, "name": "visible90"}"#,
    ];
    let target = mcpvolley::scenario::Target::command(words).unwrap();
    assert_eq!(
        target.secrets.redact("first1234 nested5678 visible90"),
        "$API_KEY $PASSWORD visible90"
    );
}
