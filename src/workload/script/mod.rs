//! A workload bound to a server's tools: what the workers render, judge and answer with.

mod answers;
mod capture;
mod equality;
mod expect;
mod form;
mod mirrored;
mod reading;
mod request;
mod rule;
mod step;

use std::ops::Range;

use serde_json::Value;

pub use self::{
    answers::Answers,
    capture::SecretCaptures,
    step::{Step, UnboundStep},
};
use super::Vars;

#[derive(Clone, Debug)]
pub struct Script {
    /// Of all flows. Their names are unique.
    pub steps: Vec<Step>,
    pub answers: Answers,
    pub listen: Option<Listen>,
    /// For each tool whose `outputSchema` is not checked, a sentence that says why.
    pub unchecked: Vec<String>,
    /// Each flow's steps, after the running total of the shares, scaled to `u64`.
    pub(super) flows: Vec<(u64, Range<usize>)>,
    pub(super) seed: u64,
}

/// Streams to hold open beside the load.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Listen {
    pub streams: usize,
    /// The filter of `subscriptions/listen`.
    pub notifications: Value,
}

impl Script {
    /// The steps of each flow.
    pub fn flows(&self) -> impl Iterator<Item = Range<usize>> {
        self.flows.iter().map(|(_, steps)| steps.clone())
    }

    /// Starts flow number `index`, counted over all workers and shards, and returns its steps.
    pub fn begin(&self, index: u64, vars: &mut Vars) -> Range<usize> {
        // Multiples of the golden ratio cover a circle evenly, so every stretch of a run has the
        // weights' proportions, where random picks would add noise to a comparison.
        const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
        vars.begin(self.seed, index);
        let point = index.wrapping_add(self.seed).wrapping_mul(GOLDEN);
        let flow = self.flows.partition_point(|(total, _)| *total < point);
        self.flows[flow.min(self.flows.len() - 1)].1.clone()
    }
}
