//! Where each number of replicas comes from.

use std::{
    process::Command,
    thread,
    time::{Duration, Instant},
};

use tokio_util::sync::CancellationToken;

use crate::{
    client,
    experiment::{Error, Hosting, Testbed},
    load,
    scenario::Plan,
    system::{child::Child, fleet::Launch},
    targets::Address,
};

const POLL: Duration = Duration::from_millis(50);
const RETRY: Duration = Duration::from_millis(500);

#[derive(Clone, Debug)]
pub enum ReplicaSource {
    /// Started afresh for each count.
    Spawned(Launch),
    /// The first so many of the plan's URLs.
    Listed,
    /// Behind the plan's one URL.
    Resized(Resize),
}

#[derive(Clone, Debug)]
pub struct Resize {
    /// For the shell, with [`Self::REPLICAS`] in it.
    pub command: String,
    /// The wait after it, for the balancer to learn of the change.
    pub settle: Duration,
    /// How long the command may take, and then the target to answer.
    pub time_limit: Duration,
}

impl ReplicaSource {
    /// `counts` are in order.
    pub(super) fn check(&self, plan: &Plan, counts: &[usize]) -> Result<(), Error> {
        let (Some(1..), Some(&most)) = (counts.first(), counts.last()) else {
            return Err(Error::unusable(
                "give the numbers of replicas, from 1 up: --replicas 1,2,4",
            ));
        };
        let problem = match (self, &plan.target.address) {
            (Self::Spawned(_), _) => return Ok(()),
            (Self::Resized(_), Address::Http(urls)) if urls.len() == 1 => return Ok(()),
            (Self::Resized(_), _) => "--resize needs the one --url of the balancer".to_owned(),
            (Self::Listed, Address::Http(urls)) if urls.len() >= most => return Ok(()),
            (Self::Listed, _) => format!(
                "there is no source of {most} replicas: give --spawn 'CMD {{port}}', a --url for each, or --resize with a balancer's --url"
            ),
        };
        Err(Error::Unusable(problem))
    }

    pub(super) fn testbed(
        &self,
        plan: &Plan,
        replicas: usize,
        stop: &CancellationToken,
    ) -> Result<Testbed, Error> {
        match self {
            Self::Spawned(launch) => {
                Testbed::new(plan, &Hosting::Spawned { launch: launch.clone(), replicas }, stop)
            }
            Self::Listed => {
                let mut plan = plan.clone();
                if let Address::Http(urls) = &mut plan.target.address {
                    urls.truncate(replicas);
                }
                Testbed::new(&plan, &Hosting::default(), stop)
            }
            Self::Resized(resize) => {
                resize.apply(plan, replicas, stop)?;
                resize.connect(plan, stop)
            }
        }
    }
}

impl Resize {
    /// What stands for the number of replicas in the command.
    pub const REPLICAS: &str = "{replicas}";

    fn apply(&self, plan: &Plan, replicas: usize, stop: &CancellationToken) -> Result<(), Error> {
        let failed = |why: String| {
            let why = plan.target.secrets.redact(&why);
            Error::unusable(format!("--resize to {replicas} failed: {why}"))
        };
        let line = self.command.replace(Self::REPLICAS, &replicas.to_string());
        let child = Child::spawn(Command::new("sh").args(["-c", &line]));
        let mut child = child.map_err(|error| failed(error.to_string()))?;
        let deadline = Instant::now() + self.time_limit;
        let status = loop {
            match child.exit_status(POLL) {
                Some(status) => break status,
                None if stop.is_cancelled() => return Err(Error::interrupted()),
                None if Instant::now() > deadline => {
                    return Err(failed("it was still running at the --ready-timeout".to_owned()));
                }
                None => {}
            }
        };
        if !status.success() {
            return Err(failed(child.exit_report(RETRY).unwrap_or_default()));
        }
        // It may have started the replicas itself.
        child.release();
        pause(self.settle, stop)
    }

    fn connect(&self, plan: &Plan, stop: &CancellationToken) -> Result<Testbed, Error> {
        let deadline = Instant::now() + self.time_limit;
        loop {
            match Testbed::new(plan, &Hosting::default(), stop) {
                Err(Error::Load(load::Error::Client(client::Error::Target(_))))
                    if Instant::now() < deadline =>
                {
                    pause(RETRY, stop)?;
                }
                connected => return connected,
            }
        }
    }
}

fn pause(time: Duration, stop: &CancellationToken) -> Result<(), Error> {
    let until = Instant::now() + time;
    while Instant::now() < until && !stop.is_cancelled() {
        thread::sleep(POLL);
    }
    if stop.is_cancelled() { Err(Error::interrupted()) } else { Ok(()) }
}
