//! The one loop that reads and writes the sockets of a thread.
//!
//! Each turn writes everything that the tasks have queued, reads every socket that is ready, and
//! then lets the tasks run. A write to a sleeping peer pays to wake it, and writes that come back to
//! back find it awake. The tasks also run faster with no system call between them.

use std::{
    cell::RefCell,
    future::poll_fn,
    io,
    rc::{Rc, Weak},
    task::{Context, Poll, Waker},
    time::Instant,
};

use slab::Slab;
use tokio::runtime;

use super::State;
use crate::system::poller::Poller;

/// With this many sockets queued, they are written at once, so that the first does not wait long.
const MAX_QUEUED: usize = 64;

pub struct EventLoop {
    poller: Poller,
    sockets: Slab<Rc<RefCell<State>>>,
    queued: Vec<Rc<RefCell<State>>>,
    task: Waker,
}

thread_local! {
    static CURRENT: RefCell<Option<(runtime::Id, Weak<RefCell<EventLoop>>)>> = const { RefCell::new(None) };
}

impl EventLoop {
    /// That of the runtime that is running, which the first socket starts.
    pub fn current() -> io::Result<Rc<RefCell<Self>>> {
        let runtime = runtime::Handle::current().id();
        let known = CURRENT.with_borrow(|current| current.clone().filter(|(id, _)| *id == runtime));
        if let Some(running) = known.and_then(|(_, running)| running.upgrade()) {
            return Ok(running);
        }
        let (sockets, queued) = Default::default();
        let new = Self { poller: Poller::new()?, sockets, queued, task: Waker::noop().clone() };
        let new = Rc::new(RefCell::new(new));
        CURRENT.set(Some((runtime, Rc::downgrade(&new))));
        let driven = Rc::clone(&new);
        tokio::task::spawn_local(poll_fn(move |context| driven.borrow_mut().poll_turn(context)));
        Ok(new)
    }

    /// Returns the token with which to remove the socket.
    pub fn add(&mut self, socket: &Rc<RefCell<State>>) -> io::Result<usize> {
        self.poller.register(socket.borrow_mut().stream.tcp_mut(), self.sockets.vacant_key())?;
        Ok(self.sockets.insert(Rc::clone(socket)))
    }

    pub fn remove(&mut self, token: usize) {
        self.sockets.remove(token);
    }

    /// Has the socket written once the tasks that are ready now have run.
    #[inline]
    pub fn queue(&mut self, socket: &Rc<RefCell<State>>) {
        self.queued.push(Rc::clone(socket));
        match self.queued.len() {
            1 => self.task.wake_by_ref(),
            MAX_QUEUED => self.write_queued(),
            _ => {}
        }
    }

    fn write_queued(&mut self) {
        self.queued.drain(..).for_each(|socket| socket.borrow_mut().write_queued());
    }

    /// Ends only when the runtime does.
    fn poll_turn(&mut self, context: &mut Context<'_>) -> Poll<()> {
        self.task.clone_from(context.waker());
        self.write_queued();
        while let Poll::Ready(events) = self.poller.poll_events(context) {
            let events = match events {
                Ok(events) => events,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(_) => return Poll::Ready(()),
            };
            let ready = events.filter_map(|event| Some((self.sockets.get(event.token)?, event)));
            ready.clone().for_each(|(socket, event)| socket.borrow_mut().handle(event));
            // One reading of the clock serves them all. It comes last, so that no reply seems early.
            let now = Instant::now();
            ready.for_each(|(socket, _)| socket.borrow_mut().wake_owner(now));
        }
        Poll::Pending
    }
}
