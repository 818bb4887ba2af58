//! What a target speaks and offers, learned once before any load.

use std::{collections::HashSet, rc::Rc, sync::Arc};

use serde_json::{Value, json};

use super::{
    Client, Context, Error, Negotiated, TransportConfig,
    negotiate::{Agreed, Negotiation},
    session::Session,
};
use crate::{
    protocol::{
        Tool,
        call::MAX_PAGES,
        meta,
        negotiate::{Heard, strings},
        tree::{MAX_VALUES, count_values},
    },
    result::TargetInfo,
    targets::Address,
    transport::Endpoint,
};

/// The most that a whole listing of tools may hold, as JSON.
const MAX_LISTING_BYTES: usize = 32 << 20;

#[derive(Clone, Debug)]
pub struct Survey {
    pub info: TargetInfo,
    /// One for each URL, or one for all the processes of a command.
    pub negotiated: Vec<Negotiated>,
    /// The revisions that the server listed, or the one that it accepted.
    pub versions: Vec<String>,
    pub capabilities: Value,
    pub tools: Vec<Tool>,
}

impl Survey {
    /// Whether requests mirror their bodies into headers.
    pub fn mirrors_headers(&self) -> bool {
        self.info.protocol.is_modern() && self.negotiated[0].transport.endpoint().is_some()
    }
}

impl Client {
    /// Negotiates with every replica, and lists the tools of the first. The client is that of thread 0 of `threads`.
    pub async fn survey(
        context: &Rc<Context>,
        capabilities: &Value,
        threads: usize,
    ) -> Result<(Survey, Self), Error> {
        let mut agreements = Vec::<Agreed>::new();
        let outcome = agree_with_all(context, capabilities, &mut agreements).await;
        let survey = match outcome {
            Ok(()) => describe(context, &agreements).await,
            Err(error) => Err(error),
        };
        // A process is kept for the load, which spares it a second start.
        let is_process = |agreed: &mut Agreed| {
            survey.is_ok() && matches!(agreed.negotiated.transport, TransportConfig::Stdio(_))
        };
        let process = agreements.pop_if(is_process);
        agreements.into_iter().for_each(|agreed| agreed.session.end());
        context.finish_errands().await;
        let survey = survey?;
        let client = Self::new(context, &survey.negotiated, 0, threads);
        client.replicas[0].shared.replace(process.map(|agreed| agreed.session));
        Ok((survey, client))
    }
}

async fn agree_with_all(
    context: &Rc<Context>,
    capabilities: &Value,
    agreements: &mut Vec<Agreed>,
) -> Result<(), Error> {
    let target = &context.target;
    let transports = match &target.address {
        Address::Stdio(program) => vec![TransportConfig::Stdio(program.clone())],
        Address::Http(urls) => {
            let bearer = match &target.oauth {
                Some(oauth) => {
                    Some(Box::pin(super::oauth::authorize(context, oauth, &urls[0])).await?)
                }
                None => None,
            };
            let endpoints = urls.iter().map(|url| {
                Endpoint::new(url, target).map(|endpoint| {
                    TransportConfig::Http(Arc::new(endpoint.with_bearer(bearer.clone())))
                })
            });
            endpoints.collect::<Result<_, _>>().map_err(|error| context.error(error))?
        }
    };
    let are_several = transports.len() > 1;
    for transport in transports {
        let address = address(&transport);
        let negotiation = Negotiation {
            context,
            transport,
            capabilities: capabilities.clone(),
            time_limit: context.time_limit(),
        };
        let agreed = negotiation.run(target.protocol).await;
        agreements.push(agreed.map_err(|error| {
            if are_several { context.error(format!("{address}: {error}")) } else { error }
        })?);
    }
    let spoken = |Agreed { negotiated, .. }: &Agreed| {
        format!("{} over {}", negotiated.dialect.revision(), negotiated.transport.kind())
    };
    match agreements.iter().find(|other| spoken(other) != spoken(&agreements[0])) {
        None => Ok(()),
        Some(other) => {
            let [first, other] = [&agreements[0], other].map(|agreed| {
                format!("{} speaks {}", address(&agreed.negotiated.transport), spoken(agreed))
            });
            Err(context.error(format!("the replicas disagree: {first}, but {other}")))
        }
    }
}

