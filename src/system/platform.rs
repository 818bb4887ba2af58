//! Every call that only Linux has, each beside its portable stand-in.

#[cfg(target_os = "linux")]
pub use linux::{Alarm, die_with_parent};
#[cfg(not(target_os = "linux"))]
pub use portable::{Alarm, die_with_parent};

/// Gives freed memory back. glibc would otherwise hold on to the most that was ever in use.
pub fn trim_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and locks each arena as `free` does.
    unsafe {
        libc::malloc_trim(0);
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{
        io,
        os::{fd::OwnedFd, unix::process::CommandExt},
        process::Command,
        time::{Duration, Instant},
    };

    use rustix::{
        process::{Signal, set_parent_process_death_signal},
        time::{
            Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
            timerfd_settime,
        },
    };
    use tokio::io::{Interest, unix::AsyncFd};

    /// One settable wake-up. A timerfd fires within tens of microseconds; tokio's wheel, a millisecond.
    pub struct Alarm(AsyncFd<OwnedFd>);

    impl Alarm {
        pub fn new() -> io::Result<Self> {
            let fd = timerfd_create(
                TimerfdClockId::Monotonic,
                TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC,
            )?;
            // SAFETY: an `OwnedFd` stays open, and the same, until the `AsyncFd` drops it.
            Ok(Self(unsafe { AsyncFd::register_with_interest(fd, Interest::READABLE) }?))
        }

        pub fn set(&self, at: Instant) {
            // Zero would disarm the timer.
            let wait = at.saturating_duration_since(Instant::now()).max(Duration::from_nanos(1));
            let setting = Itimerspec {
                it_interval: Timespec::default(),
                it_value: Timespec {
                    tv_sec: wait.as_secs() as _,
                    tv_nsec: wait.subsec_nanos().into(),
                },
            };
            timerfd_settime(self.0.get_ref(), TimerfdTimerFlags::empty(), &setting)
                .expect("a timerfd accepts every normalised time");
        }

        /// Returns `false` once the runtime is shutting down.
        pub async fn rung(&self) -> bool {
            // Setting the timer resets its count, so the descriptor is never read.
            self.0.readable().await.map(|mut ready| ready.clear_ready()).is_ok()
        }
    }

    /// Has the kernel kill the child when the spawning thread ends, even by SIGKILL.
    pub fn die_with_parent(command: &mut Command) {
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
    }
}

#[cfg(any(test, not(target_os = "linux")))]
mod portable {
    use std::{io, sync::Mutex, time::Instant};

    use tokio::{sync::Notify, time::timeout_at};

    #[derive(Default)]
    pub struct Alarm {
        at: Mutex<Option<Instant>>,
        changed: Notify,
    }

    impl Alarm {
        pub fn new() -> io::Result<Self> {
            Ok(Self::default())
        }

        pub fn set(&self, at: Instant) {
            *self.at.lock().expect("no holder panics") = Some(at);
            self.changed.notify_one();
        }

        pub async fn rung(&self) -> bool {
            loop {
                let next = {
                    let mut at = self.at.lock().expect("no holder panics");
                    if at.take_if(|at| *at <= Instant::now()).is_some() {
                        return true;
                    }
                    *at
                };
                match next {
                    Some(at) => drop(timeout_at(at.into(), self.changed.notified()).await),
                    None => self.changed.notified().await,
                }
            }
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn die_with_parent(_: &mut std::process::Command) {}
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use tokio::time::timeout;

    use super::portable::Alarm;

    #[tokio::test]
    async fn the_portable_alarm_rings_once_at_the_time_last_set() {
        let (alarm, soon) = (Alarm::new().unwrap(), Duration::from_millis(20));
        for _ in 0..2 {
            let at = Instant::now() + soon;
            alarm.set(at + Duration::from_hours(1));
            alarm.set(at);
            assert_eq!(timeout(Duration::from_mins(1), alarm.rung()).await, Ok(true));
            assert!(Instant::now() >= at);
            assert!(timeout(soon, alarm.rung()).await.is_err());
        }
    }
}
