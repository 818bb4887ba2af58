//! A scenario's calls and flows, as one list of named steps.

use std::{collections::HashMap, ops::Range};

use super::{
    script::UnboundStep,
    syntax::{Call, Flow, Tables},
    template::Scope,
};
use crate::input::{
    error::{At, Result, refuse},
    limits::within,
};

#[derive(Clone, Debug, Default)]
pub struct Mix {
    /// Each with the keys that lead to it in the file, innermost first.
    pub steps: Vec<(UnboundStep, Vec<String>)>,
    /// Each flow's weight and steps.
    pub flows: Vec<(f64, Range<usize>)>,
    /// The name of every capture, by its place in `Vars`.
    captures: Vec<String>,
    /// Each step's name, and the last number that was put after it to name another.
    names: HashMap<String, usize>,
}

impl Mix {
    /// Leaves the captures of all flows in `scope`, for the answers to use.
    pub fn new(tables: &Tables, scope: &mut Scope) -> Result<Self> {
        let mut mix = Self::default();
        for (i, call) in tables.call.iter().enumerate() {
            let step = vec![Call { weight: None, ..call.clone() }];
            let flow = Flow { name: None, weight: call.weight, step };
            mix.add(&flow, "call", i, scope).at(i).at("call")?;
        }
        for (i, flow) in tables.flow.iter().enumerate() {
            mix.add(flow, "flow", i, scope).at(i).at("flow")?;
        }
        if mix.flows.is_empty() {
            refuse!("there is nothing to call: use --tool NAME, or a scenario with a [[call]]");
        }
        scope.captures = mix.captures.iter().cloned().zip(0..).collect();
        Ok(mix)
    }

    fn add(&mut self, flow: &Flow, table: &str, index: usize, scope: &mut Scope) -> Result<()> {
        let weight = within("weight", flow.weight.unwrap_or(1.0), 0.0, 1e9)?;
        if flow.step.is_empty() {
            refuse!("this flow has no steps");
        }
        if weight == 0.0 {
            return Ok(());
        }
        let first = self.steps.len();
        scope.captures.clear();
        for (i, call) in flow.step.iter().enumerate() {
            let mut keys =
                if table == "flow" { vec![i.to_string(), "step".into()] } else { vec![] };
            let step = keys.iter().fold(self.step(call, flow, i, scope), At::at)?;
            keys.extend([index.to_string(), table.into()]);
            self.steps.push((step, keys));
        }
        self.flows.push((weight, first..self.steps.len()));
        Ok(())
    }

    fn step(
        &mut self,
        call: &Call,
        flow: &Flow,
        i: usize,
        scope: &mut Scope,
    ) -> Result<UnboundStep> {
        if call.weight.is_some() {
            refuse!(at "weight", "a weight belongs to the flow, not to one of its steps");
        }
        if i == 0 && call.think.is_some() {
            refuse!(at "think", "think is the pause between two steps, so the first has none");
        }
        let mut step = UnboundStep::new(call, scope, &mut self.captures)?;
        if let (Some(flow), None) = (&flow.name, &call.name) {
            step.name = format!("{flow}.{}", step.name);
        }
        if step.name.is_empty() || step.name.contains(char::is_control) {
            refuse!("{:?} cannot be the name of a call or a tool", step.name);
        }
        let usual = step.name.clone();
        let mut count = self.names.get(&usual).copied().unwrap_or(1);
        while self.names.contains_key(&step.name) {
            if call.name.is_some() {
                refuse!(at "name", "another call is already named {usual:?}");
            }
            count += 1;
            step.name = format!("{usual}-{count}");
        }
        self.names.extend([(step.name.clone(), 1), (usual, count)]);
        Ok(step)
    }
}
