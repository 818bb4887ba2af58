//! The limit on requests in flight. A later round gets the next free permit ahead of any new call.

use std::cell::Cell;

use tokio::sync::{Notify, Semaphore};

pub struct InFlightLimit {
    /// `None` when there are as many permits as callers.
    permits: Option<Semaphore>,
    /// Wakes the pacer, which alone waits on it.
    changed: Notify,
    pacer_wants_permit: Cell<bool>,
}

/// Whether one caller holds a permit. It outlives the call's future, which a deadline may drop at any point.
#[derive(Default)]
pub struct Permit {
    held: bool,
}

impl Permit {
    pub fn is_held(&self) -> bool {
        self.held
    }
}

impl InFlightLimit {
    pub fn new(permits: Option<usize>) -> Self {
        Self {
            permits: permits.map(Semaphore::new),
            changed: Notify::new(),
            pacer_wants_permit: Cell::new(false),
        }
    }

    /// A permit that is free now. The semaphore hands a freed permit straight to whoever waits, so this never jumps the queue.
    #[inline]
    pub fn try_enter(&self) -> Option<Permit> {
        let is_free = self
            .permits
            .as_ref()
            .is_none_or(|permits| permits.try_acquire().map(|permit| permit.forget()).is_ok());
        is_free.then_some(Permit { held: true })
    }

    /// Whether `permit` is held, now that it has been filled if that takes no waiting.
    #[inline]
    pub fn try_hold(&self, permit: &mut Permit) -> bool {
        permit.held = permit.held || self.try_enter().is_some();
        permit.held
    }

    pub async fn enter(&self, permit: &mut Permit) {
        if let (Some(permits), false) = (&self.permits, permit.held) {
            permits.acquire().await.expect("the semaphore is never closed").forget();
        }
        permit.held = true;
    }

    #[inline]
    pub fn leave(&self, permit: &mut Permit) {
        if let (Some(permits), true) = (&self.permits, std::mem::take(&mut permit.held)) {
            permits.add_permits(1);
            if self.pacer_wants_permit.get() {
                self.wake_pacer();
            }
        }
    }

    pub fn wake_pacer(&self) {
        self.changed.notify_one();
    }

    /// Returns when woken, which a freed permit does too if one is wanted.
    pub async fn pacer_woken(&self, wants_permit: bool) {
        self.pacer_wants_permit.set(wants_permit);
        self.changed.notified().await;
    }
}
