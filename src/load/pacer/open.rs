//! An open loop: flows start at their planned times, or wait in a backlog.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    rc::Rc,
    time::{Duration, Instant},
};

use super::saturation::Saturation;
use crate::{
    client::Caller,
    load::{
        in_flight::Permit,
        recorder::{CallOutcome, Timing},
        schedule::{Arrivals, Partition},
        worker::{Start, Worker},
    },
    result::Event,
    scenario::Load,
    workload::Vars,
};

/// The most calls of one worker that wait for a connection. Further ones are dropped.
pub const MAX_BACKLOG: usize = 100_000;
/// The most flows of one worker that have begun, thinking ones included. Further ones wait.
const MAX_FLOWS: usize = 100_000;
/// After this many overdue calls, the pacer lets replies be read.
const BURST: usize = 64;

/// Starts this worker's flows at their planned times. Returns the next unused flow number.
pub async fn open_loop(
    worker: &Rc<Worker>,
    load: &Load,
    partition: Partition,
    first_number: u64,
) -> u64 {
    let mut pacer = Pacer {
        worker,
        callers: Rc::default(),
        backlog: VecDeque::new(),
        saturation: Saturation::new(),
    };
    let mut arrivals = Arrivals::new(load, partition, first_number).peekable();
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
                Timing {
                    step,
                    is_measured: arrival.at >= 0.0,
                    planned,
                    lag: now - planned,
                    paused: Duration::ZERO,
                },
                now,
            );
            next_number = arrival.number + 1;
        }
        let next_arrival = arrivals.peek().map(|arrival| worker.instant(arrival.at));
        let next_expiry =
            pacer.backlog.front().map(|waiting| waiting.timing.planned + worker.timeout);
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
                () = worker.in_flight.pacer_woken(!pacer.backlog.is_empty()) => {}
            },
        }
    }
    for Waiting { timing, .. } in pacer.backlog.drain(..) {
        worker.recorder.borrow_mut().ended(&timing, &CallOutcome::Cancelled, None, Instant::now());
    }
    pacer.callers.are_awaited.set(true);
    while pacer.callers.busy.get() > 0 {
        worker.in_flight.pacer_woken(false).await;
    }
    next_number
}

struct Pacer<'a> {
    worker: &'a Rc<Worker>,
    callers: Rc<Callers>,
    backlog: VecDeque<Waiting>,
    saturation: Saturation,
}

/// A flow that is due, and has no connection yet.
#[derive(Clone, Copy)]
struct Waiting {
    number: u64,
    timing: Timing,
    /// The pause clock when it began to wait.
    paused_before: Duration,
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
            && let Some(permit) = self.permit()
        {
            self.start(permit, number, Start::Planned { timing, waited: false });
        } else if self.backlog.len() < MAX_BACKLOG {
            recorder.count(Event::WaitedForConnection, &timing);
            let paused_before = self.worker.pauses.read(now);
            self.backlog.push_back(Waiting { number, timing, paused_before });
        } else {
            recorder.ended(&timing, &CallOutcome::Dropped(Event::DroppedAtBacklogLimit), None, now);
        }
    }

    fn serve_backlog(&mut self, now: Instant) {
        let worker = self.worker;
        while let Some(Waiting { timing, .. }) =
            self.backlog.pop_front_if(|waiting| waiting.timing.planned + worker.timeout <= now)
        {
            worker.recorder.borrow_mut().ended(
                &timing,
                &CallOutcome::Dropped(Event::DroppedAtDeadline),
                None,
                now,
            );
        }
        while let Some(&Waiting { number, mut timing, paused_before }) = self.backlog.front()
            && let Some(permit) = self.permit()
        {
            self.backlog.pop_front();
            // A worker with no time to spare frees its connections late, so the wait is its own doing.
            if self.saturation.is_saturated(now) {
                timing.lag = now - timing.planned;
            } else {
                timing.lag += worker.pauses.read(now) - paused_before;
            }
            self.start(permit, number, Start::Planned { timing, waited: true });
        }
    }

    fn permit(&self) -> Option<Permit> {
        (self.callers.busy.get() < MAX_FLOWS).then(|| self.worker.in_flight.try_enter())?
    }

    fn start(&self, permit: Permit, number: u64, start: Start) {
        let (worker, callers) = (Rc::clone(self.worker), Rc::clone(&self.callers));
        callers.busy.update(|busy| busy + 1);
        tokio::task::spawn_local(async move {
            let mut caller = callers.idle.borrow_mut().pop().unwrap_or_else(|| worker.new_caller());
            worker.flow(&mut caller, permit, number, start).await;
            callers.idle.borrow_mut().push(caller);
            if callers.busy.replace(callers.busy.get() - 1) == MAX_FLOWS
                || callers.are_awaited.get()
            {
                worker.in_flight.wake_pacer();
            }
        });
    }
}
