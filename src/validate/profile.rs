//! What is learned about a target before any case: its eras, and the tools that may be called.

use std::{cell::RefCell, collections::BTreeMap};

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{
    Error, Options, case::Step, corpus::Corpus, findings::Gap, guard::Guard, health::Health,
    judge::Setting, link::Copies,
};
use crate::{
    client::{self, Probed, TransportConfig},
    input::Secrets,
    mutate::Base,
    protocol::{
        Revision, Tool,
        classify::{METHODS, Policy, ToolPolicy},
        mirror,
    },
    result::{CallOutcome, TransportKind},
    targets::{Address, Http2, Target},
    workload::{Vars, Workload, number_placeholder},
};

/// The most tools that are called only because they say that they are read-only.
const MAX_HINTED_TOOLS: usize = 12;

pub struct ServerProfile {
    pub target: Target,
    pub probed: Probed,
    /// One for each URL.
    pub transports: Vec<TransportConfig>,
    pub setting: Setting,
    pub guard: Guard,
    /// The tools that the user named, each with its call.
    pub named: BTreeMap<String, Base>,
    pub scenario: Option<Workload>,
    /// Those that the server accepts, newest first, or the one that the user chose.
    pub revisions: Vec<Revision>,
    pub policy: Policy,
    /// The newest of those revisions in each era.
    pub corpora: Vec<Corpus>,
    /// Sentences about what is left out by design.
    pub omissions: Vec<String>,
    /// What calibration found that cannot be tested.
    pub gaps: Vec<Gap>,
    pub health: RefCell<Health>,
    pub copies: Copies,
}

impl ServerProfile {
    /// Probes the target. This blocks.
    pub fn survey(
        target: &Target,
        options: &Options,
        stop: &CancellationToken,
    ) -> Result<Self, Error> {
        let mut omissions = Vec::new();
        if target.http2 == Http2::On {
            omissions.push("HTTP/2: faulty requests can be written only in HTTP/1.1.".to_owned());
        }
        // The right answer in one era depends on whether the server has the other.
        let free = Target {
            protocol: None,
            http2: Http2::Off,
            new_connection_per_call: false,
            ..target.clone()
        };
        let addresses = match &target.address {
            Address::Http(urls) => {
                urls.iter().map(|url| Address::Http(vec![url.clone()])).collect()
            }
            command => vec![command.clone()],
        };
        let probe = |address| probe(Target { address, ..free.clone() }, target.protocol, stop);
        let mut replicas = addresses.into_iter().map(probe).collect::<Result<Vec<_>, _>>()?;
        let transports =
            replicas.iter().map(|replica| replica.survey.negotiated[0].transport.clone()).collect();
        let addresses =
            replicas.iter().flat_map(|one| one.probe.target.addresses.clone()).collect();
        // The audit calls tools on every replica, and any of them may give a tool other hints.
        let all_tools: Vec<_> = replicas.iter().flat_map(|one| one.survey.tools.clone()).collect();
        let mut probed = replicas.swap_remove(0);
        probed.probe.target.addresses = addresses;

        let supported: Vec<_> =
            probed.probe.versions.iter().filter_map(|date| Revision::find(date)).collect();
        let revisions = match target.protocol {
            Some(pinned) if !supported.contains(&pinned) => {
                let versions = probed.probe.versions.join(", ");
                return Err(Error::Unusable(format!(
                    "the server does not speak {pinned}, only {versions}"
                )));
            }
            Some(pinned) => vec![pinned],
            None => supported.clone(),
        };
        let tools = &probed.survey.tools;
        let named = options.tools.iter().map(|(name, given)| {
            Ok((name.clone(), call_of(tools, name, given.clone(), &target.secrets)?))
        });
        let named = named.collect::<Result<BTreeMap<_, _>, Error>>()?;
        let is_http = probed.survey.info.transport == TransportKind::Http;
        let policy = Policy {
            methods: methods(&probed.survey.capabilities),
            ..Policy::new(&supported, tools.iter().map(|tool| tool_policy(tool, is_http)).collect())
        };
        let mut profile = Self {
            setting: Setting {
                is_local: target.is_local(),
                behind_proxy: options.behind_proxy,
                advertised: if probed.survey.info.protocol.is_modern() {
                    probed.survey.versions.clone()
                } else {
                    Vec::new()
                },
            },
            guard: Guard::new(&all_tools, |name| named.contains_key(name), target.is_local()),
            scenario: options.scenario.clone(),
            corpora: Vec::new(),
            target: free,
            probed,
            transports,
            named,
            revisions,
            policy,
            omissions,
            gaps: Vec::new(),
            health: RefCell::default(),
            copies: Copies::default(),
        };
        profile.note_spared_tools();
        Ok(profile)
    }

    /// Whether requests have headers to mutate.
    pub fn is_http(&self) -> bool {
        matches!(self.transports[0], TransportConfig::Http(_))
    }

    pub fn is_stdio(&self) -> bool {
        matches!(self.transports[0], TransportConfig::Stdio(_))
    }

    /// Whether a step can go between others on one connection or process.
    pub fn is_shareable(&self, step: &Step) -> bool {
        self.is_http() || !step.needs_own_channel()
    }

    /// The corpus of this revision's era.
    pub fn corpus(&self, revision: Revision) -> Option<&Corpus> {
        self.corpora.iter().find(|corpus| corpus.subject.revision.era() == revision.era())
    }

    /// The line for `untested`, if some revisions have no corpus.
    pub fn unmutated(&self) -> Option<String> {
        let line = "Faults and batches in older legacy revisions: choose one with --protocol.";
        (self.corpora.len() < self.revisions.len()).then(|| line.to_owned())
    }

