//! A child process in its own process group, which is gone when its handle is dropped.

use std::{
    cell::RefCell,
    collections::VecDeque,
    io::{self, BufRead, BufReader, PipeReader, Read},
    ops::DerefMut,
    os::{fd::OwnedFd, unix::process::CommandExt},
    process::{self, Command, ExitStatus, Stdio},
    sync::{Arc, Mutex},
    task::Poll,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process_group};

/// How long a child gets to leave, after end of input and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
/// Waits for the end of its input, and then kills its own process group.
const GUARD: &str = "trap '' TERM HUP; read -r _; kill -s KILL 0";
const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// How long the end of stderr is awaited after a child has ended. Its own children may keep it open.
const LOG_TIMEOUT: Duration = Duration::from_millis(250);
const KEPT_LOG_LINES: usize = 10;
const MAX_LOG_LINE_BYTES: u64 = 4096;

pub struct Child {
    process: process::Child,
    guard: Option<process::Child>,
    log: Arc<Mutex<Log>>,
    log_reader: JoinHandle<()>,
    /// Whether end of input tells this child to leave.
    reads_stdin: bool,
    stopped: bool,
    /// When it was first seen to have ended.
    ended_at: Option<Instant>,
}

/// What a child has written to stderr.
#[derive(Clone, Debug, Default)]
pub struct Log {
    pub bytes: u64,
    pub first_line: Option<String>,
    pub last_lines: VecDeque<String>,
}

impl Child {
    /// Starts a child with pipes to its stdin and from its stdout.
    ///
    /// On Linux a child also dies with the thread that started it.
    pub fn spawn_piped(command: &mut Command) -> io::Result<(Self, OwnedFd, OwnedFd)> {
        let mut child = Self::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let stdin = child.process.stdin.take().expect("stdin is piped");
        let stdout = child.process.stdout.take().expect("stdout is piped");
        Ok((child, stdin.into(), stdout.into()))
    }

    /// Starts a child that is reached some other way, such as a port.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        Self::start(command.stdin(Stdio::null()).stdout(Stdio::null()))
    }

    fn start(command: &mut Command) -> io::Result<Self> {
        super::platform::die_with_parent(command);
        let mut process = command.stderr(Stdio::piped()).process_group(0).spawn()?;
        let stderr = process.stderr.take().expect("stderr is piped");
        let log = Arc::<Mutex<Log>>::default();
        let log_reader = thread::spawn({
            let log = Arc::clone(&log);
            move || keep_log(stderr, &log)
        });
        let reads_stdin = process.stdin.is_some();
        Ok(Self {
            process,
            guard: None,
            log,
            log_reader,
            reads_stdin,
            stopped: false,
            ended_at: None,
        })
    }

    /// Has the whole group killed once the other end of `lifeline` closes, as it does however this
    /// process ends. That takes a shell, in the group.
    pub fn tied_to(mut self, lifeline: PipeReader) -> io::Result<Self> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD]).stdin(lifeline).stdout(Stdio::null()).stderr(Stdio::null());
        self.guard = Some(guard.process_group(self.pid() as i32).spawn()?);
        Ok(self)
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn log(&self) -> Log {
        self.log.lock().expect("no holder panics").clone()
    }

    /// Signals the whole group, which may be gone already.
    pub fn signal(&self, signal: Signal) {
        if !self.stopped {
            let _ = kill_process_group(Pid::from_child(&self.process), signal);
        }
    }

    /// The exit status, waiting up to `time_limit` for one.
    pub fn exit_status(&mut self, time_limit: Duration) -> Option<ExitStatus> {
        wait_for(time_limit, || self.process.try_wait().ok().flatten())
    }

    /// How the child ended and the end of its stderr, or `None` if it outlives `timeout`.
    ///
    /// This blocks. On a runtime, use [`exit_report`].
    pub fn exit_report(&mut self, timeout: Duration) -> Option<String> {
        let give_up = Instant::now() + timeout;
        loop {
            match self.poll_exit_report(give_up) {
                Poll::Ready(report) => return report,
                Poll::Pending => thread::sleep(POLL_INTERVAL),
            }
        }
    }

    fn poll_exit_report(&mut self, give_up: Instant) -> Poll<Option<String>> {
        let Some(status) = self.exit_status(Duration::ZERO) else {
            return if Instant::now() < give_up { Poll::Pending } else { Poll::Ready(None) };
        };
        let ended = *self.ended_at.get_or_insert_with(Instant::now);
        if !self.log_reader.is_finished() && ended.elapsed() < LOG_TIMEOUT {
            return Poll::Pending;
        }
        let lines = Vec::from(self.log().last_lines).join("\n");
        Poll::Ready(Some(if lines.is_empty() {
            status.to_string()
        } else {
            format!("{status}; its stderr ended with:\n{lines}")
        }))
    }

    /// Leaves alone whatever a child that has ended left running in its group.
    pub fn release(mut self) {
        self.stopped = true;
    }

    /// Ends the group at once.
    pub fn kill(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.process.wait();
        let _ = self.guard.take().map(|mut guard| guard.wait());
        self.stopped = true;
    }

    /// Ends the children, in no longer than it takes to end one. Close each stdin first, so that they can leave by themselves.
    pub fn stop_together(children: &mut [impl DerefMut<Target = Self>]) {
        let mut await_exits = |signals: &[Signal]| {
            let give_up = Instant::now() + GRACE;
            for child in children.iter_mut() {
                if child.exit_status(Duration::ZERO).is_none() {
                    signals.iter().for_each(|&signal| child.signal(signal));
                }
            }
            for child in
                children.iter_mut().filter(|child| child.reads_stdin || !signals.is_empty())
            {
                child.exit_status(give_up.saturating_duration_since(Instant::now()));
            }
        };
        await_exits(&[]);
        await_exits(&[Signal::TERM, Signal::CONT]);
        children.iter_mut().for_each(|child| child.kill());
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        Self::stop_together(&mut [self]);
    }
}

