//! Values that one step keeps for the next.

use regex::Regex;

use super::{expect::unmet, reading};
use crate::{
    protocol::{Failure, reply::Ending},
    scenario::{
        Error, Vars,
        error::Result,
        pointer, syntax,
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
