//! One call, from its first request to its last reply. Every call of every command is made here.

use std::time::{Duration, Instant};

use super::{Caller, Client, RequestError, Trace, TransportConfig, session::exchange::Exchange};
use crate::{
    protocol::{
        Failure, Raw,
        call::{Call, CallOptions, Next},
        reply::Ending,
    },
    result::Event,
    transport::{self, Link},
    workload::{Step, Vars},
};

/// The wait before a call's next round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Think time, which is not the server's.
    Think(Duration),
    /// The interval at which the server has asked to be polled.
    Poll(Duration),
}

/// What a reply leads to: the end of the call, or another round.
type Verdict = Result<Option<Wait>, Failure>;

impl Client {
    /// Makes `step` the caller's call, and writes its arguments.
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

    /// Makes the call that [`Self::begin`] has prepared. `between_rounds` does the waiting, and returns the time after it.
    pub async fn call(
        &self,
        caller: &mut Caller,
        step: &Step,
        mut now: Instant,
        mut between_rounds: impl AsyncFnMut(&mut Trace, Wait) -> Instant,
    ) -> Result<(), RequestError> {
        let mut tries = 0;
        loop {
            let (replica, is_pinned) = self.route(caller);
            let (sent_before, echoes_state) =
                (caller.trace.visits.len(), caller.call.echoes_state());
            let mut was_rejected = false;
            let verdict = 'round: {
                if let Err(home) = self.use_ready_session(caller, replica) {
                    match Box::pin(self.replicas[home].check_out()).await {
                        Ok(session) => self.use_session(caller, session, home),
                        Err(error) => break 'round Err(error),
                    }
                    now = Instant::now();
                }
                let (mut exchange, call) = self.exchange(caller, replica);
                let judge = |call: &mut _, ending: Ending<'_>, _: Option<&_>, vars: &mut _| {
                    was_rejected = matches!(ending, Ending::Error(_));
                    self.judge(call, step, ending, vars)
                };
                exchange.run(call, now, judge).await
            };
            if caller.trace.visits.len() > sent_before {
                caller.note_request(replica, echoes_state.then_some(was_rejected));
            } else if let Err(RequestError::Transport(transport::Error::Unreachable(_))) = verdict
                && self.replicas.len() > 1
            {
                // Another replica may take the request, since this one got no byte of it.
                self.replicas[replica].mark_down();
                tries += 1;
                if !is_pinned && tries < self.replicas.len() {
                    self.end_flow_if_unstarted(caller);
                    now = Instant::now();
                    continue;
                }
            }
            let Some(wait) = verdict?? else { return Ok(()) };
            (now, tries) = (between_rounds(&mut caller.trace, wait).await, 0);
        }
    }

    /// Gives the caller a session for `replica`, or else returns the replica on which to open one.
    #[inline]
    fn use_ready_session(&self, caller: &mut Caller, replica: usize) -> Result<(), usize> {
        if caller.has_private_session() {
            return Ok(());
        }
        // With affinity off, a session starts on one replica and its requests go to any.
        let roams = !self.context.target.affinity
            && self.replicas[replica].has_private_sessions()
            && matches!(self.replicas[replica].negotiated.transport, TransportConfig::Http(_));
        let home = if roams { fastrand::usize(..self.replicas.len()) } else { replica };
        let session = self.replicas[home].check_out_now().ok_or(home)?;
        self.use_session(caller, session, home);
        Ok(())
    }

    #[inline]
    fn exchange<'a>(
        &'a self,
        caller: &'a mut Caller,
        replica: usize,
    ) -> (Exchange<'a>, &'a mut Call) {
        let (replica, Caller { vars, trace, call, session, .. }) =
            (&self.replicas[replica], caller);
        let session = &*session.as_ref().expect("the caller has a session").0;
        let link = match (&session.link, &replica.direct) {
            (Link::Http(_), Some(direct)) => direct,
            (own, _) => own,
        };
        let id = self.context.next_id();
        (Exchange { session, link, replica: replica.name, id, trace, vars }, call)
    }

    #[inline]
    fn judge(&self, call: &mut Call, step: &Step, ending: Ending<'_>, vars: &mut Vars) -> Verdict {
        let answer = |method: &str, params: Option<Raw<'_>>, out: &mut _| {
            self.context.answer(method, params, vars, out)
        };
        match call.advance(ending, answer)? {
            Next::Done(ending) => step.judge(&ending, vars).map(|()| None),
            Next::Think(time) => Ok(Some(Wait::Think(time))),
            Next::Wait(time) => Ok(Some(Wait::Poll(time))),
        }
    }
}

impl Caller {
    /// Takes note of a request that was sent. `state_rejected` is `None` unless it echoed `requestState`.
    #[inline]
    fn note_request(&mut self, replica: usize, state_rejected: Option<bool>) {
        let Self { trace, call, session, .. } = self;
        if let (Some((session, _)), [_]) = (session, &trace.visits[..]) {
            session.calls.update(|calls| calls + 1);
        }
        if let Some(was_rejected) = state_rejected {
            note_state(trace, was_rejected);
        }
        if call.task_id().is_some() && trace.task_handle_at.is_none() {
            trace.task_handle_at = trace.answered_at;
        }
        self.replica = Some(replica);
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
