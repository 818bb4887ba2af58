//! `[[answer]]`: what to say when the server asks for input.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::input::values::{Span, Time};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Answer {
    /// The kind of question that this answers. By default, a form.
    pub to: Question,
    /// Answer only questions whose message contains this.
    pub message: Option<String>,
    /// Answer only forms with this field. By default, those with any field of `content`.
    pub field: Option<String>,
    /// Values for a form's fields. Its other fields get valid values.
    pub content: Map<String, Value>,
    /// The weight of accepting. It is 1 unless `decline` or `cancel` is given, and then 0.
    pub accept: Option<f64>,
    /// The weight of declining.
    pub decline: Option<f64>,
    /// The weight of cancelling.
    pub cancel: Option<f64>,
    /// The time taken to answer, or [shortest, longest]. It is left out of latency.
    pub think: Option<Span<Time>>,
    /// The model's reply to a sampling request.
    pub text: Option<String>,
    /// The model's name in that reply.
    pub model: Option<String>,
    /// The `file://` URIs to list as roots.
    pub roots: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    #[default]
    Form,
    /// A request to visit a URL, which is never fetched. Scripting one declares URL mode.
    Url,
    Sampling,
    Roots,
}
