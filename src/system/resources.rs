//! What this process uses, and may use.

use std::{io, os::fd::OwnedFd, time::Duration};

use rustix::{
    io::fcntl_dupfd_cloexec,
    process::{Resource, Rlimit, getrlimit, setrlimit},
    time::{ClockId, clock_gettime},
};

const READY_DESCRIPTORS: u64 = 16_384;
/// macOS has no hard limit by default, but refuses a soft one that is infinite. This is its `OPEN_MAX`.
const WITHOUT_HARD_LIMIT: u64 = 10_240;

pub fn thread_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Takes all the file descriptors that this process is allowed: the usual 1,024 are fewer than a run may need.
pub fn raise_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    let most = limit.maximum.unwrap_or(limit.current.unwrap_or(0).max(WITHOUT_HARD_LIMIT));
    // If this is refused, running out is reported when it happens.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(most), ..limit });
    // Linux stalls a thread for milliseconds each time that it doubles a shared table of descriptors.
    // Growing it now keeps that out of the latency of the calls that open connections.
    let highest = most.min(READY_DESCRIPTORS) - 1;
    let _ = fcntl_dupfd_cloexec(io::stderr(), highest as _);
}

/// Descriptors to hold during a run, so that one that uses up all others can still be saved.
pub fn spare_descriptors() -> Vec<OwnedFd> {
    (0..4).filter_map(|_| fcntl_dupfd_cloexec(io::stderr(), 0).ok()).collect()
}
