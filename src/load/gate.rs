//! The limit on requests in flight. A later round gets the next free seat ahead of any new call.

use std::cell::Cell;

use tokio::sync::{Notify, Semaphore};

pub struct Gate {
    /// `None` when there are as many seats as callers.
    seats: Option<Semaphore>,
    /// Wakes the pacer, which alone waits on it.
    changed: Notify,
    pacer_wants_seat: Cell<bool>,
}

/// Whether one caller holds a seat. It outlives the call's future, which a deadline may drop at any point.
#[derive(Default)]
pub struct Seat {
    held: bool,
}

impl Seat {
    pub fn is_held(&self) -> bool {
        self.held
    }
}

impl Gate {
    pub fn new(seats: Option<usize>) -> Self {
        Self {
            seats: seats.map(Semaphore::new),
            changed: Notify::new(),
            pacer_wants_seat: Cell::new(false),
        }
    }

    /// A seat that is free now. The semaphore hands a freed seat straight to whoever waits, so this never jumps the queue.
    #[inline]
    pub fn try_enter(&self) -> Option<Seat> {
        let is_free = self
            .seats
            .as_ref()
            .is_none_or(|seats| seats.try_acquire().map(|permit| permit.forget()).is_ok());
        is_free.then_some(Seat { held: true })
    }

    /// Whether `seat` is held, now that it has been filled if that takes no waiting.
    #[inline]
    pub fn try_hold(&self, seat: &mut Seat) -> bool {
        seat.held = seat.held || self.try_enter().is_some();
        seat.held
    }

    pub async fn enter(&self, seat: &mut Seat) {
        if let (Some(seats), false) = (&self.seats, seat.held) {
            seats.acquire().await.expect("the semaphore is never closed").forget();
        }
        seat.held = true;
    }

    #[inline]
    pub fn leave(&self, seat: &mut Seat) {
        if let (Some(seats), true) = (&self.seats, std::mem::take(&mut seat.held)) {
            seats.add_permits(1);
            if self.pacer_wants_seat.get() {
                self.wake_pacer();
            }
        }
    }

    pub fn wake_pacer(&self) {
        self.changed.notify_one();
    }

    /// Returns when woken, which a freed seat does too if one is wanted.
    pub async fn pacer_woken(&self, wants_seat: bool) {
        self.pacer_wants_seat.set(wants_seat);
        self.changed.notified().await;
    }
}
