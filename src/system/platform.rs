//! Every call that only Linux has, each beside its portable stand-in.

pub use imp::{Alarm, die_with_parent};

#[cfg(target_os = "linux")]
mod imp {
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

#[cfg(not(target_os = "linux"))]
mod imp {
    use std::{io, process::Command, sync::Mutex, time::Instant};

    use tokio::sync::Notify;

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
                let at = self.at.lock().expect("no holder panics").take();
                match at {
                    None => self.changed.notified().await,
                    Some(at)
                        if tokio::time::timeout_at(at.into(), self.changed.notified())
                            .await
                            .is_err() =>
                    {
                        return true;
                    }
                    Some(_) => {}
                }
            }
        }
    }

    pub fn die_with_parent(_: &mut Command) {}
}
