//! Worker threads that are connected to one target, and ready for any load.

use std::{
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
    time::{Duration, Instant, SystemTime},
};

use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;

use super::{
    Collector, Error, Observer, Supervisor, diagnosis,
    measured::Measured,
    messages::{Order, Report},
    schedule,
    thread::Thread,
    window::Window,
};
use crate::{
    client::{self, Survey},
    result::Warning,
    scenario::{Load, Pace, Plan},
    system::resources::{raise_file_limit, spare_descriptors},
    targets::{Address, Target},
    transport,
    workload::Script,
};

/// Time for every worker to hear when the run begins.
const HEAD_START: Duration = Duration::from_millis(2);
/// Connections are opened this long before `--start-at`, which is too short for them to go stale.
const PREPARATION: Duration = Duration::from_secs(1);
/// A run has about this many intervals, each between the two lengths.
const INTERVALS: u32 = 20;
const INTERVAL_LENGTHS: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(1));
const INTERVAL_OF_COUNTED_RUN: Duration = Duration::from_millis(250);

/// Dropping it ends its sessions and its processes.
pub struct Generator {
    threads: Threads,
    target: Arc<Target>,
    survey: Survey,
    script: Arc<Script>,
    stop: CancellationToken,
}

impl Generator {
    /// Negotiates with the plan's target, and binds the workload to its tools. Cancelling `stop` interrupts any later run.
    pub fn connect(plan: &Plan, stop: &CancellationToken) -> Result<Self, Error> {
        raise_file_limit();
        let target = Arc::new(plan.target.clone());
        let count = match &target.address {
            // A pipe has one reader.
            Address::Stdio(program) => plan.load.threads.min(program.processes),
            Address::Http(_) => plan.load.threads,
        };
        let threads = Threads::spawn(&target, count.max(1), stop)?;
        threads.order(..1, || Order::Survey(plan.workload.capabilities()));
        let Report::Surveyed(survey) = threads.next_report()? else {
            unreachable!("a survey is the first report")
        };
        let script = plan.workload.bind(&survey.tools, survey.mirrors_headers(), plan.load.seed)?;
        if script.listen.is_some() && !survey.info.protocol.is_modern() {
            return Err(Error::LegacySubscriptions(survey.info.protocol));
        }
        threads.order(1.., || Order::Join(survey.negotiated.clone()));
        Ok(Self { threads, target, survey: *survey, script: Arc::new(script), stop: stop.clone() })
    }

    pub fn survey(&self) -> &Survey {
        &self.survey
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.is_cancelled()
    }

    /// Applies `load`, and waits for its last call. The number of threads stays that of the plan.
    pub fn run(&mut self, load: &Load, observer: &mut dyn Observer) -> Result<Measured, Error> {
        self.run_under(&mut (), load, observer)
    }

    /// Like [`Self::run`], with a `supervisor` that may end the run early or add to its result.
    pub fn run_under(
        &mut self,
        supervisor: &mut dyn Supervisor,
        load: &Load,
        observer: &mut dyn Observer,
    ) -> Result<Measured, Error> {
        let start_at =
            load.start_at.map(|start_at| self.await_preparation(start_at)).transpose()?;
        let _spare = spare_descriptors();
        self.threads.order(.., || Order::Prepare(load.clone(), Arc::clone(&self.script)));
        let mut pids = Vec::new();
        for _ in 0..self.threads.orders.len() {
            if let Report::Ready(more) = self.threads.next_report()? {
                pids.extend(more);
            }
        }
        let opens =
            start_at.unwrap_or(Instant::now()).max(Instant::now() + HEAD_START) + load.warmup;
        let length = schedule::window(load).map(Duration::from_secs_f64);
        let interval = length.map_or(INTERVAL_OF_COUNTED_RUN, |length| {
            (length / INTERVALS).clamp(INTERVAL_LENGTHS.0, INTERVAL_LENGTHS.1)
        });
        let window = Window { opens, closes: length.map(|length| opens + length), interval };
        let mut collector = Collector::new(
            window,
            SystemTime::now() + (opens - Instant::now()),
            self.threads.orders.len(),
        );
        let (witness, halt) = (supervisor.starting(opens, &pids), self.threads.stop.child_token());
        self.threads.order(.., || Order::Go(window, halt.clone(), witness.clone()));
        observer.started(opens, &pids);
        let done = loop {
            match self.threads.next_report()? {
                Report::Interval(index, tally) => collector.add(index, &tally),
                Report::Done(done) => collector.finish_worker(done),
                _ => unreachable!("a running worker reports only intervals and its end"),
            }
            while collector.close_interval() {
                observer.progressed(&collector);
                if !halt.is_cancelled() && supervisor.review(&collector).is_break() {
                    halt.cancel();
                }
            }
            if let Some(done) = collector.done() {
                break done;
            }
        };
        let was_interrupted = self.is_stopped();
        let mut warnings = done.iter().flat_map(|done| done.warnings.clone()).collect::<Vec<_>>();
        let last_ended = done.iter().map(|done| done.last_ended).max().unwrap_or(opens);
        let paused = done.iter().map(|done| done.paused).max().unwrap_or_default();
        let ended = match (load.calls, &load.pace) {
            _ if halt.is_cancelled() => Instant::now(),
            // The last call has its share of the window, like any other.
            (Some(calls), Pace::Even) => {
                last_ended.max(opens + Duration::from_secs_f64(calls as f64 / load.stages[0].from))
            }
            _ => window.closes.unwrap_or(last_ended),
        };
        let mut measurement = collector.finish(ended);
        measurement.tally.paused_s = paused.as_secs_f64();
        warnings.extend(diagnosis::warnings(&measurement, load, &self.target));
        warnings.extend(
            self.script
                .unchecked
                .first()
                .map(|_| Warning::new("output_schema_unchecked", self.script.unchecked.join(" "))),
        );
        let mut measured =
            Measured { measurement, warnings: diagnosis::first_of_each(warnings), was_interrupted };
        supervisor.amend(&mut measured);
        observer.finished(&measured);
        Ok(measured)
    }

