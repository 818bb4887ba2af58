//! An access token that all threads share, and that someone else keeps fresh.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::{Notify, watch};

/// A token that was sent this soon after it was issued had not expired, however long its refusal
/// took, and another would fare no better.
const MIN_LIFE: Duration = Duration::from_millis(250);

#[derive(Clone, Debug)]
pub struct Bearer {
    current: watch::Receiver<Token>,
    refused: Arc<Notify>,
}

/// The other end of every clone of a [`Bearer`].
pub struct Issuer {
    current: watch::Sender<Token>,
    refused: Arc<Notify>,
}

#[derive(Clone)]
struct Token {
    /// The `Authorization` line.
    line: Arc<str>,
    issued: Instant,
    /// When a new token was last asked for, whether or not one came.
    tried: Instant,
}

impl Token {
    fn new(token: &str) -> Self {
        let now = Instant::now();
        Self { line: format!("Authorization: Bearer {token}\r\n").into(), issued: now, tried: now }
    }
}

impl std::fmt::Debug for Token {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Token").finish_non_exhaustive()
    }
}

impl Bearer {
    pub fn new(token: &str) -> (Self, Issuer) {
        let (sender, current) = watch::channel(Token::new(token));
        let refused = Arc::<Notify>::default();
        (Self { current, refused: Arc::clone(&refused) }, Issuer { current: sender, refused })
    }

    pub(super) fn line(&self) -> Arc<str> {
        Arc::clone(&self.current.borrow().line)
    }

    /// Whether there is a newer token than the one refused in a request `sent` then. All who ask share one renewal.
    pub(super) async fn renew(&self, sent: Instant) -> bool {
        let mut current = self.current.clone();
        let tried = current.borrow().tried;
        if sent.duration_since(tried) >= MIN_LIFE {
            self.refused.notify_one();
            let _ = current.wait_for(|token| token.tried > tried).await;
        }
        current.borrow().issued > sent
    }
}

impl Issuer {
    /// Waits until `due`, or for a refusal. Returns `false` once nobody holds the token.
    pub async fn is_wanted(&self, due: Instant) -> bool {
        tokio::select! {
            () = self.current.closed() => false,
            () = self.refused.notified() => true,
            () = tokio::time::sleep_until(due.into()) => true,
        }
    }

    /// Ends a renewal. With `None`, the old token stays.
    pub fn publish(&self, token: Option<&str>) {
        self.current.send_modify(|current| match token {
            Some(token) => *current = Token::new(token),
            None => current.tried = Instant::now(),
        });
        // Refusals that came during the renewal were of the old token.
        futures_util::FutureExt::now_or_never(self.refused.notified());
    }
}
