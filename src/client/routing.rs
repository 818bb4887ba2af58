//! Which replica takes a request.

use super::{Caller, Client};
use crate::{
    client::TransportConfig,
    targets::{Routing, Target},
};

impl Client {
    /// The replica for the caller's next request, and whether no other could take it.
    #[inline]
    pub(super) fn route(&self, caller: &Caller) -> (usize, bool) {
        if self.replicas.len() == 1 {
            return (0, true);
        }
        let Target { routing, affinity, .. } = &*self.context.target;
        let has_state_there = match self.replicas[0].negotiated.transport {
            // No balancer stands between a host and its processes.
            TransportConfig::Stdio(_) | TransportConfig::Sse(_) => true,
            TransportConfig::Http(_) => {
                *affinity && (caller.has_task() || caller.has_private_session())
            }
        };
        let first_choice = match (caller.replica, routing) {
            (Some(previous), _) if has_state_there => return (previous, true),
            (_, Routing::Random) => fastrand::usize(..self.replicas.len()),
            (Some(previous), Routing::Sticky) => previous,
            (Some(previous), Routing::Spread) => previous + 1,
            (None, _) => return (self.take_turn(), false),
        };
        (self.first_up_from(first_choice), false)
    }

    pub(super) fn take_turn(&self) -> usize {
        let replica = self.first_up_from(self.turn.get());
        self.turn.set(replica + 1);
        replica
    }

    /// When every replica is down, a call still tries one, and fails on its own evidence.
    fn first_up_from(&self, start: usize) -> usize {
        let count = self.replicas.len();
        let mut in_turn = (start..start + count).map(|index| index % count);
        in_turn
            .clone()
            .find(|&index| !self.replicas[index].is_down())
            .or_else(|| in_turn.find(|&index| !self.replicas[index].is_retired()))
            .unwrap_or(start % count)
    }
}
