//! A scenario and the flags over it, checked into everything that a run needs.

use std::{collections::HashSet, path::Path, time::Duration};

use serde_json::{Map, Value, json};

use super::{Fault, Load, LoadSettings, parse::parse, syntax::Scenario};
use crate::{
    input::{
        Secrets, Source,
        environment::expand,
        error::{At, Result, refuse, suggest},
        limits::within,
        values::Time,
    },
    stats::Threshold,
    targets::{Address, Target, TargetSettings},
    workload::{
        Workload,
        syntax::{Call, Tables},
    },
};

/// A load test that has been checked, and is ready for [`run`](crate::run).
#[derive(Clone, Debug)]
pub struct Plan {
    /// The title of its reports.
    pub name: String,
    /// The server, and how to reach it.
    pub target: Target,
    /// What to call.
    pub workload: Workload,
    #[doc(hidden)]
    pub load: Load,
    /// With `error_rate<1%`, unless the user set another.
    pub thresholds: Vec<Threshold>,
    /// How many times it is measured.
    pub repeat: u32,
    /// In order of time.
    #[doc(hidden)]
    pub faults: Vec<Fault>,
}

/// What a command line says. All of it overrides the scenario.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    /// The TARGET flags.
    pub target: TargetSettings,
    /// The LOAD flags.
    pub load: LoadSettings,
    /// Tools and their arguments, which replace the scenario's calls and flows.
    pub tools: Vec<(String, Option<Value>)>,
    /// Replaces any other address.
    #[doc(hidden)]
    pub address: Option<Address>,
    #[doc(hidden)]
    pub defaults: Defaults,
    /// The set to which the plan's secrets are added.
    #[doc(hidden)]
    pub secrets: Secrets,
}

/// A command's own defaults, for what neither the flags nor the scenario say.
#[derive(Clone, Copy, Debug, Default)]
#[doc(hidden)]
pub struct Defaults {
    pub duration: Option<Duration>,
    pub repeat: Option<u32>,
}

impl Flags {
    /// The target alone, for a command that needs no workload.
    pub(crate) fn into_target(self) -> Result<Target> {
        Target::check(self.target, self.address, self.secrets)
    }
}

impl Plan {
    /// The plan that a scenario file, flags, or both describe.
    pub fn new(scenario: Option<&Path>, flags: Flags) -> Result<Self> {
        let mut source = scenario.map(Source::read).transpose()?.unwrap_or_default();
        let mut scenario = parse(&source)?;
        let (secrets, address) = (flags.secrets.clone(), flags.address.clone());
        apply(flags, &mut scenario, &mut source, &secrets)
            .and_then(|()| Self::check(scenario, address, &source, secrets.clone()))
            .map_err(|error| source.locate(error.redacted(&secrets)))
    }

    fn check(
        mut scenario: Scenario,
        address: Option<Address>,
        source: &Source,
        secrets: Secrets,
    ) -> Result<Self> {
        let load = Load::new(&scenario.load).at("load")?;
        let repeat = within("repeat", scenario.load.repeat.unwrap_or(1), 1, 1000).at("load")?;
        let Scenario { client, data, vars, call, flow, answer, listen, .. } = scenario;
        let tables = Tables { client, data, vars, call, flow, answer, listen };
        let workload = Workload::new(&tables, source, &secrets)?;
        let target = Target::check(scenario.target, address, secrets).at("target")?;

        let steps: Vec<_> = workload.step_names().collect();
        for (i, threshold) in scenario.load.thresholds.iter().enumerate() {
            if let Some(step) = threshold.step().filter(|step| !steps.contains(step)) {
                let hint = suggest(step, &steps);
                let message = format!("the threshold {threshold} names no call; {hint}");
                return Err(super::Error::new(message).at(i).at("thresholds").at("load"));
            }
        }
        let too_late = |fault: &Fault| load.calls.is_none() && fault.at >= load.duration();
        if let Some(i) = scenario.fault.iter().position(too_late) {
            let message = format!("this fault comes after the end of the run, which is {load}");
            return Err(super::Error::new(message).at(i).at("fault"));
        }
        scenario.fault.sort_by_key(|fault| fault.at);

        let file_name = source.path.file_stem().map(|stem| stem.to_string_lossy().into_owned());
        Ok(Self {
            name: scenario.name.or(file_name).unwrap_or_else(|| steps.join(", ")),
            thresholds: Threshold::with_default(scenario.load.thresholds),
            faults: scenario.fault,
            target,
            workload,
            load,
            repeat,
        })
    }

    /// What must be equal for two results to be comparable.
    #[doc(hidden)]
    pub fn describe(&self) -> Map<String, Value> {
        let Self { load, target, .. } = self;
        let time = |duration| json!(humantime::format_duration(duration).to_string());
        let mut described = self.workload.describe();
        let mut add = |key: &str, value| described.insert(key.into(), value);
        add("load", json!(load.to_string()));
        if load.stages.len() > 1 {
            add("stages", json!(load.stages));
        }
        add("warmup", time(load.warmup));
        add("timeout", time(target.timeout));
        add("seed", json!(load.seed));
        let ways_to_connect = [
            ("connections", json!(load.connections)),
            ("new_connection_per_call", json!(target.new_connection_per_call.then_some(true))),
            ("session_calls", json!(target.session.calls)),
        ];
        for (key, value) in ways_to_connect.into_iter().filter(|(_, value)| !value.is_null()) {
            add(key, value);
        }
        if !self.faults.is_empty() {
            add("faults", json!(self.faults));
        }
        // The target's secrets were not known when the workload was read.
        let described = target.secrets.redact_workload(described.into());
        described.as_object().cloned().unwrap_or_default()
    }
}

fn apply(
    flags: Flags,
    scenario: &mut Scenario,
    source: &mut Source,
    secrets: &Secrets,
) -> Result<()> {
    let target = &mut scenario.target;
    let paths =
        [&mut target.config, &mut target.cwd, &mut target.ca, &mut target.cert, &mut target.key];
    paths.into_iter().flatten().for_each(|path| *path = source.resolve(path));
    // A command after `--` has been through the shell already.
    if !flags.target.names_address() && flags.address.is_none() {
        for word in &mut target.command {
            *word = expand(word, secrets).at("command").at("target")?;
        }
    }
    for key in target.apply(flags.target) {
        source.mark_overridden(vec!["target", key]);
    }
    for key in scenario.load.apply(flags.load) {
        source.mark_overridden(vec!["load", key]);
    }
    let load = &mut scenario.load;
    load.repeat = load.repeat.or(flags.defaults.repeat);
    if load.calls.is_none() && load.stages.is_empty() {
        load.duration = load.duration.or(flags.defaults.duration.map(Time));
    }
    if !flags.tools.is_empty() {
        source.mark_overridden(vec!["call"]);
        (scenario.call, scenario.flow) = Default::default();
    }
    let mut named = HashSet::new();
    for (name, args) in flags.tools {
        if !named.insert(name.clone()) {
            refuse!("--tool {name:?} is given twice; a scenario can mix several calls to one tool");
        }
        scenario.call.push(Call { tool: Some(name), args, ..Call::default() });
    }
    Ok(())
}
