//! What all the sessions of one thread share.

use std::{
    cell::{Cell, Ref, RefCell},
    collections::BTreeMap,
    io,
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use indexmap::IndexSet;
use tokio::task::JoinSet;

use super::Error;
use crate::{
    result::{Event, Warning},
    stats::Histogram,
    system::timer::Timer,
    targets::{Address, Target},
    workload::Script,
};

/// A short `--timeout` is meant for calls: a process needs longer to start, and a first connection to open.
const MIN_START_TIMEOUT: Duration = Duration::from_secs(10);
const MIN_HTTP_TIMEOUT: Duration = Duration::from_secs(3);
/// For cancellations and the ending of sessions, which nothing waits for.
pub(super) const ERRAND_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_ERRANDS: usize = 16_384;
const MAX_REPLICA_NAMES: usize = 1024;

pub struct Context {
    pub target: Arc<Target>,
    pub timer: Timer,
    /// The source of answers, once a workload is bound.
    pub(super) script: RefCell<Option<Arc<Script>>>,
    pub(super) streams: Cell<Streams>,
    /// Whether a DELETE has gone unanswered.
    pub(super) deletes_hang: Cell<bool>,
    next_id: Cell<u64>,
    id_stride: u64,
    replica_names: RefCell<IndexSet<String>>,
    pub(super) journal: RefCell<Journal>,
    notes: RefCell<Vec<Warning>>,
    errands: RefCell<JoinSet<()>>,
}

/// What happened that belongs to no one call.
#[derive(Default)]
pub struct Journal {
    pub events: BTreeMap<Event, u64>,
    pub handshakes: Histogram,
}

impl Context {
    /// The context of thread `index` of `count`. No two of them use the same request id.
    pub fn new(target: Arc<Target>, index: usize, count: usize) -> io::Result<Rc<Self>> {
        Ok(Rc::new(Self {
            target,
            timer: Timer::new()?,
            script: RefCell::default(),
            streams: Cell::default(),
            deletes_hang: Cell::default(),
            next_id: Cell::new(index as u64 + 1),
            id_stride: count as u64,
            replica_names: RefCell::default(),
            journal: RefCell::default(),
            notes: RefCell::default(),
            errands: RefCell::default(),
        }))
    }

    #[inline]
    pub(super) fn next_id(&self) -> u64 {
        self.next_id.replace(self.next_id.get() + self.id_stride)
    }

    /// How long each step of setting up may take.
    pub fn time_limit(&self) -> Duration {
        self.target.timeout.max(match self.target.address {
            Address::Stdio(_) => MIN_START_TIMEOUT,
            Address::Http(_) => MIN_HTTP_TIMEOUT,
        })
    }

    /// The URLs, processes and replica-header values that requests have been counted on.
    pub fn replica_names(&self) -> Ref<'_, IndexSet<String>> {
        self.replica_names.borrow()
    }

    /// The index of `name`, or `None` when there are too many to be replicas.
    pub(super) fn name_replica(&self, name: &str) -> Option<usize> {
        let mut names = self.replica_names.borrow_mut();
        names.get_index_of(name).or_else(|| {
            (names.len() < MAX_REPLICA_NAMES).then(|| names.insert_full(name.to_owned()).0)
        })
    }

    pub(super) fn count(&self, event: Event) {
        *self.journal.borrow_mut().events.entry(event).or_default() += 1;
    }

    /// Keeps the first warning of each code.
    pub fn note(&self, code: &str, message: impl Into<String>) {
        let mut notes = self.notes.borrow_mut();
        if notes.iter().all(|note| note.code != code) {
            notes.push(Warning::new(code, message));
        }
    }

    pub fn notes(&self) -> Vec<Warning> {
        self.notes.borrow().clone()
    }

    /// A server's text, fit to be kept.
    pub fn quote(&self, text: &impl ToString) -> String {
        self.target.secrets.excerpt(&text.to_string())
    }

    pub(super) fn error(&self, text: impl ToString) -> Error {
        const MAX_CHARS: usize = 2000;
        Error::Target(
            self.target.secrets.redact(&text.to_string()).chars().take(MAX_CHARS).collect(),
        )
    }

    /// Runs `errand` beside the calls, for a short time at most.
    pub(super) fn send_off(&self, errand: impl Future<Output = ()> + 'static) {
        self.spawn_errand(async {
            tokio::time::timeout(ERRAND_TIMEOUT, errand).await.unwrap_or(())
        });
    }

    /// The same, for an errand that has its own time limit.
    pub(super) fn spawn_errand(&self, errand: impl Future<Output = ()> + 'static) {
        let mut errands = self.errands.borrow_mut();
        while errands.try_join_next().is_some() {}
        if errands.len() < MAX_ERRANDS {
            errands.spawn_local(errand);
        }
    }

    pub(super) async fn finish_errands(&self) {
        let mut errands = self.errands.take();
        while errands.join_next().await.is_some() {}
    }
}

/// What the server has done about GET so far.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Streams {
    #[default]
    Prompt,
    /// It sends no head until it has an event.
    Silent,
    /// It answers 405, as a server without such streams should.
    NotOffered,
}
