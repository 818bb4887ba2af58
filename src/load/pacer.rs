//! When flows start: on a schedule in an open loop, or as soon as a caller is free in a closed one.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    rc::Rc,
    time::{Duration, Instant},
};

use tokio::task::JoinSet;

use super::{
    gate::Seat,
    recorder::{Outcome, Timing},
    schedule::{self, Arrivals, Lane},
    worker::{Start, Worker},
};
use crate::{
    client::Caller,
    result::Event,
    scenario::{Load, Vars},
    system::resources::thread_cpu_time,
};

/// The most calls of one worker that wait for a connection. Further ones are dropped.
pub const MAX_BACKLOG: usize = 100_000;
/// The most flows of one worker that have begun, thinking ones included. Further ones wait.
const MAX_FLOWS: usize = 100_000;
/// After this many overdue calls, the pacer lets replies be read.
const BURST: usize = 64;
/// Keeps a closed loop from spinning on a server that refuses connections.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_millis(10);

/// Runs this worker's callers, those with the given ranks. Returns the next unused flow number.
pub async fn closed_loop(
    worker: &Rc<Worker>,
    load: &Rc<Load>,
    lane: Lane,
    ranks: impl Iterator<Item = usize>,
    first_number: u64,
) -> u64 {
    let number = Rc::new(Cell::new(first_number + lane.index));
    let quota = Rc::new(Cell::new(load.calls.map_or(u64::MAX, |calls| lane.share(calls))));
    let mut callers = JoinSet::new();
    for rank in ranks {
        let (worker, load, number, quota) =
            (Rc::clone(worker), Rc::clone(load), Rc::clone(&number), Rc::clone(&quota));
        callers.spawn_local(async move {
            let mut caller = worker.new_caller();
            let mut now = Instant::now();
            while let Some((from, until)) = schedule::shift(&load, rank, worker.offset(now)) {
                let is_measured = until > 0.0;
                let (from, until) =
                    (worker.instant(from), until.is_finite().then(|| worker.instant(until)));
                if from > now && !worker.rest(&caller, from).await {
                    return;
                }
                now = now.max(from);
                while until.is_none_or(|until| now < until) {
                    if worker.is_stopped()
                        || (is_measured && quota.replace(quota.get().saturating_sub(1)) == 0)
                    {
                        return;
                    }
                    let number = number.replace(number.get() + lane.count);
                    let finish = worker
                        .flow(&mut caller, Seat::default(), number, Start::Now { is_measured })
                        .await;
                    now = finish.at;
                    if finish.sent_nothing {
                        now += PAUSE_AFTER_REFUSAL;
                        worker.rest(&caller, now).await;
                    }
                }
                // Past any rounding, so that the same shift is not found again.
                now += Duration::from_nanos(10);
            }
        });
    }
    callers.join_all().await;
    number.get()
}

/// Starts this worker's flows at their planned times. Returns the next unused flow number.
pub async fn open_loop(worker: &Rc<Worker>, load: &Load, lane: Lane, first_number: u64) -> u64 {
    let mut pacer = Pacer {
        worker,
        callers: Rc::default(),
        backlog: VecDeque::new(),
        saturation: Saturation::new(),
    };
    let mut arrivals = Arrivals::new(load, lane, first_number).peekable();
    let (mut vars, mut next_number) = (Vars::default(), first_number);
    while !worker.is_stopped() {
        let now = Instant::now();
        pacer.serve_backlog(now);
        for arrival in
            std::iter::from_fn(|| arrivals.next_if(|arrival| worker.instant(arrival.at) <= now))
                .take(BURST)
        {
            let (step, planned) =
                (worker.script.begin(arrival.number, &mut vars).start, worker.instant(arrival.at));
            pacer.admit(
                arrival.number,
                Timing { step, is_measured: arrival.at >= 0.0, planned, lag: now - planned },
                now,
            );
            next_number = arrival.number + 1;
        }
        let next_arrival = arrivals.peek().map(|arrival| worker.instant(arrival.at));
        let next_expiry = pacer.backlog.front().map(|(_, timing)| timing.planned + worker.timeout);
        match next_arrival
            .into_iter()
            .chain(next_expiry)
            .min()
            .or(worker.window.closes.filter(|&closes| closes > now))
        {
            None => break,
            Some(overdue) if overdue <= now => tokio::task::yield_now().await,
            Some(next) => tokio::select! {
                biased;
                () = worker.client.context().timer.sleep_until(next) => {}
                () = worker.gate.pacer_woken(!pacer.backlog.is_empty()) => {}
            },
        }
    }
    for (_, timing) in pacer.backlog.drain(..) {
        worker.recorder.borrow_mut().ended(&timing, &Outcome::Cancelled, None, Instant::now());
    }
    pacer.callers.are_awaited.set(true);
    while pacer.callers.busy.get() > 0 {
        worker.gate.pacer_woken(false).await;
    }
    next_number
}

