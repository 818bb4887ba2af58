//! A scenario as it is written. The doc comments here are the help of the flags and the
//! descriptions in the JSON Schema.

mod load;

use std::{collections::BTreeMap, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::load::*;
use crate::{
    targets::TargetSettings,
    workload::syntax::{Answer, Call, Client, Data, Flow, Subscriptions},
};

/// A mcpvolley scenario: what to call, on which server, and how hard.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    /// The title of reports. By default, the file's name.
    pub name: Option<String>,
    pub target: TargetSettings,
    pub load: LoadSettings,
    pub client: Client,
    /// CSV and JSON Lines files, by the name that placeholders use.
    pub data: BTreeMap<String, Data>,
    /// Templates that have one value throughout a flow.
    pub vars: Map<String, Value>,
    /// Single calls, mixed by weight.
    pub call: Vec<Call>,
    /// Sequences of calls, mixed by weight with the single calls.
    pub flow: Vec<Flow>,
    /// Answers to the server's questions. The first that matches is used.
    pub answer: Vec<Answer>,
    pub listen: Option<Subscriptions>,
    pub fault: Vec<Fault>,
}

/// Something done to a spawned replica during the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[doc(hidden)]
pub struct Fault {
    /// The time since measuring began.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub at: Duration,
    /// Which replica, counted from 0.
    #[serde(default)]
    pub replica: usize,
    pub action: FaultAction,
}

/// What a scenario's fault does to a replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FaultAction {
    /// End the process without warning.
    Kill,
    /// Ask the process to shut down.
    Stop,
    /// Kill the process, and start it again.
    Restart,
}

/// The JSON Schema of a scenario file.
pub fn schema() -> Value {
    schemars::schema_for!(Scenario).to_value()
}

/// Where a key that was written in the wrong table belongs, if only one table has it.
pub fn home_of(key: &str) -> Option<&'static str> {
    let schema = schema();
    let homes = [
        ("/$defs/TargetSettings", "under [target]"),
        ("/$defs/LoadSettings", "under [load]"),
        ("/$defs/Client", "under [client]"),
        ("/$defs/Call", "under [[call]] or [[flow.step]]"),
        ("/$defs/Flow", "under [[flow]]"),
        ("/$defs/Expect", "in a call's `expect`"),
        ("/$defs/Answer", "under [[answer]]"),
        ("", "at the top level"),
    ];
    let mut found = homes.into_iter().filter(|(table, _)| {
        schema.pointer(table).is_some_and(|table| table["properties"].get(key).is_some())
    });
    found.next().filter(|_| found.next().is_none()).map(|(_, home)| home)
}
