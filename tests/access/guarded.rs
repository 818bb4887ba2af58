//! An MCP server that wants a token, and its authorization server, on one port.

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{Request, Response, request::Parts};
use http_body_util::BodyExt;
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use serde_json::{Value, json};
use url::form_urlencoded;

pub const SECRET: &str = "s3cret/with+marks";

#[derive(Clone, Default)]
pub struct Options {
    pub life: Option<Duration>,
    pub hides_life: bool,
    pub secret_in_form_only: bool,
    pub omits_metadata_url: bool,
    /// Members that replace those of both metadata documents.
    pub overrides: Value,
    /// The `WWW-Authenticate` headers, in place of the usual one.
    pub challenges: Vec<&'static [u8]>,
    /// The status of every request for the server's metadata, in place of 200.
    pub metadata_status: Option<u16>,
    /// The error for a client that is known, once it has had this many tokens.
    pub refusal: Option<(usize, &'static str)>,
    pub speaks_only_http2: bool,
}

#[derive(Default)]
pub struct Seen {
    pub tokens: Vec<Instant>,
    pub token_requests: u64,
    pub last_form: HashMap<String, String>,
    pub calls: u64,
    pub expired: u64,
}

pub struct Guarded {
    pub origin: String,
    pub seen: Mutex<Seen>,
    options: Options,
}

impl Guarded {
    /// Serves until the test binary ends.
    pub fn start(options: Options) -> Arc<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let guarded = Arc::new(Self { origin, seen: Mutex::default(), options });
        let server = Arc::clone(&guarded);
        let accept = async move {
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).unwrap();
                let server = Arc::clone(&server);
                let service =
                    hyper::service::service_fn(move |request: Request<hyper::body::Incoming>| {
                        let (server, (parts, body)) = (Arc::clone(&server), request.into_parts());
                        async move {
                            Ok::<_, Infallible>(
                                server.answer(&parts, &body.collect().await.unwrap().to_bytes()),
                            )
                        }
                    });
                tokio::spawn(async {
                    auto::Builder::new(TokioExecutor::new())
                        .serve_connection(TokioIo::new(stream), service)
                        .await
                });
            }
        };
        std::thread::spawn(move || runtime.block_on(accept));
        guarded
    }

    fn answer(&self, request: &Parts, body: &[u8]) -> Response<String> {
        let origin = &self.origin;
        let authorization =
            request.headers.get("authorization").map_or("", |value| value.to_str().unwrap());
        let metadata = |mut document: Value| {
            document
                .as_object_mut()
                .unwrap()
                .extend(self.options.overrides.as_object().cloned().unwrap_or_default());
            (200, document)
        };
        let is_for_metadata = request.uri.path().ends_with("resource") || request.uri == "/named";
        let (status, document) = match request.uri.path() {
            _ if self.options.speaks_only_http2 && request.version != http::Version::HTTP_2 => {
                (505, json!({}))
            }
            _ if is_for_metadata && let Some(status) = self.options.metadata_status => {
                (status, json!({}))
            }
            "/moved" => (307, json!({})),
            "/other" => metadata(json!({"scopes_supported": ["other"]})),
            "/mcp" => self.mcp(authorization, body),
            "/token" => self.token(authorization, body),
            "/named" | "/.well-known/oauth-protected-resource" => metadata(json!({
                "resource": format!("{origin}/mcp"),
                "authorization_servers": [format!("{origin}/tenant")],
                "scopes_supported": ["read", "write"],
            })),
            "/tenant/.well-known/openid-configuration" => metadata(
                json!({"issuer": format!("{origin}/tenant"), "token_endpoint": format!("{origin}/token")}),
            ),
            _ => (404, json!({})),
        };
        let mut response =
            Response::builder().status(status).header("content-type", "application/json");
        if status == 307 {
            response = response.header("location", "/named");
        } else if status == 401 && !self.options.challenges.is_empty() {
            for &challenge in &self.options.challenges {
                response = response.header("www-authenticate", challenge);
            }
        } else if status == 401 && !self.options.omits_metadata_url {
            response = response.header("www-authenticate", format!(r#"Bearer error_description="no scope=here", resource_metadata="{origin}/named", scope="read""#));
        }
        response.body(document.to_string()).unwrap()
    }

    fn token(&self, authorization: &str, body: &[u8]) -> (u16, Value) {
        let form: HashMap<_, _> = form_urlencoded::parse(body).into_owned().collect();
        let mut seen = self.seen.lock().unwrap();
        seen.token_requests += 1;
        let is_known = if self.options.secret_in_form_only {
            form.get("client_secret").is_some_and(|secret| secret == SECRET)
        } else {
            authorization
                == format!("Basic {}", BASE64_STANDARD.encode("loader:s3cret%2Fwith%2Bmarks"))
        };
        if !is_known {
            return (
                401,
                json!({"error": "invalid_client", "error_description": format!("{authorization} {form:?}")}),
            );
        }
        if let Some((_, error)) = self.options.refusal.filter(|(n, _)| seen.tokens.len() >= *n) {
            return (400, json!({"error": error}));
        }
        seen.last_form = form;
        seen.tokens.push(Instant::now());
        let life =
            self.options.life.filter(|_| !self.options.hides_life).map(|life| life.as_secs_f64());
        (
            200,
            json!({"access_token": format!("issued-token-{}", seen.tokens.len() - 1), "token_type": "Bearer", "expires_in": life}),
        )
    }

    fn mcp(&self, authorization: &str, body: &[u8]) -> (u16, Value) {
        let mut seen = self.seen.lock().unwrap();
        let Some(number) = authorization.strip_prefix("Bearer issued-token-") else {
            return (401, json!({}));
        };
        if self
            .options
            .life
            .is_some_and(|life| seen.tokens[number.parse::<usize>().unwrap()].elapsed() > life)
        {
            seen.expired += 1;
            return (401, json!({}));
        }
        let request: Value = serde_json::from_slice(body).unwrap();
        let result = match request["method"].as_str().unwrap() {
            "server/discover" => {
                json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
            }
            "tools/list" => {
                json!({"tools": [{"name": "echo", "inputSchema": {}}, {"name": "leak", "inputSchema": {}}]})
            }
            _ => {
                seen.calls += 1;
                json!({"content": [{"type": "text", "text": authorization}], "isError": request["params"]["name"] == "leak"})
            }
        };
        (200, json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
    }
}
