//! `mcpvolley run`.

use std::{
    io::{self, Write},
    net::SocketAddr,
};

use anyhow::Context;

use super::{
    baseline::BaselineArgs,
    hosting::HostingArgs,
    inputs,
    output::{Output, OutputArgs},
    plan::PlanArgs,
    progress::Progress,
};
use crate::{
    experiment::Testbed,
    export::Metrics,
    input::Secrets,
    load::{self, Collector, Measured, Observer},
    result::{Status, TargetInfo},
    scenario::{Defaults, Plan},
    system::signals::interruption,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvolley run --url http://127.0.0.1:8080/mcp --tool echo --rate 500 --threshold 'p99<50ms'
  mcpvolley run --tool add --args '{\"a\": 1, \"b\": 2}' --calls 10000 -- python server.py
  mcpvolley run scenarios/mix.toml --url http://127.0.0.1:8080/mcp --html report.html")]
pub struct Args {
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    hosting: HostingArgs,
    #[command(flatten)]
    baseline: BaselineArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// Serve live figures for Prometheus at /metrics, on loopback unless ADDR is given
    #[arg(long, value_name = "[ADDR:]PORT", value_parser = super::serve::address)]
    prometheus: Option<SocketAddr>,
}

pub fn execute(args: Args, secrets: &Secrets) -> anyhow::Result<Status> {
    let (plan, hosting) = args.hosting.plan(&args.plan, Defaults::default(), secrets)?;
    let mut files = inputs::of_plan(&plan);
    files.extend(args.baseline.baseline.clone());
    let output = args.output.prepare("run", &files)?;
    let baseline = args.baseline.load(&plan)?;
    let metrics = args.prometheus.map(|address| serve_metrics(address, secrets)).transpose()?;
    let stop = interruption()?;
    let progress = Progress::new(&plan.load, plan.repeat);
    let mut testbed = Testbed::new(&plan, &hosting, &stop)?;
    let checkpoints = Checkpoints {
        plan: &plan,
        target: testbed.target().clone(),
        output: &output,
        finished: Vec::new(),
    };
    let mut document = testbed.run(&mut (progress, (checkpoints, metrics)))?;
    if let Some(baseline) = baseline {
        document = baseline.judge(document, secrets)?;
    }
    // The result is safe before a slow child is waited for.
    output.finish(document, secrets)
}

fn serve_metrics(address: SocketAddr, secrets: &Secrets) -> anyhow::Result<Metrics> {
    let metrics = Metrics::serve(address, secrets)
        .with_context(|| format!("cannot serve metrics on {address}"))?;
    let _ = io::stderr().write_all(format!("metrics on {}\n", metrics.url()).as_bytes());
    Ok(metrics)
}

struct Checkpoints<'a> {
    plan: &'a Plan,
    target: TargetInfo,
    output: &'a Output,
    finished: Vec<Measured>,
}

impl Observer for Checkpoints<'_> {
    fn progressed(&mut self, so_far: &Collector) {
        self.output.checkpoint(&self.plan.target.secrets, || {
            let current = Measured {
                measurement: so_far.snapshot(),
                warnings: Vec::new(),
                was_interrupted: true,
            };
            let repetitions = self.finished.iter().cloned().chain([current]).collect();
            load::document(self.plan, self.target.clone(), repetitions)
        });
    }

    fn finished(&mut self, measured: &Measured) {
        self.finished.push(measured.clone());
    }
}