    pub fn tool(&self, base: &Base) -> Option<&Tool> {
        let mut tools = self.probed.survey.tools.iter();
        tools.find(|tool| base.method == "tools/call" && base.params["name"] == tool.name.as_str())
    }

    /// A call of each tool that may be called: those that were named, then some read-only ones.
    pub fn calls(&self) -> Vec<Base> {
        let named = self.named.values().cloned();
        let tools = &self.probed.survey.tools;
        let hinted = self.hinted().take(MAX_HINTED_TOOLS);
        let hinted =
            hinted.filter_map(|tool| call_of(tools, &tool.name, None, &self.target.secrets).ok());
        named.chain(hinted).collect()
    }

    /// How the valid calls of each tool have fared.
    pub fn call_outcomes(&self) -> BTreeMap<String, CallOutcome> {
        let tools = &self.health.borrow().tools;
        let outcomes = tools.iter().filter_map(|(name, calls)| Some((name, calls.outcome()?)));
        outcomes.map(|(name, one)| (self.target.secrets.redact(name).to_string(), one)).collect()
    }

    /// The arguments of each named tool, in the form that `replay` reads back.
    pub fn named_arguments(&self) -> BTreeMap<String, Value> {
        let arguments = |call: &Base| {
            let mut params = call.params.clone();
            for (pointer, digits) in &call.digits {
                if let Some(number) = params.pointer_mut(pointer) {
                    *number = number_placeholder(digits).into();
                }
            }
            params["arguments"].take()
        };
        self.named.iter().map(|(name, call)| (name.clone(), arguments(call))).collect()
    }

    fn hinted(&self) -> impl Iterator<Item = &Tool> {
        let tools = self.probed.probe.tools.iter();
        tools.filter(|tool| self.guard.may_call(&tool.name) && !self.named.contains_key(&tool.name))
    }

    fn note_spared_tools(&mut self) {
        let calls = self.calls();
        let is_called =
            |tool: &&Tool| calls.iter().any(|call| call.params["name"] == tool.name.as_str());
        let spared: Vec<_> =
            self.probed.survey.tools.iter().filter(|tool| !is_called(tool)).collect();
        let mut names: Vec<_> = spared
            .iter()
            .take(20)
            .map(|tool| format!("{:.60}", self.target.secrets.redact(&tool.name)))
            .collect();
        names.extend((spared.len() > names.len()).then(|| format!("{} more", spared.len() - 20)));
        if !spared.is_empty() {
            self.omissions.push(format!(
                "Tools that were never called: {}. Allow one with --tool NAME.",
                names.join(", ")
            ));
        }
    }
}

/// Probes a target in both eras. One that cannot be probed so may still speak a `pinned` legacy
/// revision, as behind a gateway that refuses the methods that it does not know.
fn probe(
    free: Target,
    pinned: Option<Revision>,
    stop: &CancellationToken,
) -> Result<Probed, client::Error> {
    let probed = client::probe(&free, stop);
    let Some(pinned) = pinned.filter(|revision| !revision.is_modern()) else { return probed };
    match probed {
        Err(client::Error::Target(_)) if matches!(free.address, Address::Http(_)) => {
            let only = |one| client::probe(&Target { protocol: Some(one), ..free.clone() }, stop);
            let mut probed = only(pinned)?;
            let legacy = Revision::ALL.into_iter().rev().filter(|one| !one.is_modern());
            let spoken = legacy.filter(|one| *one == pinned || only(*one).is_ok());
            probed.probe.versions = spoken.map(|one| one.to_string()).collect();
            Ok(probed)
        }
        // This warning asks the user to choose a revision.
        Ok(mut probed) => {
            probed.warnings.retain(|warning| warning.code != "legacy_fallback");
            Ok(probed)
        }
        failed => failed,
    }
}

/// The methods that a server with these capabilities has.
pub fn methods(capabilities: &Value) -> Vec<String> {
    let is_offered = |name: &&str| match name.split('/').next() {
        Some(feature @ ("tools" | "prompts" | "resources" | "logging")) => {
            capabilities[feature].is_object()
        }
        Some("completion") => capabilities["completions"].is_object(),
        _ => true,
    };
    METHODS.iter().map(|method| method.name).filter(is_offered).map(str::to_owned).collect()
}

fn tool_policy(tool: &Tool, is_http: bool) -> ToolPolicy {
    let mirrors = mirror::annotations(&tool.input_schema).ok().filter(|_| is_http);
    ToolPolicy {
        name: tool.name.clone(),
        mirrors: mirrors.unwrap_or_default(),
        requires: Vec::new(),
    }
}

/// A call with the user's arguments, their placeholders filled in, or else with generated ones.
fn call_of(
    tools: &[Tool],
    name: &str,
    given: Option<Value>,
    secrets: &Secrets,
) -> Result<Base, Error> {
    let script = Workload::tool_with_secrets(name, given, secrets)?.bind(tools, false, 0)?;
    let mut vars = Vars::default();
    script.begin(0, &mut vars);
    rendered(&script.steps[0], &mut vars).map_err(|error| {
        Error::Unusable(format!("the arguments of the tool {name:?} cannot be read: {error}"))
    })
}

/// The request of a scenario's step.
pub fn rendered(step: &crate::workload::Step, vars: &mut Vars) -> serde_json::Result<Base> {
    let mut members = Vec::new();
    step.render(vars, &mut members, &mut Vec::new());
    Base::parse(&step.method, &format!("{{{}}}", String::from_utf8_lossy(&members)))
}
