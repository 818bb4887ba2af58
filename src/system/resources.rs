//! What this process uses, and may use.

use std::time::Duration;

use rustix::{
    process::{Resource, Rlimit, getrlimit, setrlimit},
    time::{ClockId, clock_gettime},
};

pub fn thread_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Takes all the file descriptors that this process is allowed: the usual 1,024 are fewer than a run may need.
pub fn raise_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    // If this is refused, running out is reported when it happens.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}
