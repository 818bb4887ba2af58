//! The calls of a scenario, checked but not yet bound to a server's tools.

use std::{path::PathBuf, sync::Arc};

use serde_json::{Map, Value, json};

use super::{
    Answers, Listen, Script,
    capabilities::capabilities,
    data::DataFile,
    listing::Listing,
    mix::Mix,
    script::SecretCaptures,
    syntax::{Call, Data, DecimalMark, Order, Subscriptions, Tables},
    template::Scope,
};
use crate::{
    input::{
        Secrets, Source,
        error::{At, Result},
        limits::{MAX_OPEN, within},
    },
    protocol::Tool,
};

/// The calls, flows and answers of a scenario.
#[derive(Clone, Debug)]
pub struct Workload {
    mix: Mix,
    answers: Answers,
    listen: Option<Listen>,
    description: Value,
    secret_captures: Option<SecretCaptures>,
    source: Arc<Source>,
    files: Vec<PathBuf>,
}

impl Workload {
    /// One tool, with these templated arguments or else with generated ones.
    pub fn tool(name: &str, arguments: Option<Value>) -> Result<Self> {
        Self::tool_with_secrets(name, arguments, &Secrets::default())
    }

    /// Like [`Self::tool`], and adds the secrets among the arguments to `secrets`.
    pub(crate) fn tool_with_secrets(
        name: &str,
        arguments: Option<Value>,
        secrets: &Secrets,
    ) -> Result<Self> {
        let call = Call { tool: Some(name.into()), args: arguments, ..Call::default() };
        let tables = Tables { call: vec![call], ..Tables::default() };
        Self::new(&tables, &Source::default(), secrets)
    }

    /// The `clientCapabilities` to declare.
    #[doc(hidden)]
    pub fn capabilities(&self) -> Value {
        self.answers.capabilities()
    }

    /// The capabilities of a scenario that sets none.
    #[doc(hidden)]
    pub fn default_capabilities() -> Value {
        capabilities(&Tables::default())
    }

    /// Compiles the calls for a server with these tools. Modern HTTP needs `mirror_headers`.
    #[doc(hidden)]
    pub fn bind(&self, tools: &[Tool], mirror_headers: bool, seed: u64) -> Result<Script> {
        let (tools, mut unchecked) = (Listing::new(tools), Vec::new());
        let steps = self.mix.steps.iter().map(|(step, keys)| {
            let bound = step.bind(&tools, mirror_headers, seed, &mut unchecked);
            let bound = bound.map(|step| step.with_secret_captures(self.secret_captures.clone()));
            keys.iter().fold(bound, At::at).map_err(|error| self.source.locate(error))
        });
        let steps = steps.collect::<Result<_>>()?;
        let total: f64 = self.mix.flows.iter().map(|(weight, _)| weight).sum();
        let flows = self.mix.flows.iter().scan(0.0, |sum, (weight, steps)| {
            *sum += weight;
            Some(((*sum / total * u64::MAX as f64) as u64, steps.clone()))
        });
        let (answers, listen) = (self.answers.clone(), self.listen.clone());
        Ok(Script { steps, answers, listen, unchecked, flows: flows.collect(), seed })
    }

    /// The share of all flows that the least frequent one has.
    pub(crate) fn rarest_share(&self) -> f64 {
        let weights = || self.mix.flows.iter().map(|(weight, _)| *weight);
        weights().fold(f64::INFINITY, f64::min) / weights().sum::<f64>()
    }

    /// The names under which a result counts the calls.
    pub fn step_names(&self) -> impl Iterator<Item = &str> {
        self.mix.steps.iter().map(|(step, _)| step.name.as_str())
    }

    /// The scenario and its data files.
    pub(crate) fn files(&self) -> &[PathBuf] {
        &self.files
    }

    pub(crate) fn describe(&self) -> Map<String, Value> {
        self.description.as_object().cloned().unwrap_or_default()
    }

    pub(crate) fn new(tables: &Tables, source: &Source, secrets: &Secrets) -> Result<Self> {
        let mut scope = scope(tables, source, secrets)?;
        let mix = Mix::new(tables, &mut scope)?;
        let answers =
            Answers::new(&tables.answer, &capabilities(tables), &mut scope).at("answer")?;
        let listen = tables.listen.as_ref().map(listen).transpose().at("listen")?;
        let data = scope.data.iter().map(|(name, file)| {
            let Data { order, decimal, .. } = tables.data[name];
            // A point is what a file without the setting has, so only a comma sets workloads apart.
            let decimal = decimal.filter(|mark| *mark == DecimalMark::Comma);
            (name.clone(), json!({"digest": file.digest(), "order": order, "decimal": decimal}))
        });
        let mut description = without_defaults(json!({
            "calls": tables.call,
            "flows": tables.flow,
            "vars": tables.vars,
            "data": data.collect::<Map<_, _>>(),
            "answers": tables.answer,
            "listen": listen,
        }));
        description["capabilities"] = answers.capabilities();
        let description = secrets.redact_workload(description);
        scope.register_columns();
        let secret_captures = SecretCaptures::new(scope.secret_captures, secrets);
        let data_files = tables.data.values().map(|data| source.resolve(&data.file));
        let files = data_files.chain(Some(source.path.clone()).filter(|path| path != "")).collect();
        let source = Arc::new(source.clone());
        Ok(Self { mix, answers, listen, description, secret_captures, source, files })
    }
}

fn scope(tables: &Tables, source: &Source, secrets: &Secrets) -> Result<Scope> {
    let mut scope = Scope::default();
    scope.secrets = secrets.clone();
    for (name, data) in &tables.data {
        scope.check_new_name(name).at("data")?;
        let random = (data.order == Order::Random).then(|| scope.salt());
        let file = DataFile::read(source.resolve(&data.file), data, random);
        scope.data.insert(name.clone(), file.at(name).at("data")?);
    }
    for (name, value) in &tables.vars {
        scope.check_new_name(name).at("vars")?;
        let node = scope.value(value).at(name).at("vars")?;
        scope.vars.insert(name.clone(), node);
    }
    Ok(scope)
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
