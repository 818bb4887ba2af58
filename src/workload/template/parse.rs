//! The syntax of placeholders, and the names that they may use.

use std::{collections::BTreeMap, str::FromStr, sync::Arc};

use serde_json::{Map, Value};

use super::{Kind, Node, Salt, Slot};
use crate::{
    input::{
        Error, Secrets, environment,
        error::{At, Result, refuse, suggest},
        secrets::pairs,
    },
    protocol::tree::would_round,
    workload::{
        data::{Column, DataFile},
        number::is_number,
    },
};

const BUILT_IN: [&str; 10] =
    ["seq", "uuid", "int", "float", "bool", "choice", "string", "null", "env", "args"];
const MAX_STRING_BYTES: usize = 64 << 20;

/// Parses templates, and holds what they can name.
#[derive(Default)]
pub struct Scope {
    pub secrets: Secrets,
    pub data: BTreeMap<String, DataFile>,
    pub vars: BTreeMap<String, Node>,
    /// The captures that have been made by now, with their places in `Vars`.
    pub captures: BTreeMap<String, usize>,
    /// The name of each capture that holds a secret, by its place.
    pub secret_captures: BTreeMap<usize, String>,
    /// The columns that are sent under a secret name, each with that name.
    pub(super) secret_columns: Vec<(Arc<Column>, String)>,
    /// Whether `args.NAME` may be used, as it may in an expectation.
    pub has_arguments: bool,
    salts: u64,
}

impl Scope {
    pub fn salt(&mut self) -> Salt {
        self.salts += 1;
        Salt(self.salts)
    }

    /// Checks the name of a data file, variable or capture.
    pub fn check_new_name(&self, name: &str) -> Result<()> {
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
            refuse!(at name, "the name {name:?} may hold only letters, digits, _ and -");
        }
        if BUILT_IN.contains(&name) || self.data.contains_key(name) || self.vars.contains_key(name)
        {
            refuse!(at name, "{{{{{name}}}}} already has a meaning; choose another name");
        }
        Ok(())
    }

    pub fn value(&mut self, value: &Value) -> Result<Node> {
        Ok(match value {
            Value::String(text) => {
                let node = self.lone_or_text(text)?;
                if let Some(pair) =
                    pairs::in_lines(text).find(|pair| text[pair.place.clone()].contains("{{"))
                {
                    self.note_member(pair.name, value, &node);
                }
                node
            }
            Value::Array(items) => {
                let names = pairs::item_names(items);
                let item = |(i, item): (usize, &Value)| {
                    let node = self.value(item).at(i)?;
                    if let Some(name) = &names[i] {
                        self.note_member(name, item, &node);
                    }
                    Ok(node)
                };
                Node::Array(items.iter().enumerate().map(item).collect::<Result<_>>()?)
            }
            Value::Object(members) => Node::Object(self.members(members)?),
            scalar => Node::Fixed(scalar.clone()),
        })
    }

    pub fn members(&mut self, members: &Map<String, Value>) -> Result<Vec<(String, Node)>> {
        let member = |((key, value), name): ((&String, &Value), String)| {
            let node = self.value(value).at(key)?;
            self.note_member(&name, value, &node);
            Ok((key.clone(), node))
        };
        members.iter().zip(pairs::member_names(members)).map(member).collect()
    }

    /// A template that is always a string.
    pub fn text(&mut self, text: &str) -> Result<Node> {
        Ok(Node::Text(vec![self.lone_or_text(text)?]))
    }

    fn lone_or_text(&mut self, mut text: &str) -> Result<Node> {
        let mut parts = Vec::new();
        while let Some((before, after)) = text.split_once("{{") {
            parts.extend((!before.is_empty()).then(|| Node::string(before)));
            if let Some(after) = after.strip_prefix("{{") {
                parts.push(Node::string("{{"));
                text = after;
                continue;
            }
            let Some((inside, after)) = after.split_once("}}") else {
                refuse!("a {{{{ has no closing }}}}; write {{{{{{{{ for the braces themselves");
            };
            parts.push(self.placeholder(inside.trim())?);
            text = after;
        }
        parts.extend((!text.is_empty()).then(|| Node::string(text)));
        Ok(if parts.len() == 1 { parts.remove(0) } else { Node::Text(parts) })
    }

    fn placeholder(&mut self, inside: &str) -> Result<Node> {
        let cast = inside.rsplit_once('|').filter(|(_, cast)| !cast.contains(['"', '\'']));
        let Some((inside, cast)) = cast else { return self.source(inside) };
        let node = self.source(inside.trim())?;
        match cast.trim() {
            "string" => Ok(Node::Text(vec![node])),
            "number" => node.cast(Kind::Number),
            "boolean" => node.cast(Kind::Boolean),
            "json" => node.cast(Kind::Json),
            cast => {
                let hint = suggest(cast, ["string", "number", "boolean", "json"]);
                refuse!("unknown type {cast:?} after |; {hint}")
            }
        }
    }

    fn source(&mut self, inside: &str) -> Result<Node> {
        let (name, rest) = inside.split_once([' ', '.']).unwrap_or((inside, ""));
        let (rest, salt) = (rest.trim(), self.salt());
        let usage =
            |example: &str| Error::new(format!("{{{{{inside}}}}} should be like {example}"));
        Ok(Node::Slot(match (name, rest) {
            ("uuid", "") => Slot::Uuid(salt),
            ("seq", "") => Slot::Sequence { start: 0 },
            ("seq", start) => {
                Slot::Sequence { start: start.parse().map_err(|_| usage("{{seq 1000}}"))? }
            }
            ("int", _) => {
                let (min, max) = range(rest).ok_or_else(|| usage("{{int 1 100}}"))?;
                Slot::Integer { salt, min, max }
            }
            ("float", _) => {
                let range = range(rest).filter(|(min, max): &(f64, f64)| (max - min).is_finite());
                let (min, max) = range.ok_or_else(|| usage("{{float 0 1}}"))?;
                Slot::Float { salt, min, max }
            }
            ("string", _) => {
                let range = rest.parse().ok().map(|size| (size, size)).or_else(|| range(rest));
                let (Size(min), Size(max)) = range.ok_or_else(|| {
                    usage("{{string 16}} or {{string 100 4KiB}}, and at most 64MiB")
                })?;
                Slot::Letters { salt, min, max }
            }
            ("choice", _) => {
                let options = options(rest).ok_or_else(|| usage("{{choice eu us 'new york'}}"))?;
                return Ok(Node::OneOf(salt, options));
            }
            ("bool", "") => {
                return Ok(Node::OneOf(salt, [true, false].map(|b| Node::Fixed(b.into())).into()));
            }
            ("null", "") => return Ok(Node::Fixed(Value::Null)),
            ("env", _) => {
                let value = environment::variable(rest, &self.secrets)?;
                self.secrets.add_credential(rest, value.trim());
                return Ok(Node::string(&value));
            }
            ("args", _) if self.has_arguments => {
                return Ok(Node::Argument(rest.split_terminator('.').map(Into::into).collect()));
            }
            ("args", _) => refuse!("{{{{{inside}}}}} can be used only in an expectation"),
            _ if let Some(file) = self.data.get_mut(name) => {
                Slot::Cell(file.column(rest)?, file.random)
            }
            (_, "") if let Some(node) = self.vars.get(name) => return Ok(node.clone()),
            (_, "") if let Some(place) = self.captures.get(name) => Slot::Captured(*place),
            _ if is_number(inside) => return Ok(Node::Number(inside.into())),
            _ => {
                let own = self.data.keys().chain(self.vars.keys()).chain(self.captures.keys());
                let known: Vec<_> = BUILT_IN.into_iter().chain(own.map(String::as_str)).collect();
                if known.contains(&name) {
                    return Err(usage(&format!("{{{{{name}}}}}")));
                }
                refuse!(
                    "unknown placeholder {{{{{inside}}}}}; {} (a capture comes from an earlier \
                     step of the same flow, and {{{{{{{{ stands for two braces)",
                    suggest(name, known)
                )
            }
        }))
    }
}

