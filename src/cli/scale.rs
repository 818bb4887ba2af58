//! `mcpvolley scale`.

use std::time::Duration;

use anyhow::ensure;

use super::{
    capacity::{DEFAULTS, SearchArgs},
    hosting::{REPLICAS, SpawnArgs, replica_count, wait},
    inputs,
    output::OutputArgs,
    progress,
};
use crate::{
    experiment::{self, ReplicaSource, Resize},
    input::Secrets,
    result::Status,
    system::signals::interruption,
    targets::{Address, Program},
};

const DEFAULT_MOST: usize = 4;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvolley scale --tool echo --replicas 1,2,4 --spawn 'node server.js --port {port}'
  mcpvolley scale --tool echo --url http://10.0.0.1/mcp --url http://10.0.0.2/mcp
  mcpvolley scale --tool echo --replicas 1,2,4,8 --url https://mcp.example.com/mcp \\
    --resize 'kubectl scale deploy/mcp --replicas={replicas} && kubectl rollout status deploy/mcp'")]
pub struct Args {
    #[command(flatten)]
    search: SearchArgs,
    /// The numbers of replicas to measure [default: 1,2,4, or doubling up to the number of URLs]
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', value_parser = replica_count(), help_heading = REPLICAS)]
    replicas: Vec<usize>,
    #[command(flatten)]
    spawn: SpawnArgs,
    /// A shell command that sets the number of {replicas} behind the one --url
    #[arg(long, value_name = "COMMAND", conflicts_with = "spawn", help_heading = REPLICAS)]
    resize: Option<String>,
    /// How long to wait after that command, for the balancer to follow
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = wait, requires = "resize", help_heading = REPLICAS)]
    settle: Duration,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn execute(args: Args, secrets: &Secrets) -> anyhow::Result<Status> {
    let (plan, launch) = args.spawn.plan(&args.search.plan, DEFAULTS, secrets)?;
    let mut files = inputs::of_plan(&plan);
    let replica_source = match (launch, args.resize) {
        (Some(launch), _) => ReplicaSource::Spawned(launch),
        (None, None) => ReplicaSource::Listed,
        (None, Some(command)) => {
            ensure!(
                command.contains(Resize::REPLICAS),
                "--resize needs {} where the number goes",
                Resize::REPLICAS
            );
            let program = Program::new(vec!["sh".to_owned(), command.clone()])?;
            program.note_secrets(secrets);
            files.extend(inputs::of_program(&program));
            ReplicaSource::Resized(Resize {
                command,
                settle: args.settle,
                time_limit: args.spawn.ready_timeout,
            })
        }
    };
    let counts = match (&replica_source, &plan.target.address) {
        _ if !args.replicas.is_empty() => args.replicas,
        (ReplicaSource::Listed, Address::Http(urls)) if urls.len() > 1 => doubling_to(urls.len()),
        _ => doubling_to(DEFAULT_MOST),
    };
    let output = args.output.prepare("scale", &files)?;
    let stop = interruption()?;
    let tell = &mut progress::teller(&output, secrets);
    let document =
        experiment::scale(&plan, &replica_source, &counts, args.search.max_rate, &stop, tell)?;
    output.finish(document, secrets)
}

fn doubling_to(most: usize) -> Vec<usize> {
    (0..).map(|power| 1 << power).take_while(|count| *count < most).chain([most]).collect()
}
