//! A client's life around its calls: getting ready, giving account, and leaving.

use std::{cell::Cell, rc::Rc, sync::Arc};

use futures_util::{StreamExt, stream};

use super::{
    Client, Context, Error, Journal, Negotiated, Replicas, RequestError, replica::Replica,
};
use crate::{
    protocol::meta,
    result::{Event, Warning},
    transport::{self, Process},
    workload::Script,
};

/// How many connections or sessions are being opened or ended at once.
const OPENING_AT_ONCE: usize = 64;
/// More stderr than this from a process is worth a warning: writing it takes the server's time.
const STDERR_FLOOD_BYTES: u64 = 1 << 20;

impl Client {
    /// The client of thread `index` of `threads`. It has every URL, and its share of the processes.
    pub fn new(
        context: &Rc<Context>,
        negotiated: &[Negotiated],
        index: usize,
        threads: usize,
    ) -> Self {
        let replicas = Replicas::new(context, negotiated, index, threads);
        let takes_tasks =
            negotiated[0].dialect.capabilities()["extensions"].get(meta::TASKS_EXTENSION).is_some();
        Self {
            context: Rc::clone(context),
            replicas,
            subscriptions: Default::default(),
            turn: Cell::new(index),
            takes_tasks,
        }
    }

    pub fn context(&self) -> &Rc<Context> {
        &self.context
    }

    /// Takes up any change in the addresses of the target's host names.
    pub fn follow_names(&self) {
        self.replicas.follow_names(&self.context);
    }

    /// Answers the server's questions from `script` from now on.
    pub fn follow(&self, script: Arc<Script>) {
        self.context.script.replace(Some(script));
    }

    /// Opens what `callers` need, so that the clock does not time it. Over HTTP/2, streams spread over `http2_connections`.
    pub async fn prepare(
        &self,
        callers: usize,
        http2_connections: Option<usize>,
    ) -> Result<(), Error> {
        self.follow_names();
        let replicas: Vec<_> =
            self.replicas.iter().filter(|replica| !replica.is_retired()).collect();
        let each = callers.div_ceil(replicas.len()).max(1);
        let prepared = replicas.iter().map(async |replica| {
            let prepared = prepare(replica, each, http2_connections);
            let is_stdio = replica.direct.is_none();
            match tokio::time::timeout(self.context.time_limit(), prepared).await {
                Err(_) if is_stdio => {
                    return Err(self.context.error("a process did not start in time"));
                }
                Ok(Err(error))
                    if is_stdio
                        || matches!(
                            error,
                            RequestError::Transport(transport::Error::Exhausted(_))
                        ) =>
                {
                    return Err(self.context.error(error));
                }
                Err(_) if replicas.len() > 1 => replica.mark_down(),
                // Whatever an HTTP server refuses here, it refuses to the calls too, which count it.
                _ => {}
            }
            Ok(())
        });
        futures_util::future::join_all(prepared).await.into_iter().collect()
    }

    /// What has happened since this was last asked.
    pub fn take_journal(&self) -> Journal {
        let mut journal = self.context.journal.take();
        let opened = self
            .replicas
            .iter()
            .filter_map(|replica| replica.http())
            .map(|http| http.take_opened())
            .sum();
        if opened > 0 {
            journal.events.insert(Event::ConnectionsOpened, opened);
        }
        journal
    }

    pub fn pids(&self) -> Vec<u32> {
        self.each_process(Process::pid)
    }

    /// Every doubt so far, with what the processes wrote that they should not have.
    pub fn warnings(&self) -> Vec<Warning> {
        let context = &self.context;
        for (strays, log) in
            self.each_process(|process| (process.channel().strays(), process.log()))
        {
            if let Some(first) = &strays.first_noise {
                let (count, first) = (strays.noise_lines, context.quote(first));
                context.note("stdout_noise", format!("The server wrote {count} lines to stdout that are not MCP messages; logs belong on stderr. The first: {first}"));
            }
            if let Some(first) = &strays.first_stray {
                let (count, first) = (strays.stray_replies, context.quote(first));
                context.note("stray_messages", format!("The server sent {count} messages that answer no request in flight. The first: {first}"));
            }
            if let Some(first) = log.first_line.as_ref().filter(|_| log.bytes > STDERR_FLOOD_BYTES)
            {
                let (size, first) = (log.bytes >> 20, context.quote(first));
                context.note("stderr_flood", format!("The server wrote {size} MiB to stderr, which takes its time; lower its log level. The first line: {first}"));
            }
        }
        context.notes()
    }

    fn each_process<T>(&self, read: impl Fn(&Process) -> T) -> Vec<T> {
        let sessions = self.replicas.iter().filter_map(|replica| replica.shared.borrow().clone());
        sessions.filter_map(|session| session.link.process().map(&read)).collect()
    }

    /// Ends the legacy HTTP sessions, a few at a time while the server keeps up with that.
    pub async fn end_sessions(&self) {
        self.context.finish_errands().await;
        for (session, count) in
            self.replicas.iter().flat_map(|replica| replica.idle.take()).zip(1..)
        {
            session.end();
            if count % OPENING_AT_ONCE == 0 && !self.context.deletes_hang.get() {
                self.context.finish_errands().await;
            }
        }
        self.context.finish_errands().await;
    }

    /// Ends every session, and asks every process to leave.
    pub async fn close(&self) {
        self.end_sessions().await;
        // All are told before any is waited for.
        let sessions: Vec<_> =
            self.replicas.iter().filter_map(|replica| replica.shared.take()).collect();
        sessions.iter().for_each(|session| Rc::clone(session).end());
        Process::see_off(sessions.iter().filter_map(|session| session.link.process()));
    }
}

async fn prepare(
    replica: &Replica,
    callers: usize,
    http2_connections: Option<usize>,
) -> Result<(), RequestError> {
    if let Some(http) = replica.http() {
        http.restart(http2_connections);
    }
    if replica.has_private_sessions() {
        let missing = callers.saturating_sub(replica.idle.borrow().len());
        let mut sessions =
            stream::iter(0..missing).map(|_| replica.check_out()).buffer_unordered(OPENING_AT_ONCE);
        while let Some(session) = sessions.next().await {
            replica.check_in(session?);
        }
    } else {
        replica.check_out().await?;
    }
    let Some(http) = replica.http().filter(|http| http.endpoint().reuses_connections()) else {
        return Ok(());
    };
    // One stream opens each wanted connection, and the server might not allow them all more.
    let wanted = http2_connections.filter(|_| http.endpoint().is_http2());
    let slots: Vec<_> = stream::iter(0..wanted.map_or(callers, |wanted| wanted.min(callers)))
        .map(|_| http.reserve())
        .buffer_unordered(OPENING_AT_ONCE)
        .collect()
        .await;
    slots
        .into_iter()
        .try_for_each(|slot| slot.map(|slot| http.release(slot)))
        .map_err(RequestError::from)
}
