//! Ctrl-C and its kin, as a token that every long task watches.

use std::{future::poll_fn, io, task::Poll, thread};

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// A token that SIGINT, SIGTERM or SIGHUP cancels, in place of ending the process.
pub fn interruption() -> io::Result<CancellationToken> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let hangup = Some(SignalKind::hangup()).filter(|_| !ignores_hangup());
    let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup);
    let mut signals = {
        let _inside = runtime.enter();
        kinds.map(signal).collect::<io::Result<Vec<_>>>()?
    };
    let stop = CancellationToken::new();
    let token = stop.clone();
    thread::Builder::new().name("signals".to_owned()).spawn(move || {
        runtime.block_on(poll_fn(|context| {
            let has_come = signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready());
            if has_come { Poll::Ready(()) } else { Poll::Pending }
        }));
        token.cancel();
    })?;
    Ok(stop)
}

/// Whether this process runs under `nohup`.
fn ignores_hangup() -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
