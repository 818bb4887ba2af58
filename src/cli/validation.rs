//! The arguments that `check`, `fuzz` and `replay` share.

use std::{path::PathBuf, sync::Arc};

use anyhow::anyhow;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{HumanCount, ProgressBar, ProgressFinish};

use super::{
    inputs,
    output::OutputArgs,
    plan::{TargetArgs, ToolArgs},
};
use crate::{
    input::Secrets,
    protocol::rules::Level,
    scenario::Plan,
    system::resources::raise_file_limit,
    targets::Target,
    validate::{Accepted, Options, Progress},
};

const FINDINGS: &str = "Findings";

#[derive(clap::Args)]
pub struct ValidationArgs {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    tools: ToolArgs,
    /// Put plain HTTP errors down to a proxy, which owes no JSON-RPC error
    #[arg(long, help_heading = FINDINGS)]
    behind_proxy: bool,
    /// Do not fail on the findings of this earlier result, or of this list of ids
    #[arg(long, value_name = "FILE", help_heading = FINDINGS)]
    accept: Option<PathBuf>,
    /// The least level of finding that gives exit code 1 [default: must]
    #[arg(long, value_name = "LEVEL", help_heading = FINDINGS, value_parser =
        PossibleValuesParser::new(["must", "should", "note"]).try_map(|name| serde_json::from_value::<Level>(name.into())))]
    fail_on: Option<Level>,
    /// Cases at once [default: 8 connections, or 2 processes]
    #[arg(long, value_name = "N", help_heading = FINDINGS, value_parser = clap::value_parser!(u16).range(1..=256))]
    concurrency: Option<u16>,
    #[command(flatten)]
    pub output: OutputArgs,
}

impl ValidationArgs {
    /// The options draw a spinner on a terminal, until they are dropped.
    pub fn plan(
        &self,
        scenario: Option<&PathBuf>,
        secrets: &Secrets,
    ) -> anyhow::Result<(Target, Options)> {
        raise_file_limit();
        let (target, scenario) = match scenario {
            None => (self.target.target(secrets)?, None),
            Some(path) => {
                let plan = Plan::new(Some(path), self.target.flags(secrets))?;
                (plan.target, Some(plan.workload))
            }
        };
        let read = |path: &PathBuf| Accepted::read(path).map_err(|why| anyhow!(why));
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        let progress = move |cases, findings| {
            spinner.set_message(format!("{} cases, {findings} confirmed", HumanCount(cases)));
            spinner.tick();
        };
        let options = Options {
            tools: self.tools.0.clone(),
            scenario,
            behind_proxy: self.behind_proxy,
            accepted: self.accept.as_ref().map(read).transpose()?.unwrap_or_default(),
            fail_on: self.fail_on,
            concurrency: self.concurrency.map(usize::from),
            progress: Some(Progress(Arc::new(progress))),
            checkpoint: None,
        };
        Ok((target, options))
    }

    /// The files that a command with this target and these options reads.
    pub fn inputs(&self, target: &Target, options: &Options) -> Vec<PathBuf> {
        let scenario = options.scenario.iter().flat_map(|workload| workload.files());
        scenario.chain(&self.accept).cloned().chain(inputs::of_target(target)).collect()
    }
}
