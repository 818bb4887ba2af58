//! Values that one step keeps for the next.

use std::{collections::BTreeMap, sync::Arc};

use regex::Regex;

use super::{reading, reading::unmet};
use crate::{
    input::{
        Error, Secrets,
        error::Result,
        secrets::{each_secret_in, is_secret_field},
    },
    protocol::{Failure, reply::Ending, unquote},
    workload::{
        Vars, pointer, syntax,
        template::{Form, write_text},
    },
};

const MAX_CAPTURE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct Capture {
    name: String,
    /// Its place in `Vars`.
    place: usize,
    from: Origin,
}

#[derive(Clone, Debug)]
enum Origin {
    Pointer(String, Vec<String>),
    Regex(Regex),
}

impl Capture {
    pub fn new(name: &str, place: usize, written: &syntax::Capture) -> Result<Self> {
        let from = match written {
            syntax::Capture::Pointer(text) => Origin::Pointer(text.clone(), pointer::parse(text)?),
            syntax::Capture::Regex { regex } => Origin::Regex(compile(regex)?),
        };
        Ok(Self { name: name.into(), place, from })
    }

    /// Whether its name, or that of the member that it is taken from, is the name of a secret.
    pub fn is_secret(&self) -> bool {
        let member = match &self.from {
            Origin::Pointer(_, path) => path.last(),
            Origin::Regex(_) => None,
        };
        member.into_iter().chain([&self.name]).any(|name| is_secret_field(name))
    }

    pub fn take(&self, ending: &Ending<'_>, vars: &mut Vars) -> Result<(), Failure> {
        let missing = |what: &str, within: &str| {
            unmet(format!("nothing to capture as {} at {what} in: {within}", self.name))
        };
        let json = match &self.from {
            Origin::Pointer(pointer, path) => reading::json(ending, path)
                .ok_or_else(|| missing(pointer, &reading::json(ending, &[]).unwrap_or_default()))?,
            Origin::Regex(regex) => {
                let text = reading::text(ending);
                let groups = regex.captures(&text).ok_or_else(|| missing(regex.as_str(), &text))?;
                let found = groups.iter().skip(1).flatten().next().unwrap_or(groups.get_match());
                let mut json = Vec::with_capacity(found.len() + 2);
                write_text(found.as_str(), Form::Json, &mut json);
                String::from_utf8(json).expect("JSON is text").into()
            }
        };
        if json.len() > MAX_CAPTURE_BYTES {
            let name = &self.name;
            return Err(Failure::protocol(format!(
                "the capture {name} is past the limit of 1 MiB"
            )));
        }
        vars.capture(self.place, &json);
        Ok(())
    }
}

/// The captures of a workload whose values are secrets.
#[derive(Clone, Debug)]
pub struct SecretCaptures {
    /// The name of each, by its place in `Vars`.
    names: Arc<BTreeMap<usize, String>>,
    secrets: Secrets,
}

impl SecretCaptures {
    /// `None` if there are none.
    pub fn new(names: BTreeMap<usize, String>, secrets: &Secrets) -> Option<Self> {
        (!names.is_empty()).then(|| Self { names: Arc::new(names), secrets: secrets.clone() })
    }

    /// Registers the values that this flow holds.
    pub fn register(&self, vars: &Vars) {
        for (place, name) in self.names.iter() {
            let value = unquote(vars.captured(*place));
            each_secret_in(Some(name), &value, |name, value| self.secrets.add_issued(name, value));
        }
    }
}

pub fn compile(pattern: &str) -> Result<Regex> {
    if pattern.contains("{{") {
        return Err(Error::new("a regular expression takes no placeholders; `contains` does"));
    }
    Regex::new(pattern).map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::new(format!("invalid regular expression: {cause}"))
    })
}
