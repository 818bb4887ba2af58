//! The state of one `subscriptions/listen` stream.

use std::cell::{Cell, RefCell};

use super::RequestError;
use crate::transport;

/// One subscription, over all the requests that open it.
#[derive(Default)]
pub(super) struct Subscription {
    pub was_acknowledged: Cell<bool>,
    /// Why its latest request ended.
    pub ended: RefCell<Option<RequestError>>,
}

impl Subscription {
    pub fn is_opening(&self) -> bool {
        !self.was_acknowledged.get() && self.ended.borrow().is_none()
    }

    /// The limit of this machine that keeps it from opening, if that is the cause.
    pub fn shortage(&self) -> Option<String> {
        match &*self.ended.borrow() {
            Some(RequestError::Transport(transport::Error::Exhausted(why))) => Some(why.clone()),
            _ => None,
        }
    }
}
