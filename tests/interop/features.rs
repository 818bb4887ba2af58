//! What a scenario can do beyond a plain call, against a server on the official Rust SDK.

use serde_json::Value;

use crate::{
    outcome::{assert_all_failed, assert_all_ok, brief, run},
    programs::featured::Featured,
};

pub const CATALOG: &str = include_str!("scenarios/catalog.toml");
pub const ANSWERS: &str = include_str!("scenarios/answers.toml");
const MODERN: &[&str] = &["2026-07-28"];
const BOTH_ERAS: &[&str] = &["2026-07-28", "2025-11-25"];

/// Runs six flows of the scenario on each transport and in each revision.
fn each_run(revisions: &[&str], scenario: &str, check: impl Fn(&Value, &Featured)) {
    for server in Featured::on_each_transport() {
        for revision in revisions {
            let flags = &server.target.flags;
            let load = format!("--calls 6 --concurrency 3 --protocol {revision} {flags}");
            println!("{load}");
            check(&run(scenario, &load), &server);
        }
    }
}

#[test]
#[ignore = "needs the featured server"]
fn a_flow_reads_resources_prompts_completions_and_every_page() {
    each_run(BOTH_ERAS, CATALOG, |result, _| {
        assert_all_ok(result, 6 * 10);
        assert_eq!(result["totals"]["requests"], 6 * (8 + 2 * 3), "two lists have three pages");
    });
}

#[test]
#[ignore = "needs the featured server"]
fn every_kind_of_question_gets_its_scripted_answer() {
    let scenario = r#"
        [[call]]
        tool = "ask"
        args.for = ["form", "url", "model", "roots"]
        [call.expect.json]
        "/structuredContent/form/content/name" = "Ada"
        "/structuredContent/url/action" = "accept"
        "/structuredContent/model/content/text" = "hello yourself"
        "/structuredContent/roots/roots/0/uri" = "file:///project"
    "#;
    each_run(BOTH_ERAS, &[scenario, ANSWERS].concat(), |result, _| assert_all_ok(result, 6));
}

#[test]
#[ignore = "needs the featured server"]
fn a_result_that_breaks_its_output_schema_fails() {
    each_run(BOTH_ERAS, "[[call]]\ntool = 'misshapen'", |result, _| {
        assert_all_failed(result, "protocol", 6);
        assert!(result["samples"]["protocol"].as_str().unwrap().contains("outputSchema"));
    });
}

#[test]
#[ignore = "needs the featured server"]
fn the_first_progress_event_is_timed() {
    let scenario = "[[call]]\ntool = 'work'\nargs.ms = 50\nprogress = true";
    each_run(BOTH_ERAS, scenario, |result, _| {
        assert_all_ok(result, 6);
        assert_eq!(result["calls"][0]["first_progress_us"]["count"], 6);
    });
}

#[test]
#[ignore = "needs the featured server"]
fn a_cancelled_call_stops_on_the_server() {
    let scenario =
        "[[call]]\ntool = 'work'\nargs.ms = 60000\ncancel = {share = 1, after = '300ms'}";
    each_run(BOTH_ERAS, scenario, |result, server| {
        assert_eq!(result["totals"]["cancelled"], 6, "{}", brief(result));
        server.expect_noted("call cancelled", 6);
    });
}

#[test]
#[ignore = "needs the featured server"]
fn a_task_is_polled_through_its_question_to_its_result() {
    let scenario = r#"
        client.tasks = true
        call = [{ tool = "job", args.ms = 50, expect.text = 'done for "Ada"' }]
    "#;
    each_run(MODERN, &[scenario, ANSWERS].concat(), |result, _| {
        assert_all_ok(result, 6);
        assert_eq!(result["calls"][0]["task_handle_us"]["count"], 6);
    });
}

#[test]
#[ignore = "needs the featured server"]
fn a_client_without_the_tasks_extension_gets_a_plain_result() {
    let scenario = "[[call]]\ntool = 'job'\nargs.ms = 1\nexpect.text = 'worked'";
    each_run(BOTH_ERAS, scenario, |result, _| assert_all_ok(result, 6));
}

#[test]
#[ignore = "needs the featured server"]
fn a_cancelled_task_is_cancelled_on_the_server() {
    let scenario = "
        client.tasks = true
        call = [{ tool = 'job', args.ms = 60000, cancel = { share = 1, after = '1s' } }]
    ";
    each_run(MODERN, scenario, |result, server| {
        assert_eq!(result["totals"]["cancelled"], 6, "{}", brief(result));
        server.expect_noted("task cancelled", 6);
    });
}

#[test]
#[ignore = "needs the featured server"]
fn subscriptions_are_held_beside_the_load_and_ended_with_it() {
    let scenario = "
        listen = { streams = 20, tools = true, uris = ['note://1'] }
        call = [{ tool = 'work', args.ms = 200 }]
    ";
    each_run(MODERN, scenario, |result, server| {
        assert_all_ok(result, 6);
        let events = &result["events"];
        assert_eq!(events["subscriptions_opened"], 20, "{events}");
        assert_eq!(events["subscription_notifications"], 40, "{events}");
        assert_eq!(events.get("subscriptions_lost"), None);
        server.expect_noted("subscription ended", 20);
    });
}
