//! The calls of a scenario, checked but not yet bound to a server's tools.

use std::{ops::Range, sync::Arc};

use serde_json::{Map, Value, json};

use super::{
    Answers, Listen, Script, Secrets,
    data::DataFile,
    error::{At, Result, refuse},
    load::{MAX_OPEN, within},
    script::UnboundStep,
    source::Source,
    syntax::{Call, Order, Question, Scenario, Subscriptions},
    template::Scope,
};
use crate::protocol::{Tool, meta};

#[derive(Clone, Debug)]
pub struct Workload {
    /// Each with the keys that lead to it in the file, innermost first.
    steps: Vec<(UnboundStep, Vec<String>)>,
    /// Each flow's weight and steps.
    flows: Vec<(f64, Range<usize>)>,
    answers: Answers,
    listen: Option<Listen>,
    capabilities: Value,
    description: Map<String, Value>,
    source: Arc<Source>,
}

impl Workload {
    /// One tool, with these templated arguments or else with generated ones.
    pub fn tool(name: &str, arguments: Option<Value>) -> Result<Self> {
        let call = Call { tool: Some(name.into()), args: arguments, ..Call::default() };
        let scenario = Scenario { call: vec![call], ..Scenario::default() };
        Self::new(&scenario, &Source::default(), &Secrets::default())
    }

    /// The `clientCapabilities` to declare.
    pub fn capabilities(&self) -> Value {
        self.capabilities.clone()
    }

    /// The capabilities of a scenario that sets none.
    pub fn default_capabilities() -> Value {
        capabilities(&Scenario::default())
    }

    /// Compiles the calls for a server with these tools. Modern HTTP needs `mirror_headers`.
    pub fn bind(&self, tools: &[Tool], mirror_headers: bool, seed: u64) -> Result<Script> {
        let mut unchecked = Vec::new();
        let steps = self.steps.iter().map(|(step, keys)| {
            let bound = step.bind(tools, mirror_headers, seed, &mut unchecked);
            keys.iter().fold(bound, At::at).map_err(|error| self.source.locate(error))
        });
        let steps = steps.collect::<Result<_>>()?;
        let total: f64 = self.flows.iter().map(|(weight, _)| weight).sum();
        let flows = self.flows.iter().scan(0.0, |sum, (weight, steps)| {
            *sum += weight;
            Some(((*sum / total * u64::MAX as f64) as u64, steps.clone()))
        });
        let (answers, listen) = (self.answers.clone(), self.listen.clone());
        Ok(Script { steps, answers, listen, unchecked, flows: flows.collect(), seed })
    }

    pub fn step_names(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().map(|(step, _)| step.name.as_str())
    }

    pub(super) fn describe(&self) -> Map<String, Value> {
        self.description.clone()
    }

    pub(super) fn new(scenario: &Scenario, source: &Source, secrets: &Secrets) -> Result<Self> {
        let mut scope = scope(scenario, source, secrets)?;
        let mut workload = Self {
            steps: Vec::new(),
            flows: Vec::new(),
            answers: Answers::default(),
            listen: scenario.listen.as_ref().map(listen).transpose().at("listen")?,
            capabilities: capabilities(scenario),
            description: Map::new(),
            source: Arc::new(source.clone()),
        };
        let mut places = Vec::new();
        for (i, call) in scenario.call.iter().enumerate() {
            let calls = [(call, vec![i.to_string(), "call".into()])];
            workload.add_flow(
                weight(call.weight).at(i).at("call")?,
                calls,
                &mut scope,
                &mut places,
            )?;
        }
        for (i, flow) in scenario.flow.iter().enumerate() {
            let weight = match flow.step.iter().position(|call| call.weight.is_some()) {
                _ if flow.step.is_empty() => Err(super::Error::new("this flow has no steps")),
                Some(j) => Err(super::Error::new("a weight belongs to the flow").at(j).at("step")),
                None => weight(flow.weight),
            };
            let keys = |j: usize| vec![j.to_string(), "step".into(), i.to_string(), "flow".into()];
            let calls = flow.step.iter().enumerate().map(|(j, call)| (call, keys(j)));
            workload.add_flow(weight.at(i).at("flow")?, calls, &mut scope, &mut places)?;
        }
        if workload.flows.is_empty() {
            refuse!(
                "there is nothing to call: name a tool with --tool, or give a scenario a [[call]]"
            );
        }
        scope.captures = places.into_iter().zip(0..).collect();
        workload.answers =
            Answers::new(&scenario.answer, &workload.capabilities, &mut scope).at("answer")?;
        workload.description = workload.description(scenario, &scope);
        Ok(workload)
    }