/// Two values, the smaller first.
fn range<T: FromStr + PartialOrd>(text: &str) -> Option<(T, T)> {
    let (min, max) = text.split_once(' ')?;
    min.parse().ok().zip(max.trim().parse().ok()).filter(|(min, max)| min <= max)
}

/// Words, which are numbers or booleans if they look like them and are not quoted.
fn options(text: &str) -> Option<Vec<Node>> {
    let (mut options, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let (option, after) = if matches!(first, '"' | '\'') {
            rest[1..].split_once(first).map(|(word, after)| (Node::string(word), after))?
        } else {
            let (word, after) = rest.split_once([' ', ',']).unwrap_or((rest, ""));
            match is_number(word) && would_round(word) {
                true => (Node::Number(word.into()), after),
                false => {
                    (serde_json::from_str(word).map_or(Node::string(word), Node::Fixed), after)
                }
            }
        };
        options.push(option);
        rest = after.trim_start_matches([' ', ',']);
    }
    Some(options).filter(|options| !options.is_empty())
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Size(usize);

impl FromStr for Size {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let digits = text.trim_end_matches(char::is_alphabetic);
        let unit = match text[digits.len()..].to_ascii_lowercase().as_str() {
            "" | "b" => 1,
            "kb" => 1000,
            "kib" => 1 << 10,
            "mb" => 1_000_000,
            "mib" => 1 << 20,
            _ => return Err(()),
        };
        let bytes = digits.parse::<usize>().ok().and_then(|count| count.checked_mul(unit));
        bytes.filter(|&bytes| bytes <= MAX_STRING_BYTES).map(Self).ok_or(())
    }
}
