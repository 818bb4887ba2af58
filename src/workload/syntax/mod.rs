//! A workload as it is written. The doc comments here are the descriptions in the JSON Schema.

mod answer;
mod call;

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::{answer::*, call::*};

/// The tables of a scenario that make up its workload.
#[derive(Default)]
pub struct Tables {
    pub client: Client,
    pub data: BTreeMap<String, Data>,
    pub vars: Map<String, Value>,
    pub call: Vec<Call>,
    pub flow: Vec<Flow>,
    pub answer: Vec<Answer>,
    pub listen: Option<Subscriptions>,
}

/// What the client declares that it can do.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Client {
    /// Answer forms. On by default.
    pub elicitation: Option<bool>,
    /// Answer sampling requests. On by default.
    pub sampling: Option<bool>,
    /// List roots. On by default.
    pub roots: Option<bool>,
    /// Declare the tasks extension.
    pub tasks: bool,
    /// Declare the MCP Apps extension.
    pub apps: bool,
    /// Further extensions, each with its settings.
    pub extensions: BTreeMap<String, Map<String, Value>>,
    /// Further capabilities, which replace those of the same name.
    pub capabilities: BTreeMap<String, Map<String, Value>>,
}

/// A file of rows. Each flow takes one row.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Data {
    /// A CSV or JSON Lines file, relative to the scenario.
    pub file: PathBuf,
    #[serde(default)]
    pub order: Order,
    /// The CSV separator. By default, the one that splits the header into the columns in use.
    pub delimiter: Option<char>,
    /// The mark before the decimals of a CSV file's numbers. The other one may separate thousands.
    pub decimal: Option<DecimalMark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Flow n takes row n, and the file starts again at its end.
    #[default]
    Sequential,
    Random,
}

/// `subscriptions/listen` streams that are held open beside the load.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Subscriptions {
    /// How many streams to hold. By default 1.
    pub streams: Option<usize>,
    /// Hear of changes to the list of tools. On when nothing else is asked for.
    pub tools: bool,
    /// Hear of changes to the list of prompts.
    pub prompts: bool,
    /// Hear of changes to the list of resources.
    pub resources: bool,
    /// Hear of updates to these resources.
    pub uris: Vec<String>,
}
