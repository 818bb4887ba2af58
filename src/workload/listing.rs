//! A server's tools, by name.

use std::collections::HashMap;

use crate::{
    input::error::{Result, refuse, suggest},
    protocol::Tool,
};

pub struct Listing<'a> {
    tools: &'a [Tool],
    /// `None` where different tools have the one name.
    by_name: HashMap<&'a str, Option<&'a Tool>>,
}

impl<'a> Listing<'a> {
    pub fn new(tools: &'a [Tool]) -> Self {
        let mut by_name = HashMap::with_capacity(tools.len());
        for tool in tools {
            let known = by_name.entry(tool.name.as_str());
            known
                .and_modify(|it: &mut Option<_>| *it = it.filter(|it| *it == tool))
                .or_insert(Some(tool));
        }
        Self { tools, by_name }
    }

    pub fn find(&self, name: &str) -> Result<&'a Tool> {
        match self.by_name.get(name) {
            Some(Some(tool)) => Ok(tool),
            Some(None) => refuse!("the server lists different tools under the one name {name:?}"),
            None => {
                let hint = suggest(name, self.tools.iter().map(|tool| &tool.name));
                refuse!("the server has no tool {name:?}; {hint}")
            }
        }
    }
}
