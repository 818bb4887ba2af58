//! A worker's thread. It owns its connections and processes, and lives through any number of runs.

use std::{
    rc::Rc,
    sync::{Arc, mpsc},
    time::Instant,
};

use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

use super::{
    Error,
    in_flight::InFlightLimit,
    messages::{Done, Order, Report},
    pacer::{closed_loop, open_loop},
    recorder::Recorder,
    schedule::{self, Partition},
    worker::Worker,
};
use crate::{
    client::{self, Client, Context},
    scenario::{Load, Pace},
    system::resources::thread_cpu_time,
    targets::{Http2, Target},
    transport::{self, Background, STREAMS_PER_CONNECTION},
};

/// How many requests an open loop has in flight at most, unless `--connections` says otherwise.
pub const DEFAULT_CONNECTIONS: usize = 1024;

pub struct Thread {
    pub index: usize,
    pub count: usize,
    pub target: Arc<Target>,
    pub reports: mpsc::Sender<Report>,
    pub stop: CancellationToken,
}

impl Thread {
    /// Follows orders until there can be no more.
    pub fn main(self, mut orders: UnboundedReceiver<Order>) {
        let outcome = transport::runtime().map_err(Error::from).and_then(|runtime| {
            runtime.block_on(async {
                let client = self.connect(&mut orders).await?;
                let outcome = self.serve(&client, &mut orders).await;
                client.close().await;
                outcome
            })
        });
        if let Err(error) = outcome {
            self.report(Report::Failed(error));
        }
    }

    fn report(&self, report: Report) {
        // A generator that is being dropped no longer listens.
        let _ = self.reports.send(report);
    }

    async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = Result<T, client::Error>>,
    ) -> Result<T, Error> {
        Ok(self.stop.run_until_cancelled(work).await.unwrap_or(Err(client::Error::Interrupted))?)
    }

    async fn connect(&self, orders: &mut UnboundedReceiver<Order>) -> Result<Rc<Client>, Error> {
        let context = Context::new(Arc::clone(&self.target), self.index, self.count)?;
        Ok(Rc::new(match orders.recv().await {
            Some(Order::Join(negotiated)) => {
                Client::new(&context, &negotiated, self.index, self.count)
            }
            Some(Order::Survey(capabilities)) => {
                let (survey, client) = self
                    .unless_stopped(Client::survey(&context, &capabilities, self.count))
                    .await?;
                self.report(Report::Surveyed(Box::new(survey)));
                client
            }
            _ => return Err(client::Error::Interrupted.into()),
        }))
    }

    async fn serve(
        &self,
        client: &Rc<Client>,
        orders: &mut UnboundedReceiver<Order>,
    ) -> Result<(), Error> {
        // Each run goes on from the last one's flow numbers, so that a server's caches do not see it twice.
        let mut next_number = 0_u64;
        loop {
            let (load, script) = match orders.recv().await {
                Some(Order::Prepare(load, script)) => (load, script),
                Some(Order::EndSessions) => {
                    client.end_sessions().await;
                    self.report(Report::SessionsEnded(client.context().notes()));
                    continue;
                }
                _ => break,
            };
            let share = Share::of(&load, self);
            let run_over = CancellationToken::new();
            let _ends_subscriptions = run_over.drop_guard_ref();
            client.follow(Arc::clone(&script));
            self.unless_stopped(async {
                client.take_journal();
                if let Some(listen) = &script.listen {
                    let streams =
                        Partition::new(&load, self.index, self.count).share(listen.streams as u64);
                    client.listen(streams as usize, &listen.notifications, &run_over).await?;
                }
                client.prepare(share.opened_first, share.http2_connections).await
            })
            .await?;
            self.report(Report::Ready(client.pids()));
            let Some(Order::Go(window, halt, witness)) = orders.recv().await else { break };
            let recorder = Recorder::new(
                Rc::clone(client),
                Arc::clone(&script),
                window,
                !matches!(load.pace, Pace::Closed),
                self.reports.clone(),
                witness,
            );
            let worker = Rc::new(Worker::new(
                Rc::clone(client),
                script,
                window,
                InFlightLimit::new(share.permits),
                recorder,
            ));
            next_number = self.run(&worker, load, &share, next_number, halt).await;
        }
        Ok(())
    }

    async fn run(
        &self,
        worker: &Rc<Worker>,
        load: Load,
        share: &Share,
        next_number: u64,
        halt: CancellationToken,
    ) -> u64 {
        let _keeper = Background::spawn(keep_time(Rc::clone(worker), halt.clone()));
        let partition = Partition::new(&load, self.index, share.workers);
        let first_number = next_number.next_multiple_of(partition.count);
        let begins = worker.window.opens - load.warmup;
        halt.run_until_cancelled(worker.client.context().timer.sleep_until(begins)).await;
        let cpu_before = thread_cpu_time();
        let next_number = match load.pace {
            _ if self.index >= share.workers => next_number,
            Pace::Closed => {
                let ranks =
                    (self.index..schedule::peak(&load).ceil() as usize).step_by(share.workers);
                closed_loop(worker, &Rc::new(load), partition, ranks, first_number).await
            }
            Pace::Even | Pace::Poisson => open_loop(worker, &load, partition, first_number).await,
        };
        worker.client.count_unacknowledged();
        let mut recorder = worker.recorder.borrow_mut();
        recorder.hand_over();
        self.report(Report::Done(Done {
            cpu: thread_cpu_time() - cpu_before,
            wall: begins.elapsed(),
            paused: worker.pauses.read(Instant::now()),
            last_ended: recorder.last_ended,
            intervals: recorder.interval,
            warnings: worker.client.warnings(),
        }));
        next_number
    }
}

