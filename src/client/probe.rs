//! Everything that a target says about itself, in both eras.

use std::{collections::HashSet, rc::Rc, sync::Arc, time::Instant};

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Client, Context, Error, Survey, negotiate::Negotiation};
use crate::{
    protocol::{Era, Revision, mirror},
    result::{Probe, Warning},
    targets::Target,
    workload::Workload,
};

/// What [`probe`] found.
#[derive(Clone, Debug)]
pub struct Probed {
    pub probe: Probe,
    /// How to speak to the target, in the era that it prefers.
    pub survey: Survey,
    pub warnings: Vec<Warning>,
}

/// Negotiates with `target`, lists its tools, and tries each legacy revision unless one is pinned. This blocks.
pub fn probe(target: &Target, stop: &CancellationToken) -> Result<Probed, Error> {
    let runtime = crate::transport::runtime().map_err(|error| Error::Target(error.to_string()))?;
    runtime.block_on(async {
        let context = Context::new(Arc::new(target.clone()), 0, 1)
            .map_err(|error| Error::Target(error.to_string()))?;
        let probed =
            stop.run_until_cancelled(examine(&context)).await.unwrap_or(Err(Error::Interrupted));
        context.finish_errands().await;
        probed
    })
}

async fn examine(context: &Rc<Context>) -> Result<Probed, Error> {
    let capabilities = Workload::default_capabilities();
    let began = Instant::now();
    let (survey, client) = Client::survey(context, &capabilities, 1).await?;
    let took = began.elapsed();
    let mut warnings = client.warnings();
    client.close().await;
    drop(client);

    let mut probe = Probe {
        target: survey.info.clone(),
        versions: survey.versions.clone(),
        capabilities: survey.capabilities.clone(),
        extensions: survey.capabilities["extensions"]
            .as_object()
            .into_iter()
            .flat_map(|named| named.keys().cloned())
            .collect(),
        tools: survey.tools.clone(),
    };
    if context.target.protocol.is_none() {
        let accepted = legacy_revisions(context, &survey, &capabilities, took).await;
        if probe.target.era == Era::Modern && !accepted.is_empty() {
            probe.target.era = Era::Dual;
        }
        probe.versions.extend(accepted.iter().map(Revision::to_string));
    }
    probe.versions.sort_by(|a, b| b.cmp(a));
    probe.versions.dedup();
    if survey.mirrors_headers() {
        let mut invalid = HashSet::new();
        for tool in &survey.tools {
            let Err(error) = mirror::annotations(&tool.input_schema) else { continue };
            let (name, error) = (context.quote(&tool.name), context.quote(&error));
            warnings.push(Warning::new(
                "invalid_tool",
                format!("The tool {name} is left out: {error}."),
            ));
            invalid.insert(&tool.name);
        }
        // A call of a namesake could reach the tool that is left out.
        probe.tools.retain(|tool| !invalid.contains(&tool.name));
    }
    Ok(Probed { probe, survey, warnings })
}

/// The legacy revisions that the server accepts, each asked of a fresh session or process.
async fn legacy_revisions(
    context: &Rc<Context>,
    survey: &Survey,
    capabilities: &Value,
    survey_took: std::time::Duration,
) -> Vec<Revision> {
    // A modern server may ignore `initialize`, and the survey has shown how quick it is to answer.
    let time_limit = context.time_limit().min(survey_took * 3 + std::time::Duration::from_secs(3));
    let mut accepted = Vec::new();
    if !survey.info.protocol.is_modern() {
        accepted.push(survey.info.protocol);
    }
    for revision in
        Revision::ALL.into_iter().rev().filter(|revision| *revision < survey.info.protocol)
    {
        if accepted.contains(&revision) {
            continue;
        }
        let negotiation = Negotiation {
            context,
            transport: survey.negotiated[0].transport.clone(),
            capabilities: capabilities.clone(),
            time_limit,
        };
        let Ok(agreed) = negotiation.legacy(revision, None).await else { break };
        accepted.push(agreed.negotiated.dialect.revision());
        agreed.session.end();
    }
    accepted
}
