//! The tools, one for each way in which a call can go.

use std::time::Duration;

use rmcp::{ErrorData, model::*, task_manager::TaskOptions};
use serde_json::{Value, json};

use crate::{Context, Featured, Reply, model};

pub fn all() -> Vec<Value> {
    let object = |name: &str, kind| json!({"type": "object", "properties": {name: {"type": kind}}, "required": [name]});
    let (title, id) = (object("title", "string"), object("id", "integer"));
    vec![
        json!({"name": "work", "inputSchema": object("ms", "integer")}),
        json!({"name": "job", "inputSchema": object("ms", "integer")}),
        json!({"name": "ask", "inputSchema": {"type": "object"}}),
        json!({"name": "misshapen", "inputSchema": title, "outputSchema": id}),
        json!({"name": "create", "inputSchema": title, "outputSchema": id}),
    ]
}

impl Featured {
    pub async fn call(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Reply<CallToolResponse> {
        let arguments = json!(request.arguments);
        let time = Duration::from_millis(arguments["ms"].as_u64().unwrap_or(0));
        let takes_tasks = context.client_capabilities().is_some_and(|can| can.supports_tasks());
        Ok(match &*request.name {
            "job" if takes_tasks => self.start_job(time).into(),
            "work" | "job" => self.work(time, &context).await.into(),
            "ask" => ask(model(arguments["for"].clone()), request.input_responses, &context).await,
            "misshapen" => CallToolResult::structured(json!({"id": arguments["title"]})).into(),
            "create" => {
                let id = arguments["title"].as_str().map(str::len);
                CallToolResult::structured(json!({"id": id})).into()
            }
            _ => return Err(ErrorData::invalid_params("no such tool", None)),
        })
    }

    async fn work(&self, time: Duration, context: &Context) -> CallToolResult {
        if let Some(token) = context.meta.get_progress_token() {
            let _ = context.peer.notify_progress(ProgressNotificationParam::new(token, 0.0)).await;
        }
        tokio::select! {
            () = tokio::time::sleep(time) => {}
            () = context.ct.cancelled() => self.note("call cancelled"),
        }
        text("worked")
    }

    /// A task that takes `time`, and then asks for a name.
    fn start_job(&self, time: Duration) -> CreateTaskResult {
        let options = TaskOptions::new().with_poll_interval_ms(20);
        CreateTaskResult::new(self.tasks.spawn(options, move |task| {
            Box::pin(async move {
                tokio::time::sleep(time).await;
                let answer = task.request_input("owner", model(question("form"))).await?;
                Ok(text(&format!("done for {}", answer["content"]["name"])))
            })
        }))
    }
}

/// Puts the named questions as the client's era has it, and returns the answers by name.
async fn ask(
    names: Vec<String>,
    answers: Option<InputResponses>,
    context: &Context,
) -> CallToolResponse {
    let questions = names.into_iter().map(|name| (question(&name), name));
    let answers = if context.protocol_version() != Some(ProtocolVersion::V_2026_07_28) {
        let mut answers = json!({});
        for (question, name) in questions {
            let answer = context.peer.send_request(model(question)).await;
            answers[name] = answer.map_or(json!("refused"), |answer| json!(answer));
        }
        answers
    } else if let Some(answers) = answers {
        json!(answers)
    } else {
        let questions = questions.map(|(question, name)| (name, model(question))).collect();
        return InputRequiredResult::new(Some(questions), Some("asked".into())).into();
    };
    CallToolResult::structured(answers).into()
}

fn question(name: &str) -> Value {
    let form = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    let hello = json!({"role": "user", "content": {"type": "text", "text": "hello"}});
    let (method, params) = match name {
        "form" => ("elicitation/create", json!({"message": "Who?", "requestedSchema": form})),
        "url" => (
            "elicitation/create",
            json!({"mode": "url", "message": "Sign in", "url": "http://127.0.0.1/", "elicitationId": "1"}),
        ),
        "model" => ("sampling/createMessage", json!({"messages": [hello], "maxTokens": 9})),
        "roots" => ("roots/list", json!({})),
        method => (method, json!({})),
    };
    json!({"method": method, "params": params})
}

fn text(text: &str) -> CallToolResult {
    CallToolResult::success(vec![ContentBlock::text(text)])
}
