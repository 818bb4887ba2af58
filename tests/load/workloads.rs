//! Stages, flows, lists, subscriptions, progress, cancellation and shards.

use std::time::{Duration, SystemTime};

use mcpvolley::protocol::Era;
use serde_json::{Value, json};

use crate::harness::*;

fn scheduled_by_interval(result: &Value) -> Vec<u64> {
    result["series"]
        .as_array()
        .unwrap()
        .iter()
        .map(|part| figure(part, "/totals/scheduled"))
        .collect()
}

#[test]
fn stages_get_the_calls_under_their_curve() {
    let scenario = r#"
        call = [{ tool = "echo" }]
        load.stages = [
            { duration = "400ms", rate = [0, 200] },
            { duration = "200ms", rate = 0 },
            { duration = "200ms", rate = 500 },
        ]"#;
    on_reference(Era::Modern, |target| {
        let result = ended(play(scenario, "--threads 2", target), json!({"ok": 140}));
        assert_eq!(result["window_s"], 0.8);
        // Lag can move a call only to a later interval.
        assert!(scheduled_by_interval(&result)[..15].iter().sum::<u64>() <= 41);
    });
}

#[test]
fn a_closed_loop_has_as_many_callers_as_its_stage() {
    let scenario = r#"
        call = [{ tool = "echo" }]
        load.stages = [{ duration = "500ms", concurrency = 2 }, { duration = "1s", concurrency = 5 }]"#;
    let mock = Mock::modern(Http, |_: &Request, _: &Peer| Ok(()));
    ended(play(scenario, "--timeout 2s --threads 2", &mock.target()), json!({"timeout": 5}));
    let discovered = mock.seen("server/discover")[0].at;
    assert!(mock.seen("tools/call")[2].at - discovered >= Duration::from_millis(500));
}

#[test]
fn poisson_arrivals_follow_the_seed() {
    let server = serve(Era::Modern);
    let calls = |seed: u32| {
        let flags = format!("--rate 1000 --duration 300ms --arrivals poisson --seed {seed}");
        let result = load(&flags, &format!("--url {}", server.url())).result(0);
        assert_eq!(result["totals"]["ok"], result["totals"]["scheduled"]);
        figure(&result, "/totals/ok")
    };
    let counts = [1, 1, 2, 3].map(calls);
    assert!(counts[0] == counts[1] && distinct(counts) > 1, "{counts:?}");
    assert!(counts.iter().all(|count| (230..370).contains(count)), "{counts:?}");
    assert_eq!(counts.iter().sum::<u64>(), server.counts().ok);
}

#[test]
fn a_flow_passes_values_on_and_ends_at_a_failure() {
    let scenario = r#"
        [[flow]]
        step = [
            { name = "first", tool = "echo", args.n = "{{seq}}", capture.ticket = "/content/0/text" },
            { name = "second", tool = "echo", args = { n = "{{seq}}", ticket = "{{ticket}}" }, think = "300ms" },
        ]"#;
    each(pairs(&TRANSPORTS, &["--concurrency 20", "--rate 200"]), |(transport, pace)| {
        let mock = Mock::modern(transport, |request: &Request, peer: &Peer| {
            let ticket = format!("t\"{}", request.number());
            peer.reply(match request.params()["arguments"]["ticket"].as_str() {
                None if request.number().is_multiple_of(4) => request.error(1, "sold out"),
                None => request.text(&ticket),
                Some(given) if given == ticket => request.ok(),
                Some(_) => request.error(2, "another flow's ticket"),
            })
        });
        let ran = play(scenario, &format!("--calls 20 {pace}"), &mock.target());
        let result = ended(ran, json!({"ok": 30, "rpc_error": 5}));
        assert_eq!(
            [0, 1].map(|step| figure(&result["calls"][step], "/totals/scheduled")),
            [20, 15]
        );
        assert!(
            milliseconds(&result, "/calls/1/latency_us/min") < 300,
            "think time is not latency"
        );
    });
}

#[test]
fn a_list_is_one_call_of_all_its_pages() {
    each([Era::Modern, Era::Legacy], |era| {
        on_reference(era, |target| {
            for (call, requests) in
                [("list = 'tools'", 10), ("list = 'tools', paginate = false", 5)]
            {
                let ran = play(&format!("call = [{{ {call} }}]"), "--calls 5", target);
                assert_eq!(ended(ran, json!({"ok": 5}))["totals"]["requests"], requests);
            }
        })
    });
}

