//! Every kind of message that mcpvolley sends, against the official schema of each revision.

use std::{collections::BTreeSet, fs};

use mcpvolley::protocol::Revision;
use serde_json::{Value, json};

use crate::{
    features::{ANSWERS, CATALOG},
    outcome::{brief, run_in},
    programs::shared,
    support::command::Workspace,
};

const RECORDED_SERVER: &str = "sh -c 'tee -a sent | featured journal | tee -a heard'";

const EVERY_REVISION: &str = "CallToolRequest CancelledNotification CompleteRequest \
    GetPromptRequest ListPromptsRequest ListResourceTemplatesRequest ListResourcesRequest \
    ListToolsRequest ReadResourceRequest CreateMessageResult ListRootsResult";
const LEGACY: &str = "InitializeRequest InitializedNotification EmptyResult error";
const MODERN: &str = "DiscoverRequest SubscriptionsListenRequest tasks/cancel tasks/get \
    tasks/update";

#[test]
#[ignore = "needs the featured server and the official schemas"]
fn every_message_is_valid_in_its_revision() {
    for revision in Revision::ALL {
        let schema = Schema::of(revision);
        let files = record(revision);
        let heard = messages(&files, "heard");
        let mut kinds = BTreeSet::new();
        for message in messages(&files, "sent") {
            schema.check("JSONRPCMessage", &message).unwrap();
            kinds.extend(schema.check_contents(&message, &heard));
        }
        let era = if revision.is_modern() { MODERN } else { LEGACY };
        let elicits = if revision >= Revision::V2025_06_18 { "ElicitResult" } else { "" };
        let all = [EVERY_REVISION, era, elicits].into_iter().flat_map(str::split_whitespace);
        assert_eq!(kinds, all.map(str::to_owned).collect(), "{revision}");
    }
}

#[test]
#[ignore = "needs the official schemas"]
fn each_schema_refuses_a_call_without_a_name() {
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {}});
    for revision in Revision::ALL {
        assert!(Schema::of(revision).check("CallToolRequest", &call).is_err());
    }
}

/// Runs scenarios that between them send everything that the revision has.
fn record(revision: Revision) -> Workspace {
    let mut questions = vec!["model", "roots"];
    questions.extend((revision >= Revision::V2025_06_18).then_some("form"));
    questions.extend((revision >= Revision::V2025_11_25).then_some("url"));
    if !revision.is_modern() {
        questions.extend(["ping", "unknown/question"]);
    }
    let ask = format!("[[flow.step]]\ntool = 'ask'\nargs.for = {}\n", json!(questions));
    let cancel = |tool, after| {
        format!("tool = '{tool}'\nargs.ms = 60000\ncancel = {{share = 1, after = '{after}'}}\n")
    };
    let extensions = "client = { tasks = true, apps = true }\n";
    let mut scenarios = vec![
        [extensions, CATALOG, &ask, ANSWERS].concat(),
        format!("[[flow]]\n{ask}[[answer]]\ndecline = 1\n[[answer]]\nto = 'url'\ncancel = 1"),
        format!("[[call]]\nprogress = true\n{}", cancel("work", "50ms")),
    ];
    if revision.is_modern() {
        let listen = "listen = { tools = true, prompts = true, resources = true, uris = ['a:b'] }";
        scenarios.push(format!("{extensions}{listen}\n[[call]]\ntool = 'job'\nargs.ms = 1"));
        scenarios.push(format!("{extensions}[[call]]\n{}", cancel("job", "1s")));
    }
    let files = Workspace::new();
    for scenario in scenarios {
        let arguments = format!("--calls 1 --protocol {revision} -- {RECORDED_SERVER}");
        let result = run_in(&files, &scenario, &arguments);
        assert_eq!(result["totals"]["failed"], 0, "{}", brief(&result));
    }
    files
}

fn messages(files: &Workspace, name: &str) -> Vec<Value> {
    files.read(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

struct Schema {
    revision: Revision,
    document: Value,
    /// The key under which this draft of JSON Schema keeps definitions.
    section: &'static str,
}

impl Schema {
    fn of(revision: Revision) -> Self {
        let text = fs::read(shared(&format!("schema/{revision}.json"))).unwrap();
        let document: Value = serde_json::from_slice(&text).unwrap();
        let section = if document["$defs"].is_object() { "$defs" } else { "definitions" };
        Self { revision, document, section }
    }

    fn check(&self, definition: &str, value: &Value) -> Result<String, String> {
        let mut schema = self.document.clone();
        schema["$ref"] = format!("#/{}/{definition}", self.section).into();
        let validator = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
        match validator.validate(value) {
            Ok(()) => Ok(definition.to_owned()),
            Err(error) => Err(format!("{value} is no {definition} of {}: {error}", self.revision)),
        }
    }

    /// Checks a message as what it is in particular, and returns the kinds that it held.
    fn check_contents(&self, message: &Value, heard: &[Value]) -> Vec<String> {
        let Some(method) = message["method"].as_str() else {
            let asks = |it: &&Value| it["id"] == message["id"] && it["method"].is_string();
            return vec![match message.get("result") {
                Some(result) => self.check_answer(heard.iter().find(asks).unwrap(), result),
                None => "error".to_owned(),
            }];
        };
        let mut definitions = self.document[self.section].as_object().unwrap().iter();
        let kind = match definitions.find(|(_, it)| it["properties"]["method"]["const"] == method) {
            Some((name, _)) => self.check(name, message),
            // An extension's method has only the common parameters in the core schema.
            None => self.check("RequestParams", &message["params"]).map(|_| method.to_owned()),
        };
        let answers = message["params"]["inputResponses"].as_object().into_iter().flatten();
        let answers = answers.map(|(key, answer)| {
            let question = heard.iter().find_map(|it| it["result"]["inputRequests"].get(key));
            self.check_answer(question.unwrap(), answer)
        });
        answers.chain([kind.unwrap()]).collect()
    }

    fn check_answer(&self, question: &Value, answer: &Value) -> String {
        let definition = match question["method"].as_str().unwrap() {
            "elicitation/create" => "ElicitResult",
            "sampling/createMessage" => "CreateMessageResult",
            "roots/list" => "ListRootsResult",
            "ping" => "EmptyResult",
            other => panic!("{other} got the result {answer}"),
        };
        self.check(definition, answer).unwrap()
    }
}
