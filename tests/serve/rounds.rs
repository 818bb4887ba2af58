use mcpvolley::{
    protocol::Era,
    server::{self, Config, StateKey},
};
use serde_json::{Value, json};

use crate::client::{Modern, accept, start, text, tool};

fn forms() -> Value {
    json!({"elicitation": {}})
}

async fn retry(client: &Modern, mut params: Value, earlier: &Value, responses: Value) -> Value {
    assert_eq!(earlier["result"]["resultType"], "input_required", "{earlier}");
    params["requestState"] = earlier["result"]["requestState"].clone();
    params["inputResponses"] = responses;
    client.ask("tools/call", params).await
}

async fn rebook(client: &Modern, earlier: &Value, responses: Value) -> Value {
    retry(client, tool("book", json!({"city": "Oslo"})), earlier, responses).await
}

fn asked(response: &Value) -> Vec<&str> {
    response["result"]["inputRequests"].as_object().unwrap().keys().map(String::as_str).collect()
}

#[tokio::test]
async fn book_crosses_replicas_that_share_a_key_and_no_others() {
    let config = Config { state_key: StateKey::new(&[7; 32]).unwrap(), ..Config::default() };
    let servers = [config.clone(), config, Config::default()]
        .map(|config| server::spawn_http(config).unwrap());
    let [one, other, stranger] = servers.each_ref().map(|server| Modern::new(server, forms()));

    let first = one.call("book", json!({"city": "Oslo"})).await;
    let guest = json!({"guest": accept(json!({"name": "Ada"}))});
    assert_eq!(rebook(&stranger, &first, guest.clone()).await["error"]["code"], -32602);
    let second = rebook(&other, &first, guest).await;
    let third = rebook(&one, &second, json!({"confirm": accept(json!({"confirm": true}))})).await;
    assert_eq!(text(&third), "booked Oslo for Ada");
    let counts = servers[0].counts();
    assert_eq!((counts.tool_requests, counts.input_required, counts.ok), (2, 1, 1));
}

#[tokio::test]
async fn book_meets_refusals_gaps_and_misuse() {
    let server = start(Era::Modern);
    let client = Modern::new(&server, forms());
    let first = client.call("book", json!({"city": "Oslo"})).await;
    let (guest, confirm) = (accept(json!({"name": "Ada"})), accept(json!({"confirm": true})));

    assert_eq!(
        text(&rebook(&client, &first, json!({"guest": {"action": "decline"}})).await),
        "not booked"
    );
    assert_eq!(asked(&rebook(&client, &first, json!({})).await), ["guest"]);
    assert_eq!(
        asked(&rebook(&client, &first, json!({"guest": accept(json!({}))})).await),
        ["guest"]
    );
    assert_eq!(
        asked(&rebook(&client, &first, json!({"guest": guest, "confirm": confirm})).await),
        ["confirm"]
    );
    assert_eq!(rebook(&client, &first, json!({"guest": 1})).await["error"]["code"], -32602);
    assert_eq!(rebook(&client, &first, json!("text")).await["error"]["code"], -32602);
    let elsewhere =
        retry(&client, tool("book", json!({"city": "Rome"})), &first, json!({"guest": guest}));
    assert_eq!(elsewhere.await["error"]["code"], -32602);
}

#[tokio::test]
async fn a_client_is_never_asked_for_what_it_has_not_declared() {
    let server = start(Era::Modern);
    for (capabilities, params) in [
        (json!({}), tool("book", json!({"city": "Oslo"}))),
        (json!({"elicitation": {"url": {}}}), tool("book", json!({"city": "Oslo"}))),
        (json!({}), tool("job", json!({"confirm": true}))),
    ] {
        let response = Modern::new(&server, capabilities).open("tools/call", params).await;
        assert_eq!(response.status, 400);
        let error = &response.json().await["error"];
        assert_eq!(error["code"], -32021);
        assert!(error["data"]["requiredCapabilities"]["elicitation"].is_object());
    }
    let sampler = Modern::new(&server, json!({"sampling": {}, "elicitation": {}}));
    assert_eq!(asked(&sampler.call("consult", json!({"question": "?"})).await), ["sample"]);
}

#[tokio::test]
async fn consult_asks_three_things_at_once_and_keeps_partial_answers() {
    let server = start(Era::Modern);
    let client =
        Modern::new(&server, json!({"sampling": {}, "roots": {}, "elicitation": {"url": {}}}));
    let params = tool("consult", json!({"question": "Why?"}));
    let first = client.ask("tools/call", params.clone()).await;
    assert_eq!(asked(&first), ["sample", "roots", "consent"]);
    let sample =
        json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "Because."}});
    let second = retry(&client, params.clone(), &first, json!({"sample": sample})).await;
    assert_eq!(asked(&second), ["roots", "consent"]);
    let rest = json!({"roots": {"roots": [{"uri": "file:///a"}]}, "consent": {"action": "accept"}});
    assert_eq!(
        text(&retry(&client, params, &second, rest).await),
        "sampled: Because.; roots: 1; consent: given"
    );
}