    fn add_flow<'a>(
        &mut self,
        weight: f64,
        calls: impl IntoIterator<Item = (&'a Call, Vec<String>)>,
        scope: &mut Scope,
        places: &mut Vec<String>,
    ) -> Result<()> {
        if weight == 0.0 {
            return Ok(());
        }
        let first = self.steps.len();
        scope.captures.clear();
        for (call, keys) in calls {
            let step = self.step(call, self.steps.len() == first, scope, places);
            self.steps.push((keys.iter().fold(step, At::at)?, keys));
        }
        self.flows.push((weight, first..self.steps.len()));
        Ok(())
    }

    fn step(
        &self,
        call: &Call,
        is_first: bool,
        scope: &mut Scope,
        places: &mut Vec<String>,
    ) -> Result<UnboundStep> {
        if is_first && call.think.is_some() {
            refuse!(at "think", "think is the pause between two steps, so the first has none");
        }
        let mut step = UnboundStep::new(call, scope, places)?;
        let (usual, mut count) = (step.name.clone(), 1);
        while self.step_names().any(|name| name == step.name) {
            if call.name.is_some() {
                refuse!(at "name", "another call is already named {usual:?}");
            }
            count += 1;
            step.name = format!("{usual}-{count}");
        }
        Ok(step)
    }

    fn description(&self, scenario: &Scenario, scope: &Scope) -> Map<String, Value> {
        let data = scope.data.iter().map(|(name, file)| {
            (name.clone(), json!({"digest": file.digest(), "order": scenario.data[name].order}))
        });
        let parts = json!({
            "calls": scenario.call,
            "flows": scenario.flow,
            "vars": scenario.vars,
            "data": data.collect::<Map<_, _>>(),
            "answers": scenario.answer,
            "listen": self.listen,
        });
        let Value::Object(mut described) = without_defaults(parts) else { return Map::new() };
        described.insert("capabilities".into(), self.capabilities());
        described
    }
}

fn weight(written: Option<f64>) -> Result<f64> {
    within("weight", written.unwrap_or(1.0), 0.0, 1e9)
}

fn scope(scenario: &Scenario, source: &Source, secrets: &Secrets) -> Result<Scope> {
    let mut scope = Scope::default();
    scope.secrets = secrets.clone();
    for (name, data) in &scenario.data {
        scope.check_new_name(name).at("data")?;
        let random = (data.order == Order::Random).then(|| scope.salt());
        let file = DataFile::read(source.resolve(&data.file), data.delimiter, random);
        scope.data.insert(name.clone(), file.at(name).at("data")?);
    }
    for (name, value) in &scenario.vars {
        scope.check_new_name(name).at("vars")?;
        let node = scope.value(value).at(name).at("vars")?;
        scope.vars.insert(name.clone(), node);
    }
    Ok(scope)
}

fn capabilities(scenario: &Scenario) -> Value {
    let (client, mut all) = (&scenario.client, json!({}));
    if client.elicitation != Some(false) {
        all["elicitation"]["form"] = json!({});
    }
    if scenario.answer.iter().any(|answer| answer.to == Question::Url) {
        all["elicitation"]["url"] = json!({});
    }
    for (name, switch) in [("sampling", client.sampling), ("roots", client.roots)] {
        if switch != Some(false) {
            all[name] = json!({});
        }
    }
    if client.tasks {
        all["extensions"][meta::TASKS_EXTENSION] = json!({});
    }
    if client.apps {
        all["extensions"][meta::APPS_EXTENSION] =
            json!({"mimeTypes": ["text/html;profile=mcp-app"]});
    }
    client.extensions.iter().for_each(|(name, settings)| all["extensions"][name] = json!(settings));
    client.capabilities.iter().for_each(|(name, settings)| all[name] = json!(settings));
    all
}

fn listen(written: &Subscriptions) -> Result<Listen> {
    let Subscriptions { tools, prompts, resources, uris, .. } = written;
    let notifications = without_defaults(json!({
        "toolsListChanged": *tools || !(*prompts || *resources || !uris.is_empty()),
        "promptsListChanged": prompts,
        "resourcesListChanged": resources,
        "resourceSubscriptions": uris,
    }));
    Ok(Listen {
        streams: within("streams", written.streams.unwrap_or(1), 1, MAX_OPEN)?,
        notifications,
    })
}

/// Leaves out the settings that are empty or off, so that later versions can add more of them.
fn without_defaults(settings: Value) -> Value {
    const AS_WRITTEN: [&str; 7] =
        ["args", "json", "content", "vars", "paginate", "output_schema", "error"];
    let setting = |(key, value): (String, Value)| {
        let as_written = AS_WRITTEN.contains(&key.as_str());
        let value = if as_written { value } else { without_defaults(value) };
        let is_empty = value == json!({}) && key != "args" || value == json!([]);
        let is_off = value == false && !as_written;
        (!value.is_null() && !is_empty && !is_off).then_some((key, value))
    };
    match settings {
        Value::Object(members) => members.into_iter().filter_map(setting).collect(),
        Value::Array(items) => items.into_iter().map(without_defaults).collect(),
        value => value,
    }
}