struct Pacer<'a> {
    worker: &'a Rc<Worker>,
    callers: Rc<Callers>,
    backlog: VecDeque<(u64, Timing)>,
    saturation: Saturation,
}

#[derive(Default)]
struct Callers {
    #[expect(clippy::vec_box, reason = "a caller moves in and out on every flow")]
    idle: RefCell<Vec<Box<Caller>>>,
    busy: Cell<usize>,
    /// The schedule is over, and the pacer waits for the last flows.
    are_awaited: Cell<bool>,
}

impl Pacer<'_> {
    fn admit(&mut self, number: u64, timing: Timing, now: Instant) {
        let mut recorder = self.worker.recorder.borrow_mut();
        recorder.scheduled(&timing);
        if self.backlog.is_empty()
            && let Some(seat) = self.seat()
        {
            self.start(seat, number, Start::Planned { timing, waited: false });
        } else if self.backlog.len() < MAX_BACKLOG {
            recorder.count(Event::WaitedForConnection, &timing);
            self.backlog.push_back((number, timing));
        } else {
            recorder.ended(&timing, &Outcome::Dropped(Event::DroppedAtBacklogLimit), None, now);
        }
    }

    fn serve_backlog(&mut self, now: Instant) {
        let worker = self.worker;
        while let Some((_, timing)) =
            self.backlog.pop_front_if(|(_, timing)| timing.planned + worker.timeout <= now)
        {
            worker.recorder.borrow_mut().ended(
                &timing,
                &Outcome::Dropped(Event::DroppedAtDeadline),
                None,
                now,
            );
        }
        while let Some(&(number, mut timing)) = self.backlog.front()
            && let Some(seat) = self.seat()
        {
            self.backlog.pop_front();
            // A worker with no time to spare frees its connections late, so the wait is its own doing.
            if self.saturation.is_saturated(now) {
                timing.lag = now - timing.planned;
            }
            self.start(seat, number, Start::Planned { timing, waited: true });
        }
    }

    fn seat(&self) -> Option<Seat> {
        (self.callers.busy.get() < MAX_FLOWS).then(|| self.worker.gate.try_enter())?
    }

    fn start(&self, seat: Seat, number: u64, start: Start) {
        let (worker, callers) = (Rc::clone(self.worker), Rc::clone(&self.callers));
        callers.busy.update(|busy| busy + 1);
        tokio::task::spawn_local(async move {
            let mut caller = callers.idle.borrow_mut().pop().unwrap_or_else(|| worker.new_caller());
            worker.flow(&mut caller, seat, number, start).await;
            callers.idle.borrow_mut().push(caller);
            if callers.busy.replace(callers.busy.get() - 1) == MAX_FLOWS
                || callers.are_awaited.get()
            {
                worker.gate.wake_pacer();
            }
        });
    }
}

/// Whether this thread has been working nearly all the time, of late.
struct Saturation {
    /// When the period began, with the time spent not waiting for work, and on a core, until then.
    since: (Instant, [Duration; 2]),
    is_saturated: bool,
}

impl Saturation {
    const PERIOD: Duration = Duration::from_millis(200);
    const BUSY_SHARE: f64 = 0.9;
    /// A thread that shares its core with the server is saturated with less; one that is merely starved is not.
    const CPU_SHARE: f64 = 0.3;

    fn new() -> Self {
        Self { since: (Instant::now(), Self::spent()), is_saturated: false }
    }

    fn spent() -> [Duration; 2] {
        [
            tokio::runtime::Handle::current().metrics().worker_total_busy_duration(0),
            thread_cpu_time(),
        ]
    }

    fn is_saturated(&mut self, now: Instant) -> bool {
        let (then, before) = self.since;
        if now - then >= Self::PERIOD {
            self.since = (now, Self::spent());
            let [busy, cpu] =
                [0, 1].map(|kind| (self.since.1[kind] - before[kind]).div_duration_f64(now - then));
            self.is_saturated = busy > Self::BUSY_SHARE && cpu > Self::CPU_SHARE;
        }
        self.is_saturated
    }
}

impl Worker {
    /// The moment that is this many seconds after the window opens.
    fn instant(&self, offset: f64) -> Instant {
        let distance = Duration::from_secs_f64(offset.abs());
        if offset < 0.0 { self.window.opens - distance } else { self.window.opens + distance }
    }

    fn offset(&self, at: Instant) -> f64 {
        (at - self.window.opens).as_secs_f64() - (self.window.opens - at).as_secs_f64()
    }
}
