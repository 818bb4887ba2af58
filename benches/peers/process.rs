//! Runs a generator, and asks the kernel what it cost.

use std::{
    fs::File,
    io,
    mem::MaybeUninit,
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
    sync::atomic::Ordering::Relaxed,
};

use anyhow::{Context, ensure};
use rustix::thread::{CpuSet, sched_setaffinity};

use crate::responder::CALLS;

pub struct Cost {
    pub user_s: f64,
    pub system_s: f64,
    pub peak_mb: f64,
    /// As the responder counted them.
    pub requests: u64,
}

pub fn pin(core: usize) -> io::Result<()> {
    let mut cores = CpuSet::new();
    cores.set(core);
    Ok(sched_setaffinity(None, &cores)?)
}

/// Runs `words` in `directory`, on `core` alone if one is given.
pub fn measure(words: &[String], directory: &Path, core: Option<usize>) -> anyhow::Result<Cost> {
    let log = directory.join("log");
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .current_dir(directory)
        .stdout(Stdio::null())
        .stderr(File::create(&log)?);
    if let Some(core) = core {
        // SAFETY: the closure makes one system call.
        unsafe { command.pre_exec(move || pin(core)) };
    }
    let before = CALLS.load(Relaxed);
    let pid = command.spawn().with_context(|| format!("cannot start {}", words[0]))?.id();
    let (mut status, mut usage) = (0, MaybeUninit::<libc::rusage>::zeroed());
    // SAFETY: both pointers are to live locals, and zeroes are a valid `rusage`.
    let usage = unsafe {
        libc::wait4(pid as libc::pid_t, &mut status, 0, usage.as_mut_ptr());
        usage.assume_init()
    };
    ensure!(status == 0, "{} failed: {}", words.join(" "), std::fs::read_to_string(log)?);
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Cost {
        user_s: seconds(usage.ru_utime),
        system_s: seconds(usage.ru_stime),
        peak_mb: usage.ru_maxrss as f64 * 1024.0 / 1e6,
        requests: CALLS.load(Relaxed) - before,
    })
}
