//! `featured JOURNAL [PORT]`: serves on a loopback port, or else on stdio.
//!
//! What a client cannot see, such as a cancellation taking effect, is appended to the journal.

mod tools;

use std::{error::Error, fs::File, io::Write, sync::Arc};

use axum::serve::ListenerExt;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::*,
    service::{RequestContext, SubscriptionContext},
    task_manager::TaskManager,
    transport::streamable_http_server::{
        StreamableHttpService, session::local::LocalSessionManager,
    },
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const PAGE: usize = 2;

type Context = RequestContext<RoleServer>;
type Paging = Option<PaginatedRequestParams>;
type Reply<T> = Result<T, ErrorData>;

#[derive(Clone)]
struct Featured {
    journal: Arc<File>,
    tasks: TaskManager,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let journal = args.next().ok_or("usage: featured JOURNAL [PORT]")?;
    let journal = Arc::new(File::options().create(true).append(true).open(journal)?);
    let server = Featured { journal, tasks: TaskManager::new() };
    let Some(port) = args.next() else {
        server.serve(rmcp::transport::stdio()).await?.waiting().await?;
        return Ok(());
    };
    let sessions = Arc::new(LocalSessionManager::default());
    let mcp = StreamableHttpService::new(move || Ok(server.clone()), sessions, Default::default());
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port.parse::<u16>()?)).await?;
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, axum::Router::new().route_service("/mcp", mcp)).await?)
}

impl Featured {
    fn note(&self, event: &str) {
        (&*self.journal).write_all(format!("{event}\n").as_bytes()).expect("a writable journal");
    }
}

impl ServerHandler for Featured {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(model(json!({
            "tools": {"listChanged": true},
            "resources": {"subscribe": true},
            "prompts": {},
            "completions": {},
            "extensions": {"io.modelcontextprotocol/tasks": {}},
        })))
    }

    async fn list_tools(&self, paging: Paging, _: Context) -> Reply<ListToolsResult> {
        page("tools", tools::all(), paging)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Reply<CallToolResponse> {
        self.call(request, context).await
    }

    async fn list_resources(&self, paging: Paging, _: Context) -> Reply<ListResourcesResult> {
        let note = |n| json!({"uri": format!("note://{n}"), "name": format!("note {n}")});
        page("resources", (1..=5).map(note).collect(), paging)
    }

    async fn list_resource_templates(
        &self,
        paging: Paging,
        _: Context,
    ) -> Reply<ListResourceTemplatesResult> {
        page("resourceTemplates", vec![json!({"uriTemplate": "note://{id}", "name": "a"})], paging)
    }

    async fn read_resource(
        &self,
        ReadResourceRequestParams { uri, .. }: ReadResourceRequestParams,
        _: Context,
    ) -> Reply<ReadResourceResponse> {
        let id = uri.strip_prefix("note://");
        let id = id.ok_or_else(|| ErrorData::resource_not_found("no such note", None))?;
        let contents = model(json!([{"uri": uri, "text": format!("this is note {id}")}]));
        Ok(ReadResourceResult::new(contents).into())
    }

    async fn list_prompts(&self, paging: Paging, _: Context) -> Reply<ListPromptsResult> {
        page("prompts", vec![json!({"name": "greet", "arguments": [{"name": "who"}]})], paging)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: Context,
    ) -> Reply<GetPromptResponse> {
        let text = format!("hello {}", json!(request.arguments)["who"].as_str().unwrap_or("you"));
        let messages = json!([{"role": "user", "content": {"type": "text", "text": text}}]);
        Ok(GetPromptResult::new(model(messages)).into())
    }

    async fn complete(&self, request: CompleteRequestParams, _: Context) -> Reply<CompleteResult> {
        let value = format!("{}={}!", request.argument.name, request.argument.value);
        Ok(CompleteResult::new(model(json!({"values": [value]}))))
    }

    async fn get_task(&self, request: GetTaskParams, _: Context) -> Reply<GetTaskResult> {
        self.tasks.get_task(&request.task_id).map(GetTaskResult::new)
    }

    async fn update_task(&self, request: UpdateTaskParams, _: Context) -> Reply<()> {
        self.tasks.update_task(&request.task_id, request.input_responses)
    }

    async fn cancel_task(&self, request: CancelTaskParams, _: Context) -> Reply<()> {
        self.tasks.cancel_task(&request.task_id).inspect(|()| self.note("task cancelled"))
    }

    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(asked.clone())
    }

    /// Sends one notification of each kind, where the filter lets it through.
    async fn listen(&self, context: SubscriptionContext) -> Reply<()> {
        let _ = context.sink().notify_tool_list_changed().await;
        let _ = context.sink().notify_resource_updated("note://1").await;
        context.cancelled().await;
        self.note("subscription ended");
        Ok(())
    }
}

/// One of the SDK's types, from the shape that it has on the wire.
fn model<T: DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).expect("a shape that the SDK knows")
}

fn page<T: DeserializeOwned>(key: &str, items: Vec<Value>, paging: Paging) -> Reply<T> {
    let from = paging.and_then(|paging| paging.cursor).map_or(Ok(0), |cursor| cursor.parse());
    let from: usize = from.map_err(|_| ErrorData::invalid_params("unknown cursor", None))?;
    let next = (from + PAGE < items.len()).then(|| (from + PAGE).to_string());
    let items: Vec<_> = items.into_iter().skip(from).take(PAGE).collect();
    Ok(model(json!({key: items, "nextCursor": next, "resultType": "complete"})))
}
