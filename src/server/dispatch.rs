//! From a request that passed the gate to the code for its method.

use std::{io, rc::Rc, time::Instant};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    Config, Request, Server,
    abilities::Abilities,
    counters::Counters,
    gate,
    message::{Responder, RpcError},
    page,
    peer::{Handshake, Peer},
    prompts,
    reply::Reply,
    resources, subscriptions,
    tools::{Tasks, catalog},
    workers::Workers,
};
use crate::{
    protocol::{Revision, classify::Raw, code, meta},
    system::timer::Timer,
};

const LIST_TTL_MS: u32 = 60_000;

impl Request<'_> {
    pub fn responder(&self) -> Responder<'_> {
        Responder { id: self.fields.id.text(), revision: self.revision }
    }

    /// From the request itself, or else from the handshake.
    pub fn abilities(&self) -> Abilities {
        let own = self.fields.capabilities.map(|declared| Abilities::read(declared, self.revision));
        own.or_else(|| Some(self.peer?.handshake.get()?.client)).unwrap_or_default()
    }

    fn params<T: DeserializeOwned>(&self) -> Result<T, RpcError> {
        serde_json::from_str(self.fields.params.map_or("{}", Raw::text))
            .map_err(|error| RpcError::invalid_params(format!("invalid params: {error}")))
    }
}

impl Server {
    /// Needs a runtime, for the timer.
    pub fn new(config: Config, counters: Counters) -> io::Result<Rc<Self>> {
        let workers = Workers::new(config.service_time, config.workers);
        Ok(Rc::new(Self {
            policy: gate::policy(&config),
            timer: Timer::new()?,
            state_key: config.state_key,
            workers: (!config.service_time.is_zero()).then(|| workers.into()),
            tasks: Tasks::new(counters.clone()).into(),
            counters,
        }))
    }

    pub fn dispatch(self: &Rc<Self>, request: &Request<'_>) -> Reply {
        self.counters.get().requests += 1;
        let responder = request.responder();
        let reply = match &*request.fields.method {
            "tools/call" => Ok(self.call_tool(request)),
            "subscriptions/listen" => request.params().map(|params| {
                self.counters.get().subscriptions += 1;
                Reply::Later(subscriptions::listen(responder.id, params))
            }),
            _ => self.result(request).map(|result| Reply::Now(responder.complete(&result))),
        };
        let reply = reply.and_then(|reply| match (reply, request.peer) {
            (Reply::Later(work), Some(peer)) => (peer.track(responder.id, work).map(Reply::Later))
                .ok_or_else(|| RpcError::new(code::INTERNAL_ERROR, "too many requests in flight")),
            (reply, _) => Ok(reply),
        });
        reply.unwrap_or_else(|error| Reply::Now(responder.error(&error)))
    }

    /// The methods that answer at once.
    fn result(&self, request: &Request<'_>) -> Result<Value, RpcError> {
        let revision = request.revision;
        let modern = revision.is_modern();
        let uri = request.fields.name.as_deref().unwrap_or_default();
        let cacheable = |mut result: Value, ttl_ms: u32| {
            if modern {
                result["ttlMs"] = ttl_ms.into();
                // Lists vary with the client's extensions, so no shared cache may keep them.
                result["cacheScope"] = "private".into();
            }
            result
        };
        Ok(match (&*request.fields.method, request.peer) {
            ("server/discover", _) => cacheable(self.discover(), LIST_TTL_MS),
            ("tools/list", _) => {
                let client = request.abilities();
                let describe = |name: &&str| catalog::definition(name, revision, client);
                cacheable(
                    request.params::<page::Params>()?.page("tools", &catalog::NAMES, describe)?,
                    LIST_TTL_MS,
                )
            }
            ("resources/list", _) => {
                cacheable(resources::list(request.params()?, request.abilities())?, LIST_TTL_MS)
            }
            ("resources/templates/list", _) => {
                cacheable(resources::templates(request.params()?)?, LIST_TTL_MS)
            }
            ("resources/read", _) => cacheable(resources::read(uri, revision)?, 0),
            ("prompts/list", _) => cacheable(prompts::list(request.params()?)?, LIST_TTL_MS),
            ("prompts/get", _) => prompts::get(request.params()?)?,
            ("completion/complete", _) => prompts::complete(request.params()?)?,
            // Those of 2025-11-25 are another design, which this server does not declare.
            ("tasks/get", _) if modern => {
                self.tasks.borrow_mut().get(request.params()?, Instant::now())?
            }
            ("tasks/update", _) => {
                self.tasks.borrow_mut().update(request.params()?, Instant::now())?
            }
            ("tasks/cancel", _) if modern => {
                self.tasks.borrow_mut().cancel(request.params()?, Instant::now())?
            }
            ("ping", _) => json!({}),
            ("initialize", Some(peer)) => self.initialize(request, peer),
            ("resources/subscribe", Some(peer)) => subscriptions::subscribe(peer, uri, revision)?,
            ("resources/unsubscribe", Some(peer)) => subscriptions::unsubscribe(peer, uri),
            _ => return Err(RpcError::new(code::METHOD_NOT_FOUND, "method not found")),
        })
    }

    fn discover(&self) -> Value {
        json!({"supportedVersions": self.policy.revisions, "capabilities": capabilities(Revision::LATEST)})
    }

    fn initialize(&self, request: &Request<'_>, peer: &Peer) -> Value {
        let revision = request.revision;
        peer.handshake.set(Some(Handshake { revision, client: request.abilities() }));
        self.counters.get().sessions += 1;
        json!({
            "protocolVersion": revision,
            "capabilities": capabilities(revision),
            "serverInfo": {"name": "mcpvolley", "version": env!("CARGO_PKG_VERSION")},
        })
    }
}

fn capabilities(revision: Revision) -> Value {
    let mut capabilities = json!({"tools": {}, "resources": {"subscribe": true}, "prompts": {}});
    if revision >= Revision::V2025_03_26 {
        capabilities["completions"] = json!({});
    }
    if revision.is_modern() {
        capabilities["extensions"] = json!({meta::TASKS_EXTENSION: {}, meta::APPS_EXTENSION: {}});
    }
    capabilities
}
