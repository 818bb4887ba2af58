//! One stream of messages that many requests share, sorted by id.

use std::{
    cell::RefCell,
    collections::VecDeque,
    rc::Rc,
    sync::Arc,
    task::{Context, Poll, Waker},
    time::Instant,
};

use rustc_hash::FxHashMap;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc};

use super::Error;
use crate::protocol::route::{Route, split_batch};

/// The most bytes of notifications and questions that wait for one request to read them.
const MAX_QUEUED_BYTES: usize = 1 << 20;
/// The most bytes of questions that await their answers, each counting for at least its task's size.
const MAX_QUESTION_BYTES: usize = 32 << 20;
const MIN_QUESTION_BYTES: usize = 2 << 10;

/// The server's requests that cannot be tied to one request of ours.
pub type Questions = mpsc::UnboundedReceiver<Question>;

pub struct Question {
    pub message: Vec<u8>,
    _room: OwnedSemaphorePermit,
}

pub struct Channel {
    state: RefCell<State>,
    questions: mpsc::UnboundedSender<Question>,
    room_for_questions: Arc<Semaphore>,
    closing: Notify,
}

#[derive(Default)]
struct State {
    mailboxes: FxHashMap<u64, Mailbox>,
    spare_buffers: Vec<Vec<u8>>,
    closed: Option<Error>,
    takes_batches: bool,
    strays: StrayMessages,
    /// Requests given up on, each of which may still be answered once.
    abandoned: u64,
}

/// What arrived that was for nobody.
#[derive(Clone, Debug, Default)]
pub struct StrayMessages {
    pub noise_lines: u64,
    pub first_noise: Option<String>,
    pub stray_replies: u64,
    pub first_stray: Option<String>,
}

#[derive(Default)]
struct Mailbox {
    reply: Option<(Instant, Vec<u8>)>,
    earlier: Option<Box<Earlier>>,
    waker: Option<Waker>,
}

#[derive(Default)]
struct Earlier {
    messages: VecDeque<(Instant, Vec<u8>)>,
    bytes: usize,
}

impl Channel {
    pub fn new() -> (Rc<Self>, Questions) {
        let (questions, receiver) = mpsc::unbounded_channel();
        let room_for_questions = Arc::new(Semaphore::new(MAX_QUESTION_BYTES));
        let (state, closing) = Default::default();
        (Rc::new(Self { state, questions, room_for_questions, closing }), receiver)
    }

    /// From now on an array is a batch of messages, as in 2025-03-26.
    pub fn take_batches(&self) {
        self.state.borrow_mut().takes_batches = true;
    }

    #[inline]
    pub fn expect(self: &Rc<Self>, id: u64) -> Waiter {
        self.state.borrow_mut().mailboxes.insert(id, Mailbox::default());
        Waiter { channel: Rc::clone(self), id, message: Vec::new(), arrived: None, answered: false }
    }

    pub fn deliver(&self, message: &[u8], arrived: Instant) {
        let state = &mut *self.state.borrow_mut();
        match state.takes_batches.then(|| split_batch(message)).flatten() {
            Some(batch) => batch
                .iter()
                .for_each(|message| self.sort(state, message.text().as_bytes(), arrived)),
            None => self.sort(state, message, arrived),
        }
    }

    #[inline]
    fn sort(&self, state: &mut State, message: &[u8], arrived: Instant) {
        let route = Route::of(message);
        let mailbox = match route {
            Route::Reply(id) | Route::About(id) => state.mailboxes.get_mut(&id),
            // These name no request, so they can be tied to one only when it is alone.
            Route::Question | Route::Refusal if state.mailboxes.len() == 1 => {
                state.mailboxes.values_mut().next()
            }
            _ => None,
        };
        let Some(mailbox) = mailbox.filter(|mailbox| mailbox.reply.is_none()) else {
            return self.discard(state, route, message);
        };
        if matches!(route, Route::Reply(_) | Route::Refusal) {
            let mut buffer = state.spare_buffers.pop().unwrap_or_default();
            message.clone_into(&mut buffer);
            mailbox.reply = Some((arrived, buffer));
        } else if let earlier = mailbox.earlier.get_or_insert_default()
            && earlier.bytes < MAX_QUEUED_BYTES
        {
            earlier.bytes += message.len();
            earlier.messages.push_back((arrived, message.to_vec()));
        }
        if let Some(waker) = mailbox.waker.take() {
            waker.wake();
        }
    }

