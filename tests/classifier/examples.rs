//! Answers that are known from outside: the official SDKs', and the manual's.

use mcpvolley::{
    mutate::{Base, Case, Subject},
    protocol::{
        Revision,
        classify::{Allowed, Context, Policy, Transport, Verb, classify},
        rules::{Level, Rule, Trait},
    },
};
use serde_json::{Value, json};

use crate::properties::worlds::tools;

fn case(base: &str, mutations: &str) -> Case {
    let base = match base {
        "route" => Base::call(base, json!({"region": "west"})),
        "echo" | "book" => Base::call(base, json!({"text": "hi"})),
        method => Base::new(method, json!({})),
    };
    Case { base, mutations: serde_json::from_str(&format!("[{mutations}]")).unwrap() }
}

#[test]
fn answers_agree_with_the_sdks_and_only_their_known_faults_are_findings() {
    for line in include_str!("sdk-answers.txt").lines().filter(|line| !line.starts_with('#')) {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        let (http, answers) = (cells[0] == "http", &cells[3..]);
        let policy = Policy::new(&Revision::ALL, tools());
        let subject = Subject { policy, revision: Revision::LATEST, http, session: None };
        let sent = case(cells[1], cells[2]).build(&subject, 1).expect(line);
        let got = classify(&subject.policy, sent.context, &sent.headers[..], &sent.body);
        let ours = match &got.outcome {
            Ok(_) => "ok".to_owned(),
            Err(refusal) if http => format!("{} {}", refusal.status, refusal.code),
            Err(refusal) if refusal.body.is_empty() => "-".to_owned(),
            Err(refusal) => refusal.code.to_string(),
        };
        if answers.iter().all(|answer| *answer == answers[0]) && !answers[0].ends_with("should") {
            assert_eq!(ours, answers[0], "{line}");
        }
        for answer in answers {
            let status = answer.split(' ').find_map(|word| word.parse().ok());
            let code =
                answer.split(' ').find_map(|word| word.parse().ok().filter(|&n: &i64| n < 0));
            let passes = match answer.starts_with("ok") {
                true => got.faults.is_empty(),
                false => got.faults.permit(status, code),
            };
            let level = if passes { Level::Note } else { sent.level() };
            let marked = ["must", "should"].into_iter().find(|level| answer.ends_with(level));
            assert_eq!(level.to_string(), marked.unwrap_or("note"), "{answer} in {line}");
        }
    }
}

#[test]
fn a_header_map_is_read_like_a_list_and_errors_name_their_cause() {
    let mut policy = Policy::new(&[Revision::LATEST], tools());
    policy.hosts = Allowed::LoopbackAnd(vec!["mcp.example".into()]);
    let subject = Subject { policy, revision: Revision::LATEST, http: true, session: None };
    let message = |base, mutations| {
        let sent = case(base, mutations).build(&subject, 1).unwrap();
        let field = |(name, value): &(String, Vec<u8>)| {
            (name.parse().unwrap(), value[..].try_into().unwrap())
        };
        let mut map: http::HeaderMap = sent.headers.iter().map(field).collect();
        map.insert("host", "MCP.example:443".try_into().unwrap());
        let context = Context { transport: Transport::Http(Verb::Post), negotiated: None };
        let refusal = classify(&subject.policy, context, &map, &sent.body).outcome.unwrap_err();
        serde_json::from_slice::<Value>(&refusal.body).unwrap()["error"]["message"].take()
    };
    assert_eq!(
        message(
            "route",
            r#"{"retype":["request_state","true"]},{"header":[{"param":0},"missing"]}"#
        ),
        "The Mcp-Param header of an argument is missing: Region"
    );
    assert_eq!(
        message("echo", r#"{"tool":"!"},{"header":["method","missing"]}"#),
        "The Mcp-Method header is missing"
    );
    assert_eq!(
        message(
            "echo",
            r#"{"form":{"handshake":{"asks":"2025-11-25","headers":false,"meta":false}}}"#
        ),
        "The MCP-Protocol-Version header is missing. Supported protocol versions: 2026-07-28"
    );
    let long = format!(r#"{{"method":"{}"}}"#, "x".repeat(500));
    assert_eq!(message("echo", &long), format!("Method not found: {}", "x".repeat(100)));
}

#[test]
fn a_refusal_is_permitted_only_with_a_listed_status_and_code() {
    assert!(Rule::MetaType.permits(Some(400), Some(-32600)));
    assert!(!Rule::MetaType.permits(Some(404), Some(-32600)));
    assert!(!Rule::MetaType.permits(Some(400), Some(-32020)));
    assert!(Rule::Origin.permits(Some(403), None) && !Rule::Origin.permits(None, None));
    assert!(!Rule::RetryType.permits(Some(200), None), "that is a success");
}

#[test]
fn the_manual_lists_every_rule_as_it_is() {
    fn list<T: ToString>(items: &[T]) -> String {
        items.iter().map(T::to_string).collect::<Vec<_>>().join(", ")
    }
    let mut table = String::new();
    for &rule in Rule::ALL {
        assert_eq!(Rule::find(rule.id()), Some(rule));
        let row = rule.row();
        let marks = [(Trait::Clouding, " C"), (Trait::Tolerated, " T")];
        let marks: String =
            marks.iter().filter(|mark| rule.is(mark.0)).map(|mark| mark.1).collect();
        let codes = list(row.codes) + if rule.is(Trait::AnyCode) { ", any" } else { "" };
        table += &format!(
            "| [`{rule}`](https://modelcontextprotocol.io/specification/{}) | {}{marks} | {} | {codes} | {} |\n",
            row.section,
            row.level,
            list(row.statuses),
            row.summary.replace('_', "\\_"),
        );
    }
    assert!(include_str!("../../docs/classifier.md").contains(&table), "it should hold:\n{table}");
}

#[test]
fn a_failed_assertion_names_the_faults() {
    let faults = mcpvolley::protocol::rules::Faults::from(Rule::Origin);
    assert_eq!(format!("{faults:?}"), "{Origin}");
}
