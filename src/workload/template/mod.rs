//! JSON with `{{placeholders}}`: parsed to a tree, then compiled to literal bytes and slots.
//!
//! A slot's value is a pure function of the seed, the flow's number and the slot's salt. So a
//! header or an expectation that repeats a slot always agrees with the body.

mod form;
mod parse;
mod render;
mod secrets;
mod slot;
mod typing;
mod vars;

use serde_json::Value;

pub use self::{
    form::{Form, write_text},
    parse::Scope,
    render::Template,
    slot::Slot,
    vars::Vars,
};
pub use super::salt::Salt;
use crate::input::error::{Result, refuse};

/// The template that gives exactly `value`, except in the strings that are placeholders already.
pub fn as_template(value: Value, is_placeholder: fn(&str) -> bool) -> Value {
    let inner = |value| as_template(value, is_placeholder);
    match value {
        Value::Null => "{{null}}".into(),
        Value::String(text) if !is_placeholder(&text) => text.replace("{{", "{{{{").into(),
        Value::Array(items) => items.into_iter().map(inner).collect(),
        Value::Object(members) => members.into_iter().map(|(k, v)| (k, inner(v))).collect(),
        other => other,
    }
}

#[derive(Clone, Debug)]
pub enum Node {
    Fixed(Value),
    /// A number as it was written, with every digit.
    Number(String),
    Slot(Slot),
    /// A string, joined from the text of its parts.
    Text(Vec<Node>),
    Array(Vec<Node>),
    Object(Vec<(String, Node)>),
    OneOf(Salt, Vec<Node>),
    /// The text of a node, read as JSON.
    Cast(Kind, Box<Node>),
    /// A part of the step's own arguments, until `with_arguments` puts it in place.
    Argument(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Integer,
    Number,
    Boolean,
    Json,
}

impl Node {
    pub fn object<'k>(members: impl IntoIterator<Item = (&'k str, Node)>) -> Self {
        Self::Object(members.into_iter().map(|(key, node)| (key.to_owned(), node)).collect())
    }

    pub fn string(text: &str) -> Self {
        Self::Fixed(text.into())
    }

    /// The part at the end of `path`, which is null if there is none. Where the path leads into a
    /// value that is known only when it is rendered, that value and the rest of the path.
    pub fn descend<'p>(&self, path: &'p [String]) -> (Self, &'p [String]) {
        let Some((key, rest)) = path.split_first() else { return (self.clone(), path) };
        let index = key.parse::<usize>().ok();
        let child = match self {
            Self::Object(members) => {
                members.iter().find(|(name, _)| name == key).map(|(_, node)| node.clone())
            }
            Self::Array(items) => index.and_then(|index| items.get(index)).cloned(),
            Self::Fixed(value) => {
                value.get(key).or_else(|| value.get(index?)).cloned().map(Self::Fixed)
            }
            Self::Number(_) => None,
            Self::OneOf(salt, options) if options.iter().all(|o| matches!(o, Self::Fixed(_))) => {
                let parts: Vec<_> = options.iter().map(|option| option.descend(path).0).collect();
                if parts.iter().any(|part| !matches!(part, Self::Fixed(Value::Null))) {
                    return (Self::OneOf(*salt, parts), &[]);
                }
                None
            }
            _ => return (self.clone(), path),
        };
        child.map_or((Self::Fixed(Value::Null), &[]), |child| child.descend(rest))
    }

    /// This, with each `{{args.NAME}}` replaced by the template of that argument.
    pub fn with_arguments(&self, arguments: &Self) -> Result<Self> {
        let all = |nodes: &[Self]| -> Result<Vec<Self>> {
            nodes.iter().map(|node| node.with_arguments(arguments)).collect()
        };
        Ok(match self {
            Self::Argument(path) => match arguments.descend(path) {
                (Self::Fixed(Value::Null), _) | (_, [_, ..]) => {
                    refuse!("{{{{args.{}}}}} is not written in this call's args", path.join("."))
                }
                (node, []) => node,
            },
            Self::Text(parts) => Self::Text(all(parts)?),
            Self::Array(items) => Self::Array(all(items)?),
            Self::Object(members) => Self::Object(
                members
                    .iter()
                    .map(|(key, node)| Ok((key.clone(), node.with_arguments(arguments)?)))
                    .collect::<Result<_>>()?,
            ),
            Self::Cast(kind, node) => node.with_arguments(arguments)?.cast(*kind)?,
            Self::Fixed(_) | Self::Number(_) | Self::Slot(_) | Self::OneOf(..) => self.clone(),
        })
    }
}
