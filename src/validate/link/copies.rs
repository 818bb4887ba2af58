//! The copies of a stdio server that are running, for a server that can have only one.

use std::{sync::Arc, time::Duration};

use tokio::sync::{OwnedRwLockReadGuard, RwLock};

/// A process that was told to leave is killed long before this.
const EXIT_LIMIT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Copies {
    /// Set if a second copy cannot run beside the first, as when the server locks a file or a port.
    pub is_exclusive: bool,
    running: Arc<RwLock<()>>,
}

/// Held for a process until it is gone.
pub type Permit = OwnedRwLockReadGuard<()>;

impl Copies {
    /// Waits until another process may start.
    pub async fn await_turn(&self) {
        if self.is_exclusive {
            let _ = tokio::time::timeout(EXIT_LIMIT, self.running.write()).await;
        }
    }

    pub(super) async fn admit(&self) -> Permit {
        self.await_turn().await;
        Arc::clone(&self.running).read_owned().await
    }
}
