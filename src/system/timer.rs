//! Any number of precise sleeps on one alarm.

use std::{
    collections::BTreeMap,
    io,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Poll, Waker},
    time::Instant,
};

use super::platform::Alarm;

/// A timer that wakes within tens of microseconds on Linux. Clones share one alarm.
#[derive(Clone)]
pub struct Timer(Arc<Shared>);

struct Shared {
    alarm: Alarm,
    sleepers: Mutex<Sleepers>,
}

#[derive(Default)]
struct Sleepers {
    by_deadline: BTreeMap<(Instant, u64), Waker>,
    next_serial: u64,
}

impl Timer {
    /// Starts a timer on the current tokio runtime, which drives it for as long as it lives.
    pub fn new() -> io::Result<Self> {
        let timer = Self(Arc::new(Shared { alarm: Alarm::new()?, sleepers: Mutex::default() }));
        tokio::spawn(timer.clone().wake_sleepers());
        Ok(timer)
    }

    pub fn sleep_until(&self, deadline: Instant) -> Sleep<'_> {
        Sleep { timer: self, deadline, serial: None }
    }

    fn sleepers(&self) -> MutexGuard<'_, Sleepers> {
        self.0.sleepers.lock().expect("no holder panics")
    }

    async fn wake_sleepers(self) {
        while self.0.alarm.rung().await {
            let now = Instant::now();
            let mut sleepers = self.sleepers();
            while let Some(first) = sleepers.by_deadline.first_entry() {
                if first.key().0 > now {
                    self.0.alarm.set(first.key().0);
                    break;
                }
                first.remove().wake();
            }
        }
    }
}

/// Completes at its deadline, and never before.
pub struct Sleep<'a> {
    timer: &'a Timer,
    deadline: Instant,
    serial: Option<u64>,
}

impl Future for Sleep<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        if Instant::now() >= self.deadline {
            return Poll::Ready(());
        }
        let timer = self.timer;
        let mut sleepers = timer.sleepers();
        sleepers.next_serial += 1;
        let key = (self.deadline, *self.serial.get_or_insert(sleepers.next_serial));
        if sleepers.by_deadline.first_key_value().is_none_or(|(first, _)| key < *first) {
            timer.0.alarm.set(self.deadline);
        }
        sleepers.by_deadline.insert(key, context.waker().clone());
        Poll::Pending
    }
}

impl Drop for Sleep<'_> {
    fn drop(&mut self) {
        if let Some(serial) = self.serial {
            self.timer.sleepers().by_deadline.remove(&(self.deadline, serial));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn every_sleep_ends_and_none_early_even_after_an_abandoned_one() {
        let timer = Timer::new().unwrap();
        let start = Instant::now();
        let at = |ms| start + Duration::from_millis(ms);
        assert!(futures_util::FutureExt::now_or_never(timer.sleep_until(at(200))).is_none());
        let sleep = async |ms| {
            timer.sleep_until(at(ms)).await;
            assert!(Instant::now() >= at(ms));
        };
        let all = async { tokio::join!(sleep(230), sleep(210), sleep(210), sleep(220)) };
        tokio::time::timeout(Duration::from_secs(20), all).await.unwrap();
    }
}
