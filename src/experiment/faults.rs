//! Does a scenario's faults to the replicas on time, and counts what each one costs.

use std::{
    sync::{
        Arc, Mutex, MutexGuard,
        mpsc::{self, RecvTimeoutError},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use super::Error;
use crate::{
    client::Trace,
    load::{Measured, Witness},
    result::{Outage, Warning},
    scenario::{Fault, FaultAction},
    stats::Unit,
    system::fleet::Fleet,
};

/// How often a replica that was asked to stop is looked at.
const POLL: Duration = Duration::from_millis(2);
/// A request that is written this soon after a process has ended can still cross the close of its connection.
const CROSSING: Duration = Duration::from_millis(10);

pub struct FaultInjector {
    fault_log: Arc<FaultLog>,
    fleet: Arc<Fleet>,
    opens: Instant,
    planned: usize,
    /// Dropping it ends the thread.
    leash: mpsc::Sender<()>,
    thread: JoinHandle<Vec<Warning>>,
}

#[derive(Default)]
struct FaultLog(Mutex<Vec<Entry>>);

/// A fault that has begun.
struct Entry {
    fault: Fault,
    began: Instant,
    /// When the process was seen to have ended.
    gone: Option<Instant>,
    in_flight: u64,
    lost: u64,
    /// The end of the latest lost call, or else the fault itself.
    troubled_until: Instant,
    recovered: Option<Instant>,
    rejoined: Option<Instant>,
}

impl FaultInjector {
    /// `replicas` is the number that are spawned.
    pub fn check(faults: &[Fault], replicas: Option<usize>) -> Result<(), Error> {
        match (faults.iter().map(|fault| fault.replica).max(), replicas) {
            (Some(_), None) => {
                Err(Error::unusable("faults need replicas that mcpvolley has started: use --spawn"))
            }
            (Some(highest), Some(count)) if highest >= count => Err(Error::unusable(format!(
                "a fault names replica {highest}, but they count from 0 and --replicas is {count}"
            ))),
            _ => Ok(()),
        }
    }

    pub fn start(fleet: &Arc<Fleet>, faults: &[Fault], opens: Instant) -> Self {
        let (leash, held) = mpsc::channel();
        let fault_log = Arc::<FaultLog>::default();
        let thread = thread::spawn({
            let (fault_log, fleet, faults) =
                (Arc::clone(&fault_log), Arc::clone(fleet), faults.to_vec());
            move || fault_log.inflict(&fleet, &faults, opens, &held)
        });
        Self { fault_log, fleet: Arc::clone(fleet), opens, planned: faults.len(), leash, thread }
    }

    pub fn witness(&self) -> Arc<dyn Witness> {
        self.fault_log.clone()
    }

    pub fn finish(self, measured: &mut Measured) {
        drop(self.leash);
        measured.warnings.extend(self.thread.join().expect("the thread does not panic"));
        let entries = self.fault_log.entries();
        for Entry { fault, .. } in entries.iter().filter(|entry| entry.gone.is_none()) {
            self.fleet.kill(fault.replica);
            let message =
                format!("Replica {} was still running at the end, after SIGTERM.", fault.replica);
            measured.warnings.push(Warning::new("replica_kept_running", message));
        }
        if entries.len() < self.planned && !measured.was_interrupted {
            let missed = Unit::count((self.planned - entries.len()) as u64, "fault");
            let message = format!("The run ended before {missed} of the scenario. Make it longer.");
            measured.warnings.push(Warning::new("fault_not_reached", message));
        }
        let outages: Vec<_> = entries.iter().map(|entry| entry.outage(self.opens)).collect();
        measured.warnings.extend(outages.iter().find_map(excess_loss));
        measured.measurement.faults = outages;
    }
}

impl FaultLog {
    fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.0.lock().expect("no holder panics")
    }

    /// Returns when `held` is let go.
    fn inflict(
        &self,
        fleet: &Fleet,
        faults: &[Fault],
        opens: Instant,
        held: &mpsc::Receiver<()>,
    ) -> Vec<Warning> {
        let (mut faults, mut warnings) = (faults.iter().peekable(), Vec::new());
        loop {
            while let Some(fault) = faults.next_if(|fault| opens + fault.at <= Instant::now()) {
                self.entries().push(Entry::new(fault));
                match fault.action {
                    FaultAction::Stop => fleet.terminate(fault.replica),
                    FaultAction::Kill | FaultAction::Restart => fleet.kill(fault.replica),
                }
                self.note_the_gone(fleet);
                if fault.action == FaultAction::Restart
                    && let Err(error) = fleet.relaunch(fault.replica)
                {
                    let message =
                        format!("Replica {} could not be started again: {error}", fault.replica);
                    warnings.push(Warning::new("restart_failed", message));
                }
            }
            let next = faults.peek().map(|fault| (opens + fault.at) - Instant::now());
            let poll = (!self.note_the_gone(fleet)).then_some(POLL);
            let wait = next.into_iter().chain(poll).min().unwrap_or(Duration::MAX);
            if held.recv_timeout(wait) != Err(RecvTimeoutError::Timeout) {
                self.note_the_gone(fleet);
                return warnings;
            }
        }
    }

    /// Returns whether every process that a fault has hit is gone.
    fn note_the_gone(&self, fleet: &Fleet) -> bool {
        let mut entries = self.entries();
        for entry in entries.iter_mut().filter(|entry| entry.gone.is_none()) {
            entry.gone = fleet.has_ended(entry.fault.replica).then(Instant::now);
        }
        entries.iter().all(|entry| entry.gone.is_some())
    }
}

impl Witness for FaultLog {
    fn call_ended(&self, is_ok: bool, trace: &Trace, ended: Instant) {
        let mut entries = self.entries();
        let begun = entries.partition_point(|entry| entry.began <= ended);
        let entries = &mut entries[..begun];
        // A call that failed between two rounds, or before its first, had no request out.
        let request = trace.visits.last().copied().zip(trace.sent_at);
        let holder =
            request.and_then(|request| entries.iter().position(|one| one.held(request, is_ok)));
        if let Some(holder) = holder {
            entries[holder].in_flight += 1;
        }
        if let (true, Some(request)) = (is_ok, request) {
            entries.iter_mut().for_each(|entry| entry.note_success(request, ended));
        } else if let Some(blamed) = holder.or(begun.checked_sub(1)) {
            let entry = &mut entries[blamed];
            entry.lost += 1;
            (entry.troubled_until, entry.recovered) = (entry.troubled_until.max(ended), None);
        }
    }
}

impl Entry {
    fn new(fault: &Fault) -> Self {
        let began = Instant::now();
        let (gone, in_flight, lost, recovered, rejoined) = Default::default();
        Self {
            fault: fault.clone(),
            began,
            gone,
            in_flight,
            lost,
            troubled_until: began,
            recovered,
            rejoined,
        }
    }

    /// Whether a request that ended after the fault was with the process that it hit.
    fn held(&self, (replica, sent): (usize, Instant), is_ok: bool) -> bool {
        let crossing = if is_ok { Duration::ZERO } else { CROSSING };
        replica == self.fault.replica && self.gone.is_none_or(|gone| sent <= gone + crossing)
    }

    fn note_success(&mut self, request @ (replica, sent): (usize, Instant), ended: Instant) {
        if sent >= self.troubled_until {
            self.recovered.get_or_insert(ended);
        }
        if replica == self.fault.replica && !self.held(request, true) {
            self.rejoined.get_or_insert(ended);
        }
    }

    fn outage(&self, opens: Instant) -> Outage {
        let since = |at: Instant| (at - self.began).as_secs_f64();
        Outage {
            action: self.fault.action,
            replica: self.fault.replica,
            at_s: (self.began - opens).as_secs_f64(),
            in_flight: self.in_flight,
            lost: self.lost,
            recovery_s: self.recovered.map(since),
            rejoined_s: self.rejoined.map(since),
        }
    }
}

fn excess_loss(outage: &Outage) -> Option<Warning> {
    let Outage { replica, in_flight, lost, .. } = *outage;
    (lost > in_flight).then(|| {
        let message = format!(
            "{} failed after the fault on replica {replica}, which held only {in_flight}. The rest needed a \
             session, a task or a key that only it had, or found the other replicas absent or overloaded.",
            Unit::count(lost, "call")
        );
        Warning::new("lost_beyond_in_flight", message)
    })
}
