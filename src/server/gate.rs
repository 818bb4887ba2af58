//! The classifier as the server's only gate: the policy it is given, and what follows its verdict.

use std::rc::Rc;

use http::StatusCode;

use super::{Config, Request, Server, message::Message, peer::Peer, reply::Reply, tools::catalog};
use crate::protocol::{
    Era, Revision,
    classify::{self, Allowed, Classification, Context, Policy, Refusal, Transport},
};

/// The published methods that this server does not have.
const ABSENT: [&str; 3] = ["logging/setLevel", "tasks/result", "tasks/list"];

pub fn policy(config: &Config) -> Policy {
    let spoken = |revision: &Revision| config.era == Era::Dual || config.era == revision.era();
    let newest_first: Vec<_> = Revision::ALL.into_iter().rev().filter(spoken).collect();
    let mut policy = Policy { sessions: true, ..Policy::new(&newest_first, catalog::policies()) };
    policy.methods.retain(|method| !ABSENT.contains(&method.as_str()));
    // Off loopback the server goes by names that it cannot know. `Origin` is checked regardless.
    if !config.address.ip().is_loopback() {
        policy.hosts = Allowed::Any;
    }
    policy
}

pub fn context(transport: Transport, peer: Option<&Rc<Peer>>) -> Context {
    let handshake = peer.and_then(|peer| peer.handshake.get());
    Context { transport, negotiated: handshake.map(|handshake| handshake.revision) }
}

impl Server {
    /// Acts on a classified message. `peer` is absent for a modern one over HTTP, which stands alone.
    pub fn receive(
        self: &Rc<Self>,
        classified: Classification<'_>,
        peer: Option<&Rc<Peer>>,
    ) -> Reply {
        use classify::Message::{Batch, Notification, Response};
        match (classified.outcome, peer) {
            (Err(refusal), _) => return self.refuse(refusal),
            (Ok(classify::Message::Request(fields)), _) => {
                return self.dispatch(&Request { fields, revision: classified.revision, peer });
            }
            (Ok(Batch(members)), _) => {
                return Reply::batch(members.into_iter().map(|member| self.receive(member, peer)));
            }
            (Ok(Notification { method, params }), Some(peer))
                if method == "notifications/cancelled" =>
            {
                if let Some(id) = params.and_then(|params| params.get("requestId")) {
                    peer.cancel(id.text());
                }
            }
            (Ok(Response { id: Some(id), outcome }), Some(peer)) => {
                peer.answer(id.text(), outcome.ok())
            }
            _ => {}
        }
        Reply::Nothing
    }

    fn refuse(&self, refusal: Refusal) -> Reply {
        self.counters.get().refused += 1;
        if refusal.body.is_empty() {
            return Reply::Nothing;
        }
        let status = StatusCode::from_u16(refusal.status).expect("the rule table holds statuses");
        Reply::Now(Message { status, json: refusal.body })
    }
}
