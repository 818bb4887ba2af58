//! A virtual client: one flow at a time, one round at a time.

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use serde_json::json;

use super::{Client, Fault, Trace, exchange::Exchange, session::Session};
use crate::{
    protocol::{
        Raw,
        call::{Call, CallOptions, Next},
        dialect::cancellation,
        reply::Ending,
    },
    result::Event,
    scenario::{Step, Vars},
    transport::{self, Link, Request},
};

/// Reused from flow to flow, with all its buffers.
#[derive(Default)]
pub struct Caller {
    pub vars: Vars,
    pub trace: Trace,
    call: Call,
    /// The session of the latest request, and for a private one, the replica to give it back to.
    session: Option<(Rc<Session>, Option<usize>)>,
    /// The replica of this flow's latest request.
    pub(super) replica: Option<usize>,
}

/// What a round that went well leaves to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Done,
    /// Another round, after think time.
    Think(Duration),
    /// Another round, after a wait that the server asked for.
    Wait(Duration),
}

impl Caller {
    pub(super) fn has_task(&self) -> bool {
        self.call.task_id().is_some()
    }

    pub(super) fn has_private_session(&self) -> bool {
        matches!(&self.session, Some((session, Some(_))) if session.is_usable())
    }
}

impl Client {
    /// Makes `step` the caller's call.
    #[inline]
    pub fn begin(&self, caller: &mut Caller, step: &Step) {
        caller.trace.restart();
        let options = CallOptions {
            paginate: step.paginate,
            progress: step.progress,
            tasks: self.takes_tasks,
        };
        let (params, headers) = caller.call.begin(&step.method, options);
        step.render(&mut caller.vars, params, headers);
    }

    /// Sends the call's next request, and reads its reply.
    #[inline]
    pub async fn round(
        &self,
        caller: &mut Caller,
        step: &Step,
        mut now: Instant,
    ) -> Result<Progress, Fault> {
        let mut untried = self.replicas.len();
        loop {
            let (replica, is_pinned) = self.route(caller);
            let sent_before = caller.trace.visits.len();
            let outcome = self.round_on(replica, caller, step, now).await;
            untried -= 1;
            // Another replica may take the request only if this one got no byte of it.
            let was_refused =
                matches!(outcome, Err(Fault::Transport(transport::Error::Unreachable(_))))
                    && caller.trace.visits.len() == sent_before;
            if was_refused && self.replicas.len() > 1 {
                self.replicas[replica].mark_down();
            }
            if !was_refused || is_pinned || untried == 0 {
                return outcome;
            }
            self.end_flow_if_unstarted(caller);
            now = Instant::now();
        }
    }

    #[inline]
    async fn round_on(
        &self,
        index: usize,
        caller: &mut Caller,
        step: &Step,
        mut now: Instant,
    ) -> Result<Progress, Fault> {
        let replica = &*self.replicas[index];
        if !caller.has_private_session() {
            // With affinity off, a session starts on one replica and its requests go to any.
            let is_private = replica.has_private_sessions();
            let roams = is_private
                && !self.context.target.affinity
                && matches!(replica.terms.way, super::Way::Http(_));
            let home = if roams { fastrand::usize(..self.replicas.len()) } else { index };
            let session = match self.replicas[home].check_out_now() {
                Some(session) => session,
                None => Box::pin(self.replicas[home].check_out())
                    .await
                    .inspect(|_| now = Instant::now())?,
            };
            caller.session = Some((session, is_private.then_some(home)));
        }
        let Caller { vars, trace, call, session, .. } = caller;
        let session = &*session.as_ref().expect("a session was just checked out").0;
        let link = match (&session.link, &replica.direct) {
            (Link::Http(_), Some(direct)) => direct,
            (own, _) => own,
        };
        let id = self.context.next_id();
        let (echoes_state, mut was_rejected) = (call.echoes_state(), false);
        let sent_before = trace.visits.len();
        let mut exchange = Exchange { session, link, replica: replica.name, id, trace, vars };
        let (mirrored, body) = call.request(&session.dialect, id);
        let conclude = |call: &mut Call, ending: Ending<'_>, vars: &mut Vars| {
            let answer = |method: &str, params: Option<Raw<'_>>, out: &mut _| {
                self.context.answer(method, params, vars, out)
            };
            match call.advance(ending, answer)? {
                Next::Done(ending) => step.judge(&ending, vars).map(|()| Progress::Done),
                Next::Think(time) => Ok(Progress::Think(time)),
                Next::Wait(time) => Ok(Progress::Wait(time)),
            }
        };
        let progress = match exchange.send(now, mirrored, body).await {
            Ok(incoming) => {
                let receiving = exchange.receive(incoming, |ending, _, vars| {
                    was_rejected = matches!(ending, Ending::Error(_));
                    conclude(call, ending, vars)
                });
                receiving.await
            }
            Err(fault) => Err(fault),
        };
        if trace.visits.len() > sent_before {
            caller.replica = Some(index);
            session.calls.update(|calls| calls + u64::from(sent_before == 0));
            if echoes_state {
                note_state(trace, was_rejected);
            }
        }
        if call.task_id().is_some() && trace.task_handle_at.is_none() {
            trace.task_handle_at = trace.answered_at;
        }
        Ok(progress??)
    }

    /// Tells the server that the caller has given up on its call, where closing the stream has not said so already.
    pub fn abandon(&self, caller: &mut Caller, reason: &'static str) {
        let Some((session, _)) = &caller.session else { return };
        let session = Rc::clone(session);
        let in_flight = caller.trace.in_flight.take();
        if let Some(task) = caller.call.task_id() {
            let mut cancel = Call::of("tasks/cancel", &json!({"taskId": task}));
            self.context.send_off(async move {
                drop(session.request(&mut cancel, &mut Trace::default(), |_, _| ()).await)
            });
        } else if let Some(id) = in_flight {
            self.cancel(session, id, reason);
        }
    }

    pub(super) fn cancel(&self, session: Rc<Session>, id: u64, reason: &'static str) {
        match &session.link {
            Link::Stdio(process) => process.write_line(&cancellation(id, reason)),
            _ if session.dialect.revision().is_modern() => {}
            _ => self.context.send_off(async move {
                let _ = session
                    .link
                    .tell(&Request::post(&[session.headers()], &cancellation(id, reason)))
                    .await;
            }),
        }
    }

    /// Gives back what the caller held for its flow.
    #[inline]
    pub fn end_flow(&self, caller: &mut Caller) {
        caller.replica = None;
        if let Some((session, Some(home))) = caller.session.take() {
            self.replicas[home].check_in(session);
        }
    }

    /// A flow that has sent nothing is tied to no session.
    fn end_flow_if_unstarted(&self, caller: &mut Caller) {
        if caller.replica.is_none() {
            self.end_flow(caller);
        }
    }
}

/// Counts a request that echoed `requestState`, so that rejections can be set against crossings.
fn note_state(trace: &mut Trace, was_rejected: bool) {
    let crossed = matches!(trace.visits[..], [.., issuer, receiver] if issuer != receiver);
    let events = [
        (Event::StateEchoed, true),
        (Event::StateCrossed, crossed),
        (Event::StateRejected, was_rejected),
        (Event::CrossedStateRejected, crossed && was_rejected),
    ];
    trace
        .events
        .extend(events.into_iter().filter_map(|(event, happened)| happened.then_some(event)));
}
