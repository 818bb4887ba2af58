//! A client that the server can tell from others: the far end of stdio, or a legacy session.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use futures_util::future::{AbortHandle, Abortable};
use serde_json::Value;
use tokio::{sync::oneshot, task::JoinSet};

use super::{
    abilities::Abilities,
    message::Message,
    reply::{Outbox, Work},
};
use crate::protocol::{Revision, classify::Raw};

const MAX_IN_FLIGHT: usize = 100_000;

/// What a legacy `initialize` settled.
#[derive(Clone, Copy)]
pub struct Handshake {
    pub revision: Revision,
    pub client: Abilities,
}

#[derive(Default)]
pub struct Peer {
    pub handshake: Cell<Option<Handshake>>,
    /// Reports the clock's changes for as long as it is kept.
    pub clock_reporter: Cell<Option<JoinSet<()>>>,
    /// The stream for messages that belong to no request.
    standalone: RefCell<Option<Outbox>>,
    /// By id and serial number, as a client may use an id twice.
    in_flight: RefCell<BTreeMap<(String, u64), AbortHandle>>,
    /// Our own requests that await an answer.
    asked: RefCell<HashMap<u64, oneshot::Sender<Value>>>,
    serial: Cell<u64>,
}

impl Peer {
    /// Ends any earlier standalone stream, so that no message goes to two.
    pub fn attach(&self, outbox: Outbox) {
        self.standalone.replace(Some(outbox));
    }

    pub fn standalone(&self) -> Option<Outbox> {
        self.standalone.borrow().clone()
    }

    /// A notification is lost if the client has no standalone stream, or does not read it.
    pub fn notify(&self, notification: Message) {
        if let Some(outbox) = self.standalone() {
            outbox.try_send(notification).ok();
        }
    }

    /// `work`, to be stopped by [`Self::cancel`]. `None` if too much is in flight already.
    pub fn track(self: &Rc<Self>, id: &str, work: Work) -> Option<Work> {
        if self.in_flight.borrow().len() >= MAX_IN_FLIGHT {
            return None;
        }
        let (handle, registration) = AbortHandle::new_pair();
        let key = (canonical(id), self.next_serial());
        self.in_flight.borrow_mut().insert(key.clone(), handle);
        let peer = self.clone();
        let tracked = OnDrop(move || drop(peer.in_flight.borrow_mut().remove(&key)));
        Some(Work::new(work.streams, async move |outbox| {
            let _tracked = tracked;
            Abortable::new(work.run(outbox), registration).await.ok()?
        }))
    }

    pub fn cancel(&self, id: &str) {
        let id = canonical(id);
        for (_, handle) in self.in_flight.borrow().range((id.clone(), 0)..=(id, u64::MAX)) {
            handle.abort();
        }
    }

    /// Sends a request and returns its result: `null` after an error, `None` if the client is gone.
    pub async fn ask(&self, outbox: &Outbox, method: &str, params: Value) -> Option<Value> {
        let (id, (answer, answered)) = (self.next_serial(), oneshot::channel());
        self.asked.borrow_mut().insert(id, answer);
        let _asked = OnDrop(|| drop(self.asked.borrow_mut().remove(&id)));
        outbox.send(Message::request(id, method, params)).await.ok()?;
        answered.await.ok()
    }

    /// Takes in a response. One that nobody waits for is ignored.
    pub fn answer(&self, id: &str, result: Option<Raw<'_>>) {
        if let Some(asker) = id.parse().ok().and_then(|id| self.asked.borrow_mut().remove(&id)) {
            let result = result.and_then(|result| serde_json::from_str(result.text()).ok());
            asker.send(result.unwrap_or_default()).ok();
        }
    }

    fn next_serial(&self) -> u64 {
        self.serial.replace(self.serial.get() + 1)
    }
}

/// A peer whose work and streams end when this is dropped.
#[derive(Default)]
pub struct Session(pub Rc<Peer>);

impl Drop for Session {
    fn drop(&mut self) {
        self.0.standalone.take();
        self.0.in_flight.borrow().values().for_each(AbortHandle::abort);
    }
}

/// One spelling for a string id, however it was escaped.
fn canonical(id: &str) -> String {
    serde_json::from_str::<String>(id).map_or_else(|_| id.to_owned(), |text| format!("\"{text}"))
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
