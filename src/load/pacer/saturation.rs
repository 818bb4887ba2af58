//! Whether this thread has been working nearly all the time, of late.

use std::time::{Duration, Instant};

use crate::system::resources::thread_cpu_time;

pub struct Saturation {
    /// When the period began, with the time spent not waiting for work, and on a core, until then.
    since: (Instant, [Duration; 2]),
    is_saturated: bool,
}

impl Saturation {
    const PERIOD: Duration = Duration::from_millis(200);
    const BUSY_SHARE: f64 = 0.9;
    /// A thread that shares its core with the server is saturated with less; one that is merely starved is not.
    const CPU_SHARE: f64 = 0.3;

    pub fn new() -> Self {
        Self { since: (Instant::now(), Self::spent()), is_saturated: false }
    }

    fn spent() -> [Duration; 2] {
        [
            tokio::runtime::Handle::current().metrics().worker_total_busy_duration(0),
            thread_cpu_time(),
        ]
    }

    pub fn is_saturated(&mut self, now: Instant) -> bool {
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
