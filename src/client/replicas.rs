//! Every replica of a target: its processes, its URLs, and each address of a URL's host name.

use std::{
    cell::{Cell, OnceCell},
    net::SocketAddr,
    ops::Index,
    rc::Rc,
    sync::Arc,
};

use super::{Context, Negotiated, TransportConfig, replica::Replica, survey::address};
use crate::transport::Endpoint;

/// How many addresses all the names of a target may have, over a whole run.
const MAX_ADDRESSES: usize = 1024;

/// A list that only grows, so that a call can keep using its replica while others are added.
pub(super) struct Replicas {
    slots: Box<[OnceCell<Rc<Replica>>]>,
    len: Cell<usize>,
    /// The URLs whose host is a name.
    names: Vec<Negotiated>,
}

impl Replicas {
    /// Those of thread `index` of `threads`: every URL, and its share of the processes.
    pub fn new(
        context: &Rc<Context>,
        negotiated: &[Negotiated],
        index: usize,
        threads: usize,
    ) -> Self {
        let is_name = |negotiated: &Negotiated| {
            negotiated.transport.endpoint().is_some_and(|at| at.resolver().is_name())
        };
        let (names, others): (Vec<_>, Vec<_>) = negotiated.iter().cloned().partition(is_name);
        let fixed: Vec<_> = match &negotiated[0].transport {
            TransportConfig::Stdio(program) => (index..program.processes)
                .step_by(threads)
                .map(|number| (negotiated[0].clone(), format!("process {}", number + 1)))
                .collect(),
            _ => others
                .into_iter()
                .map(|negotiated| (negotiated.clone(), address(&negotiated.transport)))
                .collect(),
        };
        let room = fixed.len() + if names.is_empty() { 0 } else { MAX_ADDRESSES };
        let slots = (0..room).map(|_| OnceCell::new()).collect();
        let replicas = Self { slots, len: Cell::new(0), names };
        for (negotiated, name) in fixed {
            replicas.push(|| Replica::new(context, negotiated, &name));
        }
        replicas.follow_names(context);
        replicas
    }

    /// Adds a replica for each new address of a name, and retires those whose address has gone.
    pub fn follow_names(&self, context: &Rc<Context>) {
        for negotiated in &self.names {
            let endpoint = negotiated.transport.endpoint().expect("a name is in a URL");
            let servers = endpoint.resolver().servers();
            let known: Vec<_> = self.pinned_from(endpoint).collect();
            // A name with one address is an ordinary URL, and is reported as one.
            let is_split = servers.len() > 1 || !known.is_empty();
            for &server in servers.iter().filter(|&&new| known.iter().all(|(old, _)| *old != new)) {
                let url = endpoint.url();
                let name =
                    if is_split { format!("{url} at {}", server.ip()) } else { url.to_string() };
                let transport =
                    negotiated.transport.with_endpoint(Arc::new(endpoint.pinned_to(server)));
                self.push(|| {
                    Replica::new(context, Negotiated { transport, ..negotiated.clone() }, &name)
                });
            }
            if self.pinned_from(endpoint).any(|(address, _)| servers.contains(&address)) {
                for (address, replica) in known {
                    replica.set_retired(!servers.contains(&address));
                }
            }
        }
    }

    /// The replicas that stand for the addresses of this endpoint's name.
    fn pinned_from(&self, endpoint: &Endpoint) -> impl Iterator<Item = (SocketAddr, &Rc<Replica>)> {
        self.iter().filter_map(|replica| {
            let own = replica.negotiated.transport.endpoint()?;
            Some((
                own.pinned().filter(|_| Arc::ptr_eq(own.resolver(), endpoint.resolver()))?,
                replica,
            ))
        })
    }

    fn push(&self, replica: impl FnOnce() -> Rc<Replica>) {
        if let Some(slot) = self.slots.get(self.len()) {
            slot.get_or_init(replica);
            self.len.update(|len| len + 1);
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len.get()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Rc<Replica>> {
        self.slots.iter().map_while(OnceCell::get)
    }
}

impl Index<usize> for Replicas {
    type Output = Rc<Replica>;

    #[inline]
    fn index(&self, index: usize) -> &Rc<Replica> {
        self.slots[index].get().expect("the index is below the length")
    }
}
