//! A closed loop: each caller starts a flow as soon as its last one has ended.

use std::{
    cell::Cell,
    rc::Rc,
    time::{Duration, Instant},
};

use tokio::task::JoinSet;

use crate::{
    load::{
        in_flight::Permit,
        schedule::{self, Partition},
        worker::{Start, Worker},
    },
    scenario::Load,
};

/// Keeps a closed loop from spinning on a server that refuses connections.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_millis(10);

/// Runs this worker's callers, those with the given ranks. Returns the next unused flow number.
pub async fn closed_loop(
    worker: &Rc<Worker>,
    load: &Rc<Load>,
    partition: Partition,
    ranks: impl Iterator<Item = usize>,
    first_number: u64,
) -> u64 {
    let number = Rc::new(Cell::new(first_number + partition.index));
    let quota = Rc::new(Cell::new(load.calls.map_or(u64::MAX, |calls| partition.share(calls))));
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
                    let number = number.replace(number.get() + partition.count);
                    let finish = worker
                        .flow(&mut caller, Permit::default(), number, Start::Now { is_measured })
                        .await;
                    worker.recorder.borrow_mut().flow_ended(now, finish.at);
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