    #[cold]
    fn discard(&self, state: &mut State, route: Route, message: &[u8]) {
        let strays = &mut state.strays;
        let (count, first) = match route {
            Route::About(_) | Route::Notice => return,
            Route::Noise if message.trim_ascii().is_empty() => return,
            Route::Noise => (&mut strays.noise_lines, &mut strays.first_noise),
            Route::Question if self.pass_on(message) => return,
            Route::Reply(_) if state.abandoned > 0 => return state.abandoned -= 1,
            _ => (&mut strays.stray_replies, &mut strays.first_stray),
        };
        *count += 1;
        first.get_or_insert_with(|| String::from_utf8_lossy(message.trim_ascii()).into_owned());
    }

    fn pass_on(&self, question: &[u8]) -> bool {
        let size = question.len().max(MIN_QUESTION_BYTES) as u32;
        Arc::clone(&self.room_for_questions).try_acquire_many_owned(size).is_ok_and(|room| {
            self.questions.send(Question { message: question.to_vec(), _room: room }).is_ok()
        })
    }

    /// Fails every request that still waits, and every later one.
    pub fn close(&self, why: Error) {
        let mut state = self.state.borrow_mut();
        state.closed.get_or_insert(why);
        self.closing.notify_waiters();
        state
            .mailboxes
            .values_mut()
            .filter_map(|mailbox| mailbox.waker.take())
            .for_each(Waker::wake);
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.state.borrow().closed.is_none()
    }

    /// Why the channel closed, once it has.
    pub async fn closed(&self) -> Error {
        loop {
            if let Some(why) = self.state.borrow().closed.clone() {
                return why;
            }
            self.closing.notified().await;
        }
    }

    pub fn strays(&self) -> StrayMessages {
        self.state.borrow().strays.clone()
    }
}

/// The messages for one request. Whatever comes for it after this is dropped is ignored.
pub struct Waiter {
    channel: Rc<Channel>,
    id: u64,
    message: Vec<u8>,
    arrived: Option<Instant>,
    answered: bool,
}

impl Waiter {
    /// Moves to the next message. `false` follows the reply.
    pub fn poll_advance(&mut self, context: &mut Context<'_>) -> Poll<Result<bool, Error>> {
        let state = &mut *self.channel.state.borrow_mut();
        let Some(mailbox) = state.mailboxes.get_mut(&self.id).filter(|_| !self.answered) else {
            return Poll::Ready(Ok(false));
        };
        let earlier = mailbox.earlier.as_mut().and_then(|earlier| {
            earlier.messages.pop_front().inspect(|(_, message)| earlier.bytes -= message.len())
        });
        self.answered = earlier.is_none() && mailbox.reply.is_some();
        if let Some((arrived, message)) = earlier.or_else(|| mailbox.reply.take()) {
            (self.arrived, self.message) = (Some(arrived), message);
            return Poll::Ready(Ok(true));
        }
        if let Some(why) = &state.closed {
            return Poll::Ready(Err(why.clone()));
        }
        mailbox.waker = Some(context.waker().clone());
        Poll::Pending
    }

    pub fn message(&self) -> &[u8] {
        &self.message
    }

    /// When the current message was read from the stream.
    pub fn arrived(&self) -> Option<Instant> {
        self.arrived
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let mut state = self.channel.state.borrow_mut();
        state.mailboxes.remove(&self.id);
        if !self.answered {
            state.abandoned += 1;
        } else if self.message.capacity() < MAX_QUEUED_BYTES || state.spare_buffers.is_empty() {
            state.spare_buffers.push(std::mem::take(&mut self.message));
        }
    }
}
