//! The tasks extension.

use std::time::Duration;

use mcpvolley::protocol::Era;
use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn a_task_is_one_call_to_its_result() {
    let rows = [
        ("args.ms = 60, expect.text = 'worked 60'", "ok"),
        ("args = { ms = 60, confirm = true }, expect.text = 'worked 60'", "ok"),
        ("args = { ms = 10, fail = 'tool_error' }", "tool_error"),
        ("args = { ms = 10, fail = 'rpc_error' }", "rpc_error"),
    ];
    each(rows, |(call, outcome)| {
        let scenario = format!("client.tasks = true\ncall = [{{ tool = 'job', {call} }}]");
        on_reference(Era::Modern, |target| {
            let result = ended(play(&scenario, "--calls 6", target), json!({outcome: 6}));
            assert!(figure(&result, "/totals/requests") >= 12);
            assert_eq!(
                figure(&result, "/calls/0/task_handle_us/count"),
                figure(&result, "/totals/ok")
            );
        })
    });
}

#[test]
fn without_the_extension_on_either_side_it_is_a_plain_call() {
    each([(Era::Modern, false), (Era::Legacy, true)], |(era, declared)| {
        let scenario =
            format!("client.tasks = {declared}\ncall = [{{ tool = 'job', args.ms = 5 }}]");
        on_reference(era, |target| {
            assert_eq!(
                ended(play(&scenario, "--calls 4", target), json!({"ok": 4}))["totals"]["requests"],
                4
            );
        })
    });
}

const WITH_TASKS: &str = "client.tasks = true\n[[call]]\ntool = 'echo'\n";

/// Every call becomes the task `tâche 1`, and `state` says what it is at each poll.
fn tasks(transport: Transport, state: fn(usize) -> Value) -> Mock {
    let polls = std::sync::atomic::AtomicUsize::new(0);
    Mock::new(transport, move |request: &Request, peer: &Peer| {
        let mut task = match request.method() {
            "tools/call" => json!({"resultType": "task", "status": "working"}),
            "tasks/get" => state(polls.fetch_add(1, std::sync::atomic::Ordering::SeqCst)),
            "tasks/update" | "tasks/cancel" => return peer.reply(request.result(json!({}))),
            _ => return peer.be_modern(request),
        };
        (task["taskId"], task["pollIntervalMs"]) = ("tâche 1".into(), 50.into());
        peer.reply(request.result(task))
    })
}

#[test]
fn polls_keep_the_servers_interval_name_the_task_and_answer_a_question_once() {
    let mock = tasks(Http, |poll| match poll {
        0 => json!({"status": "working"}),
        1 | 2 => {
            json!({"status": "input_required", "inputRequests": {"q": Request::question(Value::Null)}})
        }
        _ => json!({"status": "completed", "result": {"content": []}}),
    });
    let result = ended(play(WITH_TASKS, "--calls 1", &mock.target()), json!({"ok": 1}));
    assert_eq!(result["totals"]["requests"], 6);
    assert!(milliseconds(&result, "/latency_us/min") >= 199, "waiting for a task is latency");
    let (polls, updates) = (mock.seen("tasks/get"), mock.seen("tasks/update"));
    assert!(polls.windows(2).all(|pair| pair[1].at - pair[0].at >= Duration::from_millis(50)));
    assert_eq!(updates.len(), 1);
    assert_eq!(updates[0].params()["inputResponses"]["q"]["action"], "accept");
    for request in polls.iter().chain(&updates) {
        assert_eq!(request.header("mcp-name"), Some("=?base64?dMOiY2hlIDE=?="));
        assert_eq!(request.header("mcp-method"), Some(request.method()));
    }
}

#[test]
fn a_task_that_is_given_up_on_is_cancelled() {
    let rows = [
        ("", "--timeout 2s", "timeout"),
        ("cancel = { share = 1, after = '2s' }", "", "cancelled"),
    ];
    each(pairs(&TRANSPORTS, &rows), |(transport, (call, flags, outcome))| {
        let mock = tasks(transport, |_| json!({"status": "working"}));
        let ran =
            play(&format!("{WITH_TASKS}{call}"), &format!("--calls 2 {flags}"), &mock.target());
        ended(ran, json!({outcome: 2}));
        let cancels = mock.await_seen("tasks/cancel", 2);
        assert_eq!(cancels.iter().filter(|seen| seen.params()["taskId"] == "tâche 1").count(), 2);
    });
}
