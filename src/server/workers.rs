//! A queue in front of identical workers, as arithmetic: the source of an exact capacity.

use std::{
    collections::VecDeque,
    num::NonZeroUsize,
    time::{Duration, Instant},
};

pub struct Workers {
    service_time: Duration,
    count: Option<NonZeroUsize>,
    /// The last finish of each worker used so far. Equal service times keep it sorted.
    finishes: VecDeque<Instant>,
}

impl Workers {
    /// Without a `count`, no call waits for another.
    pub fn new(service_time: Duration, count: Option<NonZeroUsize>) -> Self {
        Self { service_time, count, finishes: VecDeque::new() }
    }

    /// When a call that arrives now finishes. A late wake-up delays no later call, so there is no drift.
    pub fn admit(&mut self, arrival: Instant) -> Instant {
        let Some(count) = self.count else { return arrival + self.service_time };
        let last_finish = (self.finishes.len() == count.get()).then(|| self.finishes.pop_front());
        let finish =
            last_finish.flatten().map_or(arrival, |last| last.max(arrival)) + self.service_time;
        self.finishes.push_back(finish);
        finish
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finishes(workers: usize, arrivals_ms: &[u64]) -> Vec<u128> {
        let start = Instant::now();
        let mut workers = Workers::new(Duration::from_millis(10), NonZeroUsize::new(workers));
        let finish = |ms: &u64| workers.admit(start + Duration::from_millis(*ms)) - start;
        arrivals_ms.iter().map(finish).map(|finish| finish.as_millis()).collect()
    }

    #[test]
    fn a_call_starts_at_its_arrival_or_when_the_first_worker_frees() {
        assert_eq!(finishes(2, &[0, 1, 2, 3, 4, 100]), [10, 11, 20, 21, 30, 110]);
    }

    #[test]
    fn without_a_count_nothing_queues() {
        assert_eq!(finishes(0, &[0, 0, 1]), [10, 10, 11]);
    }

    #[test]
    fn a_backlog_drains_at_exactly_the_capacity() {
        assert_eq!(finishes(4, &[0; 400]).last(), Some(&1000));
    }
}
