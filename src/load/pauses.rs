//! The time in which a worker thread should have run and did not, as when the process is stopped,
//! its virtual machine is paused, or other programs take all the cores.
//!
//! Replies wait unread during such a pause, so it must not count against the server.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use crate::system::resources::thread_cpu_time;

/// An idle worker wakes this often, so that a longer absence can only be a pause.
pub const HEARTBEAT: Duration = Duration::from_millis(50);
/// Timers fire a little late on any machine.
const TOLERANCE: Duration = Duration::from_millis(25);

/// A clock that advances only while its thread is paused. The difference between two readings
/// is the pause in between.
pub struct PauseClock {
    total: Cell<Duration>,
    last_read: Cell<Instant>,
    /// Processor time costs a system call to read, so that is done once in a heartbeat.
    next_check: Cell<Instant>,
    cpu_at_last_check: Cell<Duration>,
}

impl PauseClock {
    pub fn new(now: Instant) -> Self {
        Self {
            total: Cell::default(),
            last_read: Cell::new(now),
            next_check: Cell::new(now + HEARTBEAT),
            cpu_at_last_check: Cell::new(thread_cpu_time()),
        }
    }

    #[inline]
    pub fn read(&self, now: Instant) -> Duration {
        if now >= self.next_check.get() {
            self.check(now, thread_cpu_time());
        }
        self.last_read.set(now);
        self.total.get()
    }

    /// An idle thread has to read the clock by then.
    pub fn next_check(&self) -> Instant {
        self.next_check.get()
    }

    #[cold]
    fn check(&self, now: Instant, cpu: Duration) {
        let overdue = now - self.next_check.replace(now + HEARTBEAT);
        // Work is no pause, or a server could extend its deadlines by keeping us busy.
        let worked = cpu.saturating_sub(self.cpu_at_last_check.replace(cpu));
        let absent = (overdue + HEARTBEAT).saturating_sub(worked);
        if absent > HEARTBEAT + TOLERANCE {
            self.total.update(|total| total + absent.min(now - self.last_read.get()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pause, in milliseconds, after checks at these times with this processor time so far.
    fn pause_after(checks: &[(u64, u64)]) -> u128 {
        let (start, ms) = (Instant::now(), Duration::from_millis);
        let clock = PauseClock::new(start);
        clock.cpu_at_last_check.take();
        for &(at, cpu) in checks {
            clock.check(start + ms(at), ms(cpu));
            clock.last_read.set(start + ms(at));
        }
        clock.total.get().as_millis()
    }

    #[test]
    fn only_a_long_absence_is_a_pause() {
        assert_eq!(pause_after(&[(50, 0), (101, 0), (170, 0)]), 0, "idle");
        assert_eq!(pause_after(&[(25, 25), (1025, 1020)]), 0, "busy");
        assert_eq!(pause_after(&[(25, 0), (1025, 0), (1050, 0)]), 1000, "stopped");
        assert_eq!(pause_after(&[(500, 100), (525, 100), (725, 100)]), 600, "starved twice");
    }
}