#[test]
fn resources_prompts_and_completions_are_calls_too() {
    let scenario = r#"
        [[flow]]
        step = [
            { resource = "mcpvolley://cities/Oslo", expect.contains = "Oslo" },
            { prompt = "trip", args.city = "Lima", expect.contains = "Lima" },
            { prompt = "trip", complete = { argument = "city", value = "Q" }, expect.json."/completion/values/0" = "Quito" },
        ]"#;
    each([Era::Modern, Era::Legacy], |era| {
        on_reference(era, |target| {
            drop(ended(play(scenario, "--calls 4", target), json!({"ok": 12})))
        })
    });
}

#[test]
fn the_first_progress_event_is_timed() {
    let scenario = r#"call = [{ tool = "sleep", args.ms = 400, progress = true }]"#;
    each([Era::Modern, Era::Legacy], |era| {
        on_reference(era, |target| {
            let result = ended(play(scenario, "--calls 6", target), json!({"ok": 6}));
            assert_eq!(figure(&result, "/calls/0/first_progress_us/count"), 6);
            let first = |of: &str| milliseconds(&result, &format!("/calls/0/{of}/min"));
            assert!(first("latency_us") >= 399);
            assert!(first("first_progress_us") <= first("latency_us"));
        })
    });
}

#[test]
fn a_share_of_calls_is_cancelled_and_is_no_error() {
    each(["", "--http2", "--protocol 2025-11-25"], |flags| {
        let scenario =
            "call = [{ tool = 'sleep', args.ms = 2500, cancel = { share = 0.5, after = '1s' } }]";
        let server = serve(Era::Dual);
        let flags = format!("--calls 30 --concurrency 30 {flags}");
        let result = play(scenario, &flags, &format!("--url {}", server.url())).result(0);
        let own = server.counts();
        assert!((5..25).contains(&own.cancelled), "{own:?}");
        assert_eq!(outcomes(&result), json!({"ok": own.ok, "cancelled": own.cancelled}));
    });
}

#[test]
fn subscriptions_are_held_beside_the_load() {
    let scenario = r#"
        call = [{ tool = "echo" }]
        listen = { streams = 150, uris = ["mcpvolley://clock"] }"#;
    on_reference(Era::Modern, |target| {
        let ran = play(scenario, "--rate 10 --duration 2s --threads 2", target);
        let result = ended(ran, json!({"ok": 20}));
        assert_eq!(figure(&result, "/events/subscriptions_opened"), 150);
        assert_eq!(figure(&result, "/events/subscriptions_lost"), 0);
        assert!(figure(&result, "/events/subscription_notifications") > 0);
    });
    on_reference(Era::Legacy, |target| {
        says(play(scenario, "", target).refusal(), "needs a modern server")
    });
}

#[test]
fn shards_start_together_and_merge_to_the_whole() {
    each(["--rate 200 --duration 500ms", "--calls 100 --concurrency 2"], |pace| {
        let mock = Mock::modern(Http, |request: &Request, peer: &Peer| {
            peer.reply(if request.number() % 10 == 7 { request.error(1, "") } else { request.ok() })
        });
        let (began, wait) = (std::time::Instant::now(), Duration::from_secs(4));
        let start = humantime::format_rfc3339_micros(SystemTime::now() + wait);
        let workspace = Workspace::new();
        each(0..3, |index| {
            let shard =
                format!("--shard {index}/3 --start-at {start} --out {index}.json --threads 2");
            let line = format!("run --tool echo {NUMBERED} {pace} {shard} {}", mock.target());
            assert_eq!(workspace.run(&line).code, Some(1));
        });
        let ran = workspace.run("merge 0.json 1.json 2.json --json");
        let merged = ended(ran, json!({"ok": 90, "rpc_error": 10}));
        assert_eq!(merged["latency_us"]["count"], 90);
        let calls = mock.seen("tools/call");
        assert!(calls[0].at - began >= wait);
        let mut numbers: Vec<_> = calls.iter().map(Request::number).collect();
        numbers.sort();
        assert_eq!(numbers, Vec::from_iter(0..100));
    });
}
