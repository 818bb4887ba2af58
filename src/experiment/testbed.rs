//! A generator, with the target's processes where they are known: started, sampled and made to fail.

use std::{ops::ControlFlow, sync::Arc, time::Instant};

use tokio_util::sync::CancellationToken;

use super::{Error, faults::FaultInjector, sampler::Sampler};
use crate::{
    load::{Collector, Generator, Measured, Observer, Supervisor, Witness},
    result::{Document, Measurement, TargetInfo, Warning},
    scenario::{FaultAction, Load, Plan},
    stats::Unit,
    system::{
        fleet::{Fleet, Launch},
        resources::raise_file_limit,
    },
    targets::Address,
};

/// Replicas and generator that keep this share of all cores busy are in each other's way.
const CROWDED: f64 = 0.75;

/// Who runs the target.
#[derive(Clone, Debug)]
pub enum Hosting {
    /// It is at the plan's address. `pids` are sampled, beside the processes of a stdio server.
    AsPlanned { pids: Vec<u32> },
    /// These replicas take the place of the plan's address.
    Spawned { launch: Launch, replicas: usize },
}

impl Default for Hosting {
    fn default() -> Self {
        Self::AsPlanned { pids: Vec::new() }
    }
}

/// Dropping it ends the generator's sessions, and then the replicas.
pub struct Testbed {
    pub(super) generator: Generator,
    site: Site,
}

struct Site {
    plan: Plan,
    fleet: Option<Arc<Fleet>>,
    pids: Vec<u32>,
    stop: CancellationToken,
}

impl Testbed {
    /// Starts any replicas, and connects.
    pub fn new(plan: &Plan, hosting: &Hosting, stop: &CancellationToken) -> Result<Self, Error> {
        let mut site =
            Site { plan: plan.clone(), fleet: None, pids: Vec::new(), stop: stop.clone() };
        match hosting {
            Hosting::AsPlanned { pids } => {
                FaultInjector::check(&plan.faults, None)?;
                Sampler::check(pids)?;
                site.pids.clone_from(pids);
            }
            Hosting::Spawned { launch, replicas } => {
                FaultInjector::check(&plan.faults, Some(*replicas))?;
                raise_file_limit();
                let fleet = Fleet::start(launch, *replicas, stop);
                let fleet = fleet.map_err(|error| Error::of_fleet(error, plan))?;
                site.plan.target.address = Address::Http(fleet.urls());
                // Each has a URL of its own, which is how faults know its calls.
                site.plan.target.replica_header = None;
                site.fleet = Some(Arc::new(fleet));
            }
        }
        Ok(Self { generator: Generator::connect(&site.plan, stop)?, site })
    }

    pub fn target(&self) -> &TargetInfo {
        &self.generator.survey().info
    }

    /// Runs every repetition of the plan, each with its faults, and judges its thresholds.
    pub fn run(&mut self, observer: &mut dyn Observer) -> Result<Document, Error> {
        let site = &self.site;
        self.generator.repeat(&site.plan, |generator, load| {
            site.restore()?;
            site.measure(generator, load, &mut |_| ControlFlow::Continue(()), observer)
        })
    }

    /// One run with the plan's faults, which `review` may end early.
    pub(super) fn measure(&mut self, load: &Load, review: Review) -> Result<Measured, Error> {
        self.site.measure(&mut self.generator, load, review, &mut ())
    }

    /// Brings back the replicas that have ended.
    pub(super) fn restore(&self) -> Result<(), Error> {
        self.site.restore()
    }
}

pub(super) type Review<'a> = &'a mut dyn FnMut(&Collector) -> ControlFlow<()>;

impl Site {
    fn restore(&self) -> Result<(), Error> {
        let ended =
            self.fleet.iter().filter(|fleet| (0..fleet.size()).any(|one| fleet.has_ended(one)));
        let restored = ended.into_iter().try_for_each(|fleet| fleet.restore(&self.stop));
        restored.map_err(|error| Error::of_fleet(error, &self.plan))
    }

    fn measure(
        &self,
        generator: &mut Generator,
        load: &Load,
        review: Review,
        observer: &mut dyn Observer,
    ) -> Result<Measured, Error> {
        let sampler = Sampler::new(self.pids.clone(), self.fleet.clone(), load.shard.count);
        let mut monitors = RunMonitors { site: self, sampler, injector: None, review };
        Ok(generator.run_under(&mut monitors, load, observer)?)
    }
}

/// All that goes on beside one run.
struct RunMonitors<'a, 'b> {
    site: &'a Site,
    sampler: Sampler,
    injector: Option<FaultInjector>,
    review: Review<'b>,
}

impl Supervisor for RunMonitors<'_, '_> {
    fn starting(&mut self, opens: Instant, pids: &[u32]) -> Option<Arc<dyn Witness>> {
        self.sampler.start(opens, pids);
        let Site { plan, fleet, .. } = self.site;
        let fleet = fleet.as_ref().filter(|_| !plan.faults.is_empty())?;
        Some(self.injector.insert(FaultInjector::start(fleet, &plan.faults, opens)).witness())
    }

    fn review(&mut self, so_far: &Collector) -> ControlFlow<()> {
        self.sampler.progressed(so_far);
        (self.review)(so_far)
    }

    fn amend(&mut self, measured: &mut Measured) {
        self.sampler.finish(measured);
        self.injector.take().into_iter().for_each(|injector| injector.finish(measured));
        if let Some(fleet) = &self.site.fleet {
            measured.warnings.extend(crash(fleet, &measured.measurement, &self.site.plan));
            measured.warnings.extend(crowding(fleet.size(), &measured.measurement));
        }
    }
}

fn crash(fleet: &Fleet, measurement: &Measurement, plan: &Plan) -> Option<Warning> {
    let was_stopped = |replica| {
        let latest = measurement.faults.iter().rfind(|fault| fault.replica == replica);
        latest.is_some_and(|fault| fault.action == FaultAction::Stop)
    };
    let mut replicas = (0..fleet.size()).filter(|&replica| !was_stopped(replica));
    let (replica, exit_report) = replicas.find_map(|one| Some((one, fleet.exit_report(one)?)))?;
    let exit_report = plan.target.secrets.excerpt(&exit_report);
    Some(Warning::new("replica_ended", format!("Replica {replica} ended by itself: {exit_report}")))
}

fn crowding(replicas: usize, measurement: &Measurement) -> Option<Warning> {
    let cores = std::thread::available_parallelism().ok()?.get();
    let Measurement { generator, resources, .. } = measurement;
    let busy = resources.as_ref()?.cores()? + generator.busiest * generator.threads as f64;
    let is_crowded = busy >= cores as f64 * CROWDED;
    (is_crowded || replicas + generator.threads > cores).then(|| {
        let message = format!(
            "{} and {} compete for {}, and kept {} of that busy. {}",
            Unit::count(replicas as u64, "replica"),
            Unit::count(generator.threads as u64, "generator thread"),
            Unit::count(cores as u64, "core"),
            Unit::Share.show((busy / cores as f64).min(1.0)),
            match is_crowded {
                true => "The limit may be this machine's: run the replicas elsewhere, and give their URLs.",
                false => "That adds to latency, and sets the limit as it nears 100%.",
            }
        );
        Warning::new("shared_cores", message)
    })
}
