//! What one call has done so far. It outlives the call's future, which a deadline may drop at any point.

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use super::{Deadline, subscription::Subscription};
use crate::{
    result::Event,
    transport::{Http, Response},
};

#[derive(Default)]
pub struct Trace {
    pub deadline: Rc<Deadline>,
    /// For each request sent, the replica that it went to, as an index into [`super::Context::replica_names`].
    pub visits: Vec<usize>,
    /// When the latest request was sent.
    pub sent_at: Option<Instant>,
    /// For each request answered, its time on the wire.
    pub rounds: Vec<Duration>,
    /// When the latest reply arrived.
    pub answered_at: Option<Instant>,
    /// Planned think time, which is not latency.
    pub thought: Duration,
    pub first_progress_at: Option<Instant>,
    pub task_handle_at: Option<Instant>,
    /// The longest time between the first and last bytes of a reply.
    pub longest_gap: Duration,
    pub events: Vec<Event>,
    /// The questions of a legacy server, pings apart.
    pub(super) questions: u32,
    /// The id of the request that awaits its reply.
    pub(super) in_flight: Option<u64>,
    /// A reply whose last message has been read, but not its end.
    pub(super) trailing: Option<(Rc<Http>, Response)>,
    /// The subscription that the request opens, if it is a `subscriptions/listen`.
    pub(super) subscription: Option<Rc<Subscription>>,
}

impl Trace {
    #[inline]
    pub(super) fn restart(&mut self) {
        self.visits.clear();
        self.rounds.clear();
        self.events.clear();
        self.questions = 0;
        (self.answered_at, self.first_progress_at, self.task_handle_at, self.in_flight) =
            (None, None, None, None);
        (self.thought, self.longest_gap) = (Duration::ZERO, Duration::ZERO);
    }

    /// The time of all the rounds together.
    #[inline]
    pub fn on_the_wire(&self) -> Duration {
        self.rounds.iter().sum()
    }

    /// Leaves planned think time out of both the latency and the deadline.
    pub fn think(&mut self, time: Duration) {
        self.thought += time;
        self.deadline.extend(time);
    }

    /// Waits for the end of the last reply, if it has not come, so that its connection can be used again.
    #[inline]
    pub async fn settle(&mut self) {
        if let Some((http, response)) = self.trailing.take() {
            Box::pin(http.drain(response)).await;
        }
    }

    pub fn is_settled(&self) -> bool {
        self.trailing.is_none()
    }
}
