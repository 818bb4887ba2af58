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
use tokio::{runtime, task::unconstrained};

use super::{state::State, stream::Stream};
use crate::system::poller::{Poller, TcpStream};

/// With this many sockets queued, they are written at once, so that the first does not wait long.
const MAX_QUEUED: usize = 64;

pub struct EventLoop {
    poller: Poller,
    sockets: Slab<Rc<RefCell<State>>>,
    /// The tokens of the sockets that have news in this turn.
    ready: Vec<usize>,
    queued: Vec<Rc<RefCell<State>>>,
    task: Waker,
}

thread_local! {
    static CURRENT: RefCell<Option<(runtime::Id, Weak<RefCell<EventLoop>>)>> = const { RefCell::new(None) };
}

impl EventLoop {
    /// That of the runtime that is running, which the first socket starts.
    pub fn current() -> Rc<RefCell<Self>> {
        let runtime = runtime::Handle::current().id();
        let known = CURRENT.with_borrow(|current| current.clone().filter(|(id, _)| *id == runtime));
        if let Some(running) = known.and_then(|(_, running)| running.upgrade()) {
            return running;
        }
        let (poller, sockets, ready, queued) = Default::default();
        let new = Rc::new(RefCell::new(Self {
            poller,
            sockets,
            ready,
            queued,
            task: Waker::noop().clone(),
        }));
        CURRENT.set(Some((runtime, Rc::downgrade(&new))));
        let driven = Rc::clone(&new);
        // A turn is bounded by the number of sockets, so it needs no budget from the runtime.
        tokio::task::spawn_local(unconstrained(poll_fn(move |context| {
            driven.borrow_mut().turn(context);
            Poll::<()>::Pending
        })));
        new
    }

    /// Returns the token with which to remove the socket, and its state.
    pub fn add(&mut self, tcp: TcpStream) -> io::Result<(usize, Rc<RefCell<State>>)> {
        let stream = Stream::new(self.poller.watch(tcp, self.sockets.vacant_key())?);
        let state = Rc::new(RefCell::new(State::new(stream)));
        Ok((self.sockets.insert(Rc::clone(&state)), state))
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

    fn turn(&mut self, context: &mut Context<'_>) {
        self.task.clone_from(context.waker());
        self.write_queued();
        self.poller.take_news(context, &mut self.ready);
        if self.ready.is_empty() {
            return;
        }
        let ready = || self.ready.iter().filter_map(|&token| self.sockets.get(token));
        ready().for_each(|socket| socket.borrow_mut().handle_news());
        // One reading of the clock serves them all. It comes last, so that no reply seems early.
        let now = Instant::now();
        ready().for_each(|socket| socket.borrow_mut().wake_owner(now));
        self.ready.clear();
    }
}
