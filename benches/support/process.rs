//! Runs a generator, and asks the kernel what it cost.

use std::{
    fs::File,
    io,
    mem::MaybeUninit,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};
use rustix::thread::{CpuSet, sched_setaffinity};
use serde_json::Value;

use super::responder;

pub struct Cost {
    pub user_s: f64,
    pub system_s: f64,
    pub peak_mb: f64,
    /// As the responder counted them.
    pub requests: u64,
}

impl Cost {
    pub fn cpu_s(&self) -> f64 {
        self.user_s + self.system_s
    }

    /// The `result.json` of a run in which every call was ok, and the responder counted as many requests.
    pub fn agreeing_result(&self, directory: &Path) -> anyhow::Result<Value> {
        let result: Value = serde_json::from_slice(&std::fs::read(directory.join("result.json"))?)?;
        let (totals, counted) = (&result["totals"], self.requests);
        ensure!(
            totals["ok"] == totals["scheduled"] && totals["requests"] == counted,
            "the responder counted {counted}, but {totals} {}",
            result["samples"]
        );
        Ok(result)
    }
}

pub fn pin(core: usize) -> io::Result<()> {
    let mut cores = CpuSet::new();
    cores.set(core);
    Ok(sched_setaffinity(None, &cores)?)
}

/// Runs `words` in `directory`, on `core` alone if one is given.
pub fn measure(words: &[String], directory: &Path, core: Option<usize>) -> anyhow::Result<Cost> {
    let log = directory.join("log");
    // A process begins with its parent's peak memory, so a small one stands between.
    let mut command = Command::new("time");
    command.args(["--quiet", "--format=%M", "--output=peak"]);
    if let Some(core) = core {
        command.args(["taskset", "--cpu-list", &core.to_string()]);
    }
    command.args(words).current_dir(directory).stdout(Stdio::null()).stderr(File::create(&log)?);
    responder::take_count(directory);
    let pid = command.spawn().context("cannot start GNU time")?.id();
    let (mut status, mut usage) = (0, MaybeUninit::<libc::rusage>::zeroed());
    // SAFETY: both pointers are to live locals, and zeroes are a valid `rusage`.
    let usage = unsafe {
        libc::wait4(pid as libc::pid_t, &mut status, 0, usage.as_mut_ptr());
        usage.assume_init()
    };
    // A verdict is no failure here: the counts are checked apart.
    let has_verdict = libc::WIFEXITED(status) && matches!(libc::WEXITSTATUS(status), 0 | 1 | 3);
    ensure!(has_verdict, "{} failed: {}", words.join(" "), std::fs::read_to_string(log)?);
    // wrk leaves requests in flight, which must not count for the next command.
    std::thread::sleep(std::time::Duration::from_millis(50));
    let peak_kib: f64 = std::fs::read_to_string(directory.join("peak"))?.trim().parse()?;
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Cost {
        user_s: seconds(usage.ru_utime),
        system_s: seconds(usage.ru_stime),
        peak_mb: peak_kib * 1024.0 / 1e6,
        requests: responder::take_count(directory),
    })
}