impl Drop for Thread {
    /// The generator would otherwise wait for this thread's report for ever.
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.report(Report::Failed(std::io::Error::other("it panicked").into()));
        }
    }
}

/// Ends each interval on time, even a quiet one, keeps the pause clock going, and stops the worker when told to.
async fn keep_time(worker: Rc<Worker>, stop: CancellationToken) {
    stop.run_until_cancelled(async {
        loop {
            let now = Instant::now();
            worker.pauses.read(now);
            let interval_ends = worker.recorder.borrow_mut().advance_to(now);
            tokio::time::sleep_until(interval_ends.min(worker.pauses.next_check()).into()).await;
        }
    })
    .await;
    worker.stop();
}

/// One thread's part of a load.
struct Share {
    /// The threads that have anything to do.
    workers: usize,
    permits: Option<usize>,
    /// The callers whose connections and sessions are opened before the clock starts.
    opened_first: usize,
    http2_connections: Option<usize>,
}

impl Share {
    fn of(load: &Load, thread: &Thread) -> Self {
        let callers =
            matches!(load.pace, Pace::Closed).then(|| schedule::peak(load).ceil() as usize);
        let workers = [Some(thread.count), callers, load.connections]
            .into_iter()
            .flatten()
            .min()
            .unwrap_or(1)
            .max(1);
        let partition = Partition { index: thread.index as u64, count: workers as u64 };
        let part = |total: usize| partition.share(total as u64) as usize;
        let is_http2 = matches!(thread.target.http2, Http2::On);
        let permits = load.connections.map(|connections| {
            part(connections) * if is_http2 { STREAMS_PER_CONNECTION } else { 1 }
        });
        let (permits, opened_first) = match callers.map(part) {
            Some(callers) => {
                let permits = permits.filter(|&permits| permits < callers);
                (permits, part(load.stages[0].from.ceil() as usize).min(permits.unwrap_or(callers)))
            }
            None => (Some(permits.unwrap_or(part(DEFAULT_CONNECTIONS).max(1))), 1),
        };
        Self { workers, permits, opened_first, http2_connections: load.connections.map(part) }
    }
}
