use mcpvolley::protocol::Era;
use serde_json::{Value, json};

use crate::client::{Modern, start};

async fn list(client: &Modern, method: &str, member: &str) -> Vec<Value> {
    let (mut items, mut params) = (Vec::new(), json!({}));
    for _ in 0..10 {
        let page = &client.ask(method, params).await["result"];
        assert!(page["ttlMs"].is_u64() && page["cacheScope"].is_string(), "{page}");
        items.extend_from_slice(page[member].as_array().unwrap());
        let Some(cursor) = page.get("nextCursor") else { return items };
        params = json!({"cursor": cursor});
    }
    panic!("{method} does not end");
}

#[tokio::test]
async fn discovery_names_the_revisions_of_the_era() {
    for (era, revisions) in [(Era::Modern, 1), (Era::Dual, 5)] {
        let server = start(era);
        let found =
            &Modern::new(&server, json!({})).ask("server/discover", json!({})).await["result"];
        assert_eq!(found["supportedVersions"][0], "2026-07-28");
        assert_eq!(found["supportedVersions"].as_array().unwrap().len(), revisions);
        assert!(found["capabilities"]["extensions"]["io.modelcontextprotocol/tasks"].is_object());
    }
}

#[tokio::test]
async fn every_listed_resource_can_be_read_and_no_other() {
    let server = start(Era::Modern);
    let client = Modern::new(&server, json!({}));
    let resources = list(&client, "resources/list", "resources").await;
    assert_eq!(resources.len(), 9);
    for resource in resources {
        let read = client.ask("resources/read", json!({"uri": resource["uri"]})).await;
        assert_eq!(read["result"]["contents"][0]["uri"], resource["uri"]);
    }
    let missing = client.ask("resources/read", json!({"uri": "mcpvolley://cities/Atlantis"})).await;
    assert_eq!(missing["error"]["code"], -32602);
}

#[tokio::test]
async fn prompts_are_filled_in_and_arguments_completed() {
    let server = start(Era::Modern);
    let client = Modern::new(&server, json!({}));
    assert_eq!(list(&client, "prompts/list", "prompts").await.len(), 2);
    let trip =
        client.ask("prompts/get", json!({"name": "trip", "arguments": {"city": "Lima"}})).await;
    assert_eq!(trip["result"]["messages"][0]["content"]["text"], "Plan a trip to Lima.");
    for name in ["trip", "nonesuch"] {
        assert_eq!(client.ask("prompts/get", json!({"name": name})).await["error"]["code"], -32602);
    }

    let template =
        &list(&client, "resources/templates/list", "resourceTemplates").await[0]["uriTemplate"];
    for reference in [
        json!({"type": "ref/prompt", "name": "trip"}),
        json!({"type": "ref/resource", "uri": template}),
    ] {
        let params = json!({"ref": reference, "argument": {"name": "city", "value": "li"}});
        let completion = client.ask("completion/complete", params).await;
        assert_eq!(completion["result"]["completion"]["values"], json!(["Lima", "Lisbon"]));
    }
}

#[tokio::test]
async fn app_metadata_is_for_clients_that_declare_apps() {
    let server = start(Era::Modern);
    let pages = async |client: &Modern| -> Vec<Value> {
        let tools = list(client, "tools/list", "tools").await;
        tools.iter().filter_map(|tool| tool.pointer("/_meta/ui/resourceUri").cloned()).collect()
    };
    assert!(pages(&Modern::new(&server, json!({}))).await.is_empty());
    let kind = "text/html;profile=mcp-app";
    let host = Modern::new(
        &server,
        json!({"extensions": {"io.modelcontextprotocol/ui": {"mimeTypes": [kind]}}}),
    );
    let read = host.ask("resources/read", json!({"uri": pages(&host).await[0]})).await;
    assert_eq!(read["result"]["contents"][0]["mimeType"], kind);
}

#[tokio::test]
async fn a_subscription_is_acknowledged_and_then_told_of_changes() {
    let server = start(Era::Modern);
    let clock = "mcpvolley://clock";
    let filter = json!({"notifications": {"toolsListChanged": true, "resourceSubscriptions": [clock, "x:none"]}});
    let mut stream = Modern::new(&server, json!({})).open("subscriptions/listen", filter).await;
    let tag = json!({"io.modelcontextprotocol/subscriptionId": 7});
    let acknowledgement = stream.message().await;
    assert_eq!(acknowledgement["method"], "notifications/subscriptions/acknowledged");
    assert_eq!(
        acknowledgement["params"],
        json!({"_meta": tag, "notifications": {"resourceSubscriptions": [clock]}})
    );
    assert_eq!(stream.message().await["params"], json!({"_meta": tag, "uri": clock}));
}
