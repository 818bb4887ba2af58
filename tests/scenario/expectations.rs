use mcpvolley::protocol::{ErrorClass, Failure, FailureReason};
use serde_json::{Value, json};

use crate::support::*;

fn class(judged: Result<(), Failure>) -> Option<ErrorClass> {
    judged.err().map(|failure| failure.class)
}

const UNMET: Option<ErrorClass> = Some(ErrorClass::Expectation);

#[test]
fn text_is_compared_with_what_the_same_call_sent() {
    let script = script(&format!(
        "{ECHO}args.message = '\"{{{{string 20}}}}'\nexpect.text = 'got {{{{args.message}}}}'"
    ));
    let sent =
        |index| Flow::begin(&script, index).arguments()["message"].as_str().unwrap().to_owned();
    assert_eq!(class(Flow::begin(&script, 3).judge_text(&format!("got {}", sent(3)))), None);
    assert_eq!(class(Flow::begin(&script, 3).judge_text(&format!("got {}", sent(4)))), UNMET);
}

#[test]
fn each_kind_of_expectation_can_pass_and_fail() {
    let text = |text: &str| json!({"content": [{"type": "text", "text": text}]});
    let structured = |value: Value| json!({"structuredContent": value});
    for (expect, good, bad) in [
        ("contains = ['a', 'b']", text("cba"), text("ca")),
        ("regex = '^\\d+$'", text("12"), text("12a")),
        ("text = 'a'", json!({"contents": [{"text": "a"}]}), json!({"contents": []})),
        ("text = 'a'", json!({"messages": [{"content": {"text": "a"}}]}), json!({})),
        (
            "json.'/content/0/text/a~1b/1' = 2",
            text(r#" {"a/b": [1, 2.0]}"#),
            text(r#"{"a/b": [2]}"#),
        ),
        (
            "json.'/structuredContent' = { a = '{{seq}}', b = 'é' }",
            structured(json!({"b": "é", "a": 0})),
            structured(json!({"b": "é", "a": "0"})),
        ),
    ] {
        let script = script(&format!("{ECHO}expect.{expect}"));
        assert_eq!(class(Flow::begin(&script, 0).judge("result", good)), None, "{expect}");
        assert_eq!(class(Flow::begin(&script, 0).judge("result", bad)), UNMET, "{expect}");
    }
}

#[test]
fn an_expected_error_is_the_only_success() {
    let endings = [
        ("result", json!({"content": []})),
        ("result", json!({"isError": true, "content": [{"text": "sold out"}]})),
        ("error", json!({"code": -32602, "message": "no such city", "data": {"n": 1}})),
    ];
    for (expect, classes) in [
        ("{}", [None, Some(ErrorClass::ToolError), Some(ErrorClass::RpcError)]),
        ("{ error = true }", [UNMET, None, None]),
        ("{ error = 'tool_error' }", [UNMET, None, UNMET]),
        ("{ error = 'http_status' }", [UNMET; 3]),
        ("{ error = -32602, json.'/data/n' = 1 }", [UNMET, UNMET, None]),
        ("{ error = -32603 }", [UNMET; 3]),
        ("{ error = true, contains = 'city' }", [UNMET, UNMET, None]),
    ] {
        let script = script(&format!("{ECHO}expect = {expect}"));
        let judge = |(member, value)| class(Flow::begin(&script, 0).judge(member, value));
        assert_eq!(endings.clone().map(judge), classes, "{expect}");
    }
}

#[test]
fn a_rate_limit_meets_only_an_expectation_that_describes_it() {
    let limit = json!({"code": -32029, "message": "Rate limit exceeded"});
    for (expect, is_met) in [
        ("true", false),
        ("'rpc_error'", false),
        ("true, contains = 'forbidden'", false),
        ("true, contains = 'Rate limit'", true),
        ("-32029", true),
    ] {
        let script = script(&format!("{ECHO}expect = {{ error = {expect} }}"));
        let failure = Flow::begin(&script, 0).judge("error", limit.clone()).err();
        let wanted = (!is_met).then_some(Some(FailureReason::RateLimited));
        assert_eq!(failure.map(|failure| failure.reason), wanted, "{expect}");
    }
}

#[test]
fn results_are_checked_against_the_output_schema_unless_turned_off() {
    let results = [
        json!({"structuredContent": {"n": 1}}),
        json!({"structuredContent": {"n": "1"}}),
        json!({}),
    ];
    let judge = |scenario: &str| {
        results
            .clone()
            .map(|result| class(Flow::begin(&script(scenario), 0).judge("result", result)))
    };
    let broken = Some(ErrorClass::Protocol);
    assert_eq!(judge("[[call]]\ntool = 'count'"), [None, broken, broken]);
    assert_eq!(judge("[[call]]\ntool = 'count'\nexpect.output_schema = false"), [None; 3]);
}

#[test]
fn a_schema_that_is_not_cheap_to_check_is_named() {
    for (tool, why) in [("tree", "recursive"), ("remote", "outside itself")] {
        let call = format!("[[call]]\ntool = '{tool}'\n");
        assert!(script(&call).unchecked[0].contains(why));
        assert_refused(Folder::new().script(&format!("{call}expect.output_schema = true")), why);
    }
}

#[test]
fn captures_carry_typed_values_to_later_steps_of_their_flow() {
    let script = script(
        r#"
        [[flow]]
        name = "order"
        [[flow.step]]
        tool = "any"
        capture.item = "/structuredContent/item"
        capture.id = "/content/0/text/id"
        capture.count = { regex = 'count.:(\d+)' }
        [[flow.step]]
        tool = "typed"
        args = { item = "{{item}}", id = "{{id}}", count = "{{count}}", note = "{{id}} x{{count}}" }
        "#,
    );
    assert_eq!(script.steps[1].name, "order.typed");
    let mut flow = Flow::begin(&script, 0);
    let text = r#"{"id":"a\"\n","count":12}"#;
    let result = json!({"content": [{"text": text}], "structuredContent": {"item": {"n": [1]}}});
    flow.judge("result", result).unwrap();
    flow.step += 1;
    let expected = json!({"item": {"n": [1]}, "id": "a\"\n", "count": 12, "note": "a\"\n x12"});
    assert_eq!(flow.arguments(), expected);

    assert_eq!(class(Flow::begin(&script, 1).judge_text("{}")), UNMET);
    let huge =
        json!({"content": [{"text": text}], "structuredContent": {"item": "x".repeat(1 << 20)}});
    assert_eq!(class(Flow::begin(&script, 1).judge("result", huge)), Some(ErrorClass::Protocol));
}

#[test]
fn the_given_share_of_calls_is_cancelled() {
    let script = script(&format!("{ECHO}cancel = {{ share = 0.2, after = '5ms' }}"));
    let delays =
        (0..5000).filter_map(|n| script.steps[0].cancel_after(&mut Flow::begin(&script, n).vars));
    let count = delays.inspect(|delay| assert_eq!(delay.as_millis(), 5)).count();
    assert!((900..1100).contains(&count), "{count}");
}