    /// Ends the legacy HTTP sessions now, so that the result can warn of those that stay open.
    pub(super) fn end_sessions(&mut self) -> Vec<Warning> {
        self.threads.order(.., || Order::EndSessions);
        let reports = self.threads.orders.iter().map_while(|_| match self.threads.next_report() {
            Ok(Report::SessionsEnded(warnings)) => Some(warnings),
            _ => None,
        });
        reports.flatten().collect()
    }

    /// Waits until it is time to prepare for `start_at`, and returns that moment on the monotonic clock.
    fn await_preparation(&self, start_at: SystemTime) -> Result<Instant, Error> {
        let wait = match start_at.duration_since(SystemTime::now()) {
            Ok(wait) => wait,
            Err(passed) if passed.duration() < PREPARATION => Duration::ZERO,
            Err(passed) => {
                return Err(Error::StartPassed(
                    Duration::from_secs(passed.duration().as_secs()).into(),
                ));
            }
        };
        let start = Instant::now() + wait;
        let runtime = transport::runtime()?;
        let waited = runtime.block_on(async {
            self.stop
                .run_until_cancelled(tokio::time::sleep(wait.saturating_sub(PREPARATION)))
                .await
        });
        waited.map(|()| start).ok_or(client::Error::Interrupted.into())
    }
}

struct Threads {
    orders: Vec<UnboundedSender<Order>>,
    reports: mpsc::Receiver<Report>,
    handles: Vec<JoinHandle<()>>,
    stop: CancellationToken,
}

impl Threads {
    fn spawn(target: &Arc<Target>, count: usize, stop: &CancellationToken) -> Result<Self, Error> {
        let (reporter, reports) = mpsc::channel();
        let mut threads =
            Self { orders: Vec::new(), reports, handles: Vec::new(), stop: stop.child_token() };
        for index in 0..count {
            let (orders, inbox) = unbounded_channel();
            let worker = Thread {
                index,
                count,
                target: Arc::clone(target),
                reports: reporter.clone(),
                stop: threads.stop.clone(),
            };
            threads.handles.push(
                thread::Builder::new()
                    .name(format!("worker-{index}"))
                    .spawn(|| worker.main(inbox))?,
            );
            threads.orders.push(orders);
        }
        Ok(threads)
    }

    fn order(
        &self,
        to: impl std::slice::SliceIndex<[UnboundedSender<Order>], Output = [UnboundedSender<Order>]>,
        order: impl Fn() -> Order,
    ) {
        // A thread that has gone has reported why.
        self.orders[to].iter().for_each(|thread| drop(thread.send(order())));
    }

    fn next_report(&self) -> Result<Report, Error> {
        match self.reports.recv() {
            Ok(Report::Failed(error)) => Err(error),
            Ok(report) => Ok(report),
            Err(gone) => Err(std::io::Error::other(gone).into()),
        }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.stop.cancel();
        self.orders.clear();
        self.handles.drain(..).for_each(|handle| drop(handle.join()));
    }
}
