//! The flags that say who runs the target: `--spawn` and `--pid`.

use std::time::Duration;

use anyhow::{bail, ensure};

use super::plan::PlanArgs;
use crate::{
    experiment::Hosting,
    input::Secrets,
    scenario::{Defaults, Plan},
    system::fleet::{Launch, PORT},
    targets::{Address, Program},
};

pub const REPLICAS: &str = "Replicas and resources";
const MAX_REPLICAS: u64 = 1024;

#[derive(clap::Args)]
#[command(next_help_heading = REPLICAS)]
pub struct SpawnArgs {
    /// A shell command that starts one HTTP replica on 127.0.0.1:{port}
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["url", "command", "config", "processes"])]
    spawn: Option<String>,
    /// The path of a spawned replica's MCP endpoint
    #[arg(long, value_name = "PATH", default_value = "/mcp", requires = "spawn")]
    spawn_path: String,
    /// How long replicas may take to answer
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = wait)]
    pub ready_timeout: Duration,
}

#[derive(clap::Args)]
#[command(next_help_heading = REPLICAS)]
pub struct HostingArgs {
    #[command(flatten)]
    spawn: SpawnArgs,
    /// How many replicas to spawn [default: 1]
    #[arg(long, value_name = "N", value_parser = replica_count())]
    replicas: Option<usize>,
    /// Sample the CPU, memory and open files of this process and its descendants; repeat it for several
    #[arg(long, value_name = "PID", conflicts_with = "spawn")]
    pid: Vec<u32>,
}

impl SpawnArgs {
    pub fn plan(
        &self,
        args: &PlanArgs,
        defaults: Defaults,
        secrets: &Secrets,
    ) -> anyhow::Result<(Plan, Option<Launch>)> {
        let Some(command) = &self.spawn else {
            return Ok((args.plan_with(None, defaults, secrets)?, None));
        };
        ensure!(
            command.contains(PORT),
            "--spawn needs {PORT} where the server takes its port, as in 'node server.js --port {PORT}' or 'PORT={PORT} npm start'"
        );
        // As the plan's address, the command gets --env and --cwd, and its secrets are noted.
        let shell = Program::new(["sh", "-c", command].map(str::to_owned).into())?;
        let plan = args.plan_with(Some(Address::Stdio(shell)), defaults, secrets)?;
        let Address::Stdio(program) = plan.target.address.clone() else {
            bail!("--spawn takes no URL")
        };
        let path = format!("/{}", self.spawn_path.trim_start_matches('/'));
        Ok((plan, Some(Launch { program, path, time_limit: self.ready_timeout })))
    }
}

impl HostingArgs {
    pub fn plan(
        &self,
        args: &PlanArgs,
        defaults: Defaults,
        secrets: &Secrets,
    ) -> anyhow::Result<(Plan, Hosting)> {
        let (plan, launch) = self.spawn.plan(args, defaults, secrets)?;
        let hosting = match launch {
            Some(launch) => Hosting::Spawned { launch, replicas: self.replicas.unwrap_or(1) },
            None if self.replicas.is_some() => bail!("--replicas needs --spawn to start them"),
            None => Hosting::AsPlanned { pids: self.pid.clone() },
        };
        Ok((plan, hosting))
    }
}

pub fn replica_count() -> clap::builder::RangedU64ValueParser<usize> {
    (1..=MAX_REPLICAS).into()
}

pub fn wait(text: &str) -> anyhow::Result<Duration> {
    let time = humantime::parse_duration(text)?;
    ensure!(time <= Duration::from_hours(24), "the most is 24h");
    Ok(time)
}