async fn describe(context: &Context, agreements: &[Agreed]) -> Result<Survey, Error> {
    let Agreed { negotiated, session, hello } = &agreements[0];
    let revision = negotiated.dialect.revision();
    let identity = if revision.is_modern() {
        &hello["_meta"][meta::SERVER_INFO]
    } else {
        &hello["serverInfo"]
    };
    let server = identity["name"]
        .as_str()
        .map(|name| format!("{name} {}", identity["version"].as_str().unwrap_or_default()));
    let listing = tokio::time::timeout(context.time_limit(), list_tools(session)).await;
    let tools =
        match listing.unwrap_or_else(|_| Err("tools/list did not finish in time".to_owned())) {
            Ok(tools) => tools,
            Err(_) if hello.is_object() && hello["capabilities"]["tools"].is_null() => Vec::new(),
            Err(why) => return Err(context.error(why)),
        };
    let listed = strings(&hello["supportedVersions"]);
    Ok(Survey {
        info: TargetInfo {
            era: revision.era(),
            protocol: revision,
            transport: negotiated.transport.kind(),
            addresses: agreements
                .iter()
                .map(|agreed| match &agreed.negotiated.transport {
                    TransportConfig::Stdio(program) => program.line(&context.target.secrets),
                    transport => context.target.secrets.redact(&address(transport)).into_owned(),
                })
                .collect(),
            server: server.map(|server| context.quote(&server.trim_end())),
        },
        negotiated: agreements.iter().map(|agreed| agreed.negotiated.clone()).collect(),
        versions: if listed.is_empty() { vec![revision.to_string()] } else { listed },
        capabilities: hello["capabilities"].clone(),
        tools,
    })
}

pub(super) fn address(transport: &TransportConfig) -> String {
    match transport {
        TransportConfig::Stdio(program) => program.to_string(),
        TransportConfig::Http(endpoint) | TransportConfig::Sse(endpoint) => {
            endpoint.url().to_string()
        }
    }
}

async fn list_tools(session: &Session) -> Result<Vec<Tool>, String> {
    let (mut tools, mut params, mut cursors) = (Vec::new(), json!({}), HashSet::new());
    let (mut bytes, mut values) = (0, 0);
    for _ in 0..MAX_PAGES {
        let mut page = match session
            .ask("tools/list", &params)
            .await
            .map_err(|error| error.to_string())?
            .heard
        {
            Heard::Result(page) => page,
            heard => return Err(format!("tools/list got {heard}")),
        };
        let json = page.to_string();
        (bytes, values) = (bytes + json.len(), values + count_values(&json));
        if bytes > MAX_LISTING_BYTES || values > MAX_VALUES {
            let size = MAX_LISTING_BYTES >> 20;
            return Err(format!(
                "tools/list passes the limit of {size} MiB or {MAX_VALUES} JSON values"
            ));
        }
        let Value::Array(listed) = page["tools"].take() else {
            return Err("the result of tools/list has no tools".to_owned());
        };
        for tool in listed {
            let name = tool["name"].as_str().map(str::to_owned);
            match serde_json::from_value(tool) {
                Ok(tool) => tools.push(tool),
                Err(error) => {
                    let error = session.context.quote(&error);
                    let message = format!("A listed tool cannot be read: {error}");
                    session.context.note("invalid_tool", message);
                    // Its name is kept, so that it is not called in place of a read-only namesake.
                    tools.extend(name.map(|name| Tool { name, ..Tool::default() }));
                }
            }
        }
        match page["nextCursor"].take() {
            Value::String(cursor) if !cursors.insert(cursor.clone()) => {
                return Err("tools/list never ends: it repeats a cursor".to_owned());
            }
            Value::String(cursor) => params = json!({"cursor": cursor}),
            _ => return Ok(tools),
        }
    }
    Err(format!("tools/list passes the limit of {MAX_PAGES} pages"))
}
