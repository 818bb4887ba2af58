//! This machine's own lack of ports, descriptors or processes, which must never look like an answer.

use std::{future::pending, time::Duration};

use tokio::sync::mpsc;

use crate::transport;

const TRIES: u32 = 25;
const PAUSE: Duration = Duration::from_millis(200);

tokio::task_local! {
    static ALARM: mpsc::UnboundedSender<String>;
}

/// What `work` gives, or what this machine ran out of. All that calls [`retry_if_exhausted`] must run in it.
pub async fn abort_if_exhausted<T>(work: impl Future<Output = T>) -> Result<T, String> {
    let (alarm, mut raised) = mpsc::unbounded_channel();
    tokio::select! {
        outcome = ALARM.scope(alarm, work) => Ok(outcome),
        Some(shortage) = raised.recv() => Err(shortage),
    }
}

/// Tries again while this machine is short. If that lasts, it never returns, so nothing is judged by it.
pub async fn retry_if_exhausted<T>(
    mut attempt: impl AsyncFnMut() -> Result<T, transport::Error>,
) -> Result<T, transport::Error> {
    let mut tries = 1;
    loop {
        match attempt().await {
            Err(transport::Error::Exhausted(shortage)) if tries == TRIES => {
                let _ = ALARM.with(|alarm| alarm.send(shortage));
                return pending().await;
            }
            Err(transport::Error::Exhausted(_)) => tries += 1,
            outcome => return outcome,
        }
        tokio::time::sleep(PAUSE).await;
    }
}
