//! What each tool does, as a pure function of its arguments and the answers so far.
//!
//! Rounds, legacy requests to the client and tasks are three ways to drive this one function.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::{Number, Value, json};

use super::{
    outcome::ToolResult,
    question::{Answers, Kind, Question},
};
use crate::{
    protocol::code,
    server::{abilities::Abilities, message::RpcError},
};

pub const MAX_WAIT_MS: u64 = 60_000;

/// A tool with valid arguments.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Call {
    Echo {
        message: String,
    },
    Add {
        #[serde(deserialize_with = "integer")]
        a: i64,
        #[serde(deserialize_with = "integer")]
        b: i64,
    },
    Sleep {
        #[serde(deserialize_with = "wait")]
        ms: Duration,
    },
    Regional {
        region: String,
        query: String,
    },
    Book {
        city: String,
    },
    Fail {
        #[serde(default)]
        kind: Failure,
    },
    Count {
        text: String,
    },
    Consult {
        question: String,
    },
    Job {
        #[serde(default, deserialize_with = "wait")]
        ms: Duration,
        #[serde(default)]
        confirm: bool,
        fail: Option<Failure>,
    },
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    #[default]
    ToolError,
    RpcError,
}

pub enum Step {
    Ask(Vec<Question>),
    Done(ToolResult),
}

impl Call {
    /// `name` is a listed one. Wrong arguments are a tool error, which a model can act on.
    pub fn parse(name: &str, arguments: &str) -> Result<Self, ToolResult> {
        serde_json::from_str(&[r#"{""#, name, r#"":"#, arguments, "}"].concat())
            .map_err(|error| ToolResult::ToolError(format!("invalid arguments: {error}")))
    }

    /// Whether the client's capabilities matter, which spares a plain call from reading them.
    pub fn is_interactive(&self) -> bool {
        matches!(self, Self::Book { .. } | Self::Consult { .. } | Self::Job { .. })
    }

    /// How long the tool works before it takes its next step.
    pub fn effort(&self) -> Duration {
        match *self {
            Self::Job { ms, confirm: true, .. } => ms / 2,
            Self::Sleep { ms } | Self::Job { ms, .. } => ms,
            _ => Duration::ZERO,
        }
    }

    pub fn step(&self, client: Abilities, answers: &Answers) -> Step {
        let text = |text| Step::Done(ToolResult::Text(text));
        match self {
            Self::Echo { message } => text(message.clone()),
            Self::Add { a, b } => text((i128::from(*a) + i128::from(*b)).to_string()),
            Self::Sleep { ms } => text(format!("slept {}", ms.as_millis())),
            Self::Regional { region, query } => text(format!("{region}: {query}")),
            Self::Book { city } => match (answers.get("guest"), answers.get("confirm")) {
                (None, _) => ask("guest", Kind::Name(format!("Who is travelling to {city}?"))),
                (Some(Value::String(name)), None) => {
                    ask("confirm", Kind::Confirm(format!("Book {city} for {name}?")))
                }
                (Some(Value::String(name)), Some(Value::Bool(true))) => {
                    text(format!("booked {city} for {name}"))
                }
                _ => text("not booked".into()),
            },
            Self::Fail { kind } => fail(*kind),
            Self::Count { text } => Step::Done(ToolResult::Structured(
                json!({"words": text.split_whitespace().count(), "characters": text.chars().count()}),
            )),
            Self::Consult { question } => consult(question, client, answers),
            Self::Job { ms, confirm, fail: failure } => match answers.get("confirm") {
                None if *confirm => ask("confirm", Kind::Confirm("Finish the job?".into())),
                None | Some(Value::Bool(true)) => {
                    failure.map_or_else(|| text(format!("worked {}", ms.as_millis())), fail)
                }
                Some(_) => text("job abandoned".into()),
            },
        }
    }
}

fn ask(key: &'static str, kind: Kind) -> Step {
    Step::Ask(vec![Question { key, kind }])
}

fn fail(kind: Failure) -> Step {
    const MESSAGE: &str = "failed as asked";
    Step::Done(match kind {
        Failure::ToolError => ToolResult::ToolError(MESSAGE.into()),
        Failure::RpcError => ToolResult::RpcError(RpcError::new(code::INTERNAL_ERROR, MESSAGE)),
    })
}

fn consult(question: &str, client: Abilities, answers: &Answers) -> Step {
    let open: Vec<_> = [
        (true, "sample", Kind::Sample(question.to_owned())),
        (client.roots, "roots", Kind::Roots),
        (client.urls, "consent", Kind::Visit),
    ]
    .into_iter()
    .filter(|(wanted, key, _)| *wanted && !answers.contains_key(*key))
    .map(|(_, key, kind)| Question { key, kind })
    .collect();
    if !open.is_empty() {
        return Step::Ask(open);
    }
    let sampled = answers.get("sample").and_then(Value::as_str).unwrap_or_default();
    let mut text = format!("sampled: {sampled}");
    if let Some(count) = answers.get("roots") {
        text += &format!("; roots: {count}");
    }
    if let Some(consent) = answers.get("consent") {
        text += if consent.is_null() { "; consent: refused" } else { "; consent: given" };
    }
    Step::Done(ToolResult::Text(text))
}

/// JSON Schema counts `2.0` as an integer.
fn integer<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    const EXACT_IN_A_FLOAT: f64 = (1u64 << 53) as f64;
    let number = Number::deserialize(deserializer)?;
    let whole =
        || number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < EXACT_IN_A_FLOAT);
    (number.as_i64().or_else(|| whole().map(|float| float as i64)))
        .ok_or_else(|| Error::custom(format!("{number} is not a 64-bit integer")))
}

fn wait<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    match u64::try_from(integer(deserializer)?) {
        Ok(ms @ ..=MAX_WAIT_MS) => Ok(Duration::from_millis(ms)),
        _ => Err(Error::custom(format!("ms must be from 0 to {MAX_WAIT_MS}"))),
    }
}
