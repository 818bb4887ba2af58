use std::time::Duration;

use mcpvolley::protocol::Era;
use serde_json::{Value, json};

use crate::client::{Modern, PATIENCE, accept, start, text};

fn with_tasks() -> Value {
    json!({"elicitation": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}})
}

async fn create(client: &Modern, arguments: Value) -> Value {
    let handle = &client.call("job", arguments).await["result"];
    assert_eq!((&handle["resultType"], &handle["status"]), (&json!("task"), &json!("working")));
    json!({"taskId": handle["taskId"]})
}

/// The task once it has stopped working.
async fn settle(client: &Modern, task: &Value) -> Value {
    let poll = async {
        loop {
            let state = client.ask("tasks/get", task.clone()).await["result"].take();
            if state["status"] != "working" {
                return state;
            }
            tokio::time::sleep(Duration::from_millis(state["pollIntervalMs"].as_u64().unwrap()))
                .await;
        }
    };
    tokio::time::timeout(PATIENCE, poll).await.unwrap()
}

#[tokio::test]
async fn a_task_waits_for_its_input_and_then_completes() {
    let server = start(Era::Modern);
    let client = Modern::new(&server, with_tasks());
    let task = create(&client, json!({"ms": 10, "confirm": true})).await;
    let update = async |responses| {
        client
            .ask("tasks/update", json!({"taskId": task["taskId"], "inputResponses": responses}))
            .await
    };
    assert_eq!(
        settle(&client, &task).await["inputRequests"]["confirm"]["method"],
        "elicitation/create"
    );
    update(json!({"other": accept(json!({}))})).await;
    assert_eq!(settle(&client, &task).await["status"], "input_required");
    let acknowledgement = update(json!({"confirm": accept(json!({"confirm": true}))})).await;
    assert_eq!(acknowledgement["result"]["resultType"], "complete");
    assert_eq!(text(&settle(&client, &task).await), "worked 10");

    client.ask("tasks/cancel", task.clone()).await;
    assert_eq!(settle(&client, &task).await["status"], "completed");
    let counts = server.counts();
    assert_eq!((counts.tasks, counts.ok, counts.cancelled), (1, 1, 0));
}

#[tokio::test]
async fn tasks_fail_and_are_cancelled() {
    let server = start(Era::Modern);
    let client = Modern::new(&server, with_tasks());
    let failed = settle(&client, &create(&client, json!({"fail": "rpc_error"})).await).await;
    assert_eq!((&failed["status"], &failed["error"]["code"]), (&json!("failed"), &json!(-32603)));
    let erred = settle(&client, &create(&client, json!({"fail": "tool_error"})).await).await;
    assert_eq!(
        (&erred["status"], &erred["result"]["isError"]),
        (&json!("completed"), &json!(true))
    );

    let task = create(&client, json!({"ms": 60_000})).await;
    client.ask("tasks/cancel", task.clone()).await;
    assert_eq!(settle(&client, &task).await["status"], "cancelled");
    assert_eq!(client.ask("tasks/get", json!({"taskId": "none"})).await["error"]["code"], -32602);
    assert_eq!(
        Modern::new(&server, json!({})).ask("tasks/get", task).await["error"]["code"],
        -32021
    );
}

#[tokio::test]
async fn a_client_without_the_extension_gets_core_behaviour() {
    let server = start(Era::Modern);
    let client = Modern::new(&server, json!({"elicitation": {}}));
    assert_eq!(
        client.call("job", json!({"confirm": true})).await["result"]["resultType"],
        "input_required"
    );
    let listen =
        client.open("subscriptions/listen", json!({"notifications": {"taskIds": ["a"]}})).await;
    assert_eq!(listen.json().await["error"]["code"], -32021);
}
