//! Calls of several rounds, and questions.

use mcpvolley::protocol::{Era, call::MAX_INPUT_ROUNDS};
use serde_json::json;

use crate::harness::*;

fn ask_once(request: &Request, peer: &Peer) -> std::io::Result<()> {
    let is_first = request.params()["requestState"].is_null();
    peer.reply(if is_first { request.input_required("a \"state\" é") } else { request.ok() })
}

#[test]
fn a_later_round_has_a_new_id_the_exact_state_and_valid_answers() {
    each(TRANSPORTS, |transport| {
        let mock = Mock::modern(transport, ask_once);
        let result =
            ended(load(&format!("{NUMBERED} --calls 1"), &mock.target()), json!({"ok": 1}));
        assert_eq!(result["totals"]["requests"], 2);
        assert_eq!(result["calls"][0]["rounds_us"].as_array().unwrap().len(), 2);
        let [first, second] = &mock.seen("tools/call")[..] else { panic!("expected two rounds") };
        assert_ne!(first.id(), second.id());
        assert_eq!(first.params()["arguments"], second.params()["arguments"]);
        assert_eq!(second.params()["requestState"], "a \"state\" é");
        let answer = json!({"q": {"action": "accept", "content": {"sure": true}}});
        assert_eq!(second.params()["inputResponses"], answer);
    });
}

#[test]
fn think_time_is_in_neither_the_latency_nor_the_deadline() {
    let call = r#"call = [{ tool = "book", args.city = "Oslo", expect.regex = "^booked Oslo" }]"#;
    each([Era::Modern, Era::Legacy], |era| {
        let think = 1200;
        let scenario = format!("{call}\nanswer = [{{ think = '{think}ms' }}]");
        let flags = format!("--calls 1 --timeout {think}ms");
        on_reference(era, |target| {
            let began = std::time::Instant::now();
            let result = ended(play(&scenario, &flags, target), json!({"ok": 1}));
            assert!(began.elapsed().as_millis() >= u128::from(2 * think));
            assert!(milliseconds(&result, "/latency_us/max") < think);
            assert!(milliseconds(&result, "/service_us/max") < think);
        })
    });
}

#[test]
fn a_later_round_goes_ahead_of_new_calls() {
    let scenario = r#"
        call = [{ tool = "echo", args.n = "{{seq}}" }]
        answer = [{ think = "5ms" }]"#;
    each(TRANSPORTS, |transport| {
        let mock = Mock::modern(transport, |request: &Request, peer: &Peer| {
            pause(20);
            ask_once(request, peer)
        });
        let ran = play(scenario, "--rate 10000 --calls 20 --connections 1", &mock.target());
        ended(ran, json!({"ok": 20}));
        let order: Vec<_> = mock.seen("tools/call").iter().map(Request::number).collect();
        let waited = |n| {
            order.iter().rposition(|&seen| seen == n).unwrap()
                - order.iter().position(|&seen| seen == n).unwrap()
        };
        assert!((0..20).all(|n| waited(n) <= 3), "{order:?}");
    });
}

#[test]
fn endless_rounds_end_at_the_cap() {
    each(TRANSPORTS, |transport| {
        let mock = Mock::modern(transport, |r: &Request, p: &Peer| p.reply(r.input_required("")));
        let result = ended(load("--calls 2", &mock.target()), json!({"protocol": 2}));
        assert_eq!(result["totals"]["requests"], 2 * (MAX_INPUT_ROUNDS + 1));
    });
}

#[test]
fn endless_legacy_questions_cannot_put_off_the_deadline_for_ever() {
    let scenario = "call = [{ tool = 'echo' }]\nanswer = [{ think = '10ms' }]";
    each(TRANSPORTS, |transport| {
        let mock = Mock::legacy(transport, |request: &Request, peer: &Peer| {
            peer.open_stream()?;
            (0..200).try_for_each(|id| peer.send(Request::question(id.into())))?;
            peer.send(request.ok())
        });
        let result = ended(play(scenario, "--calls 1", &mock.target()), json!({"protocol": 1}));
        says(&result["samples"].to_string(), &format!("more than {MAX_INPUT_ROUNDS} times"));
    });
}

#[test]
fn one_script_answers_both_eras() {
    let scenario = r#"
        [[call]]
        tool = "consult"
        expect.text = "sampled: Yes; roots: 2; consent: given"
        [[call]]
        tool = "book"
        expect.text = "not booked"
        [[answer]]
        to = "sampling"
        text = "Yes"
        [[answer]]
        to = "roots"
        roots = ["file:///a", "file:///b"]
        [[answer]]
        to = "url"
        [[answer]]
        field = "confirm"
        decline = 1"#;
    each([Era::Modern, Era::Legacy], |era| {
        on_reference(era, |target| {
            drop(ended(play(scenario, "--calls 30", target), json!({"ok": 30})))
        })
    });
}

#[test]
fn think_time_that_cannot_be_tied_to_a_call_is_not_blamed_on_the_server() {
    let scenario = "call = [{ tool = 'book' }]\nanswer = [{ think = '2s' }]";
    let flags = "--concurrency 4 --calls 4 --timeout 1s";
    let result = play(scenario, flags, "-- SELF serve --stdio --era legacy").result(3);
    assert_eq!(result["errors"], json!({"timeout": 4}));
    assert!(crate::support::command::warning(&result, "think_time_in_latency").is_some());
}
