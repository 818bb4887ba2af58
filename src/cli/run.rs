//! `mcpvolley run`.

use std::time::{Duration, Instant};

use anyhow::ensure;

use super::{
    baseline::BaselineArgs,
    output::{Output, OutputArgs},
    plan::PlanArgs,
    progress::Progress,
};
use crate::{
    load::{self, Collector, Generator, Measured, Observer},
    result::{Status, TargetInfo},
    scenario::Plan,
    system::signals::interruption,
};

/// A run that is killed outright loses no more than this.
const CHECKPOINT_EVERY: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvolley run --url http://127.0.0.1:8080/mcp --tool echo --rate 500 --threshold 'p99<50ms'
  mcpvolley run --tool add --args '{\"a\": 1, \"b\": 2}' --calls 10000 -- python server.py
  mcpvolley run scenarios/mix.toml --url http://127.0.0.1:8080/mcp --html report.html")]
pub struct Args {
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    baseline: BaselineArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn execute(args: Args) -> anyhow::Result<Status> {
    let plan = args.plan.plan()?;
    ensure!(plan.faults.is_empty(), "faults need replicas that mcpvolley has started: use --spawn");
    let output = args.output.prepare("run")?;
    let baseline = args.baseline.load(&plan, &args.output)?;
    let stop = interruption()?;
    let progress = Progress::new(&plan.load, plan.repeat);
    let mut generator = Generator::connect(&plan, &stop)?;
    let checkpoints = Checkpoints {
        plan: &plan,
        target: generator.survey().info.clone(),
        output: &output,
        finished: Vec::new(),
        saved: Instant::now(),
    };
    let mut document = generator.run_plan(&plan, &mut (progress, checkpoints))?;
    if let Some(baseline) = baseline {
        document = baseline.judge(document, &plan.target.secrets)?;
    }
    // The result is safe before a slow child is waited for.
    output.finish(document, &plan.target.secrets)
}

struct Checkpoints<'a> {
    plan: &'a Plan,
    target: TargetInfo,
    output: &'a Output,
    finished: Vec<Measured>,
    saved: Instant,
}

impl Observer for Checkpoints<'_> {
    fn progressed(&mut self, so_far: &Collector) {
        if self.saved.elapsed() < CHECKPOINT_EVERY {
            return;
        }
        let current = Measured {
            measurement: so_far.snapshot(),
            warnings: Vec::new(),
            was_interrupted: true,
        };
        let repetitions = self.finished.iter().cloned().chain([current]).collect();
        // If the disk is full, the final save says so, and finds room elsewhere.
        let _ = self.output.checkpoint(
            &load::document(self.plan, self.target.clone(), repetitions),
            &self.plan.target.secrets,
        );
        self.saved = Instant::now();
    }

    fn finished(&mut self, measured: &Measured) {
        self.finished.push(measured.clone());
    }
}