/// [`Child::exit_report`], without holding up the other tasks of the runtime.
pub async fn exit_report(child: &RefCell<Child>, timeout: Duration) -> Option<String> {
    let give_up = Instant::now() + timeout;
    loop {
        if let Poll::Ready(report) = child.borrow_mut().poll_exit_report(give_up) {
            return report;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

pub(super) fn wait_for<T>(time_limit: Duration, mut check: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + time_limit;
    loop {
        match check() {
            None if Instant::now() < deadline => thread::sleep(POLL_INTERVAL),
            outcome => return outcome,
        }
    }
}

/// Drains stderr on a thread of its own, so that a flood blocks neither the child nor a worker.
fn keep_log(stderr: impl Read, log: &Mutex<Log>) {
    let mut stderr = BufReader::with_capacity(1 << 16, stderr);
    let mut line = Vec::new();
    while let Ok(read @ 1..) = stderr.by_ref().take(MAX_LOG_LINE_BYTES).read_until(b'\n', &mut line)
    {
        let text = String::from_utf8_lossy(line.trim_ascii_end()).into_owned();
        line.clear();
        let mut log = log.lock().expect("no holder panics");
        log.bytes += read as u64;
        if !text.is_empty() {
            log.first_line.get_or_insert_with(|| text.clone());
            if log.last_lines.len() == KEPT_LOG_LINES {
                log.last_lines.pop_front();
            }
            log.last_lines.push_back(text);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn waiting_for_an_exit_leaves_the_runtime_free() {
        // The grandchild keeps stderr open, so its end never comes.
        let script = "sleep 60 & read -r _; echo 'last words' >&2; exit 3";
        let (child, stdin, _stdout) =
            Child::spawn_piped(Command::new("sh").args(["-c", script])).unwrap();
        let child = RefCell::new(child);
        let mut report = Box::pin(exit_report(&child, Duration::from_mins(1)));
        assert_eq!(report.as_mut().now_or_never(), None);
        drop(stdin);
        assert_eq!(report.await.unwrap(), "exit status: 3; its stderr ended with:\nlast words");
    }
}
