//! A virtual client, which makes one flow at a time, and the session that it holds for that.

use std::rc::Rc;

use serde_json::json;

use super::{Client, Trace, session::Session};
use crate::{
    protocol::{call::Call, dialect::cancellation},
    transport::{Link, Request},
    workload::Vars,
};

/// Reused from flow to flow, with all its buffers.
#[derive(Default)]
pub struct Caller {
    pub vars: Vars,
    pub trace: Trace,
    pub(super) call: Call,
    /// The session of the latest request, and for a private one, the replica to give it back to.
    pub(super) session: Option<(Rc<Session>, Option<usize>)>,
    /// The replica of this flow's latest request.
    pub(super) replica: Option<usize>,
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
    /// `home` is the replica that the session is from.
    #[inline]
    pub(super) fn use_session(&self, caller: &mut Caller, session: Rc<Session>, home: usize) {
        caller.session =
            Some((session, self.replicas[home].has_private_sessions().then_some(home)));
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
    pub(super) fn end_flow_if_unstarted(&self, caller: &mut Caller) {
        if caller.replica.is_none() {
            self.end_flow(caller);
        }
    }
}
