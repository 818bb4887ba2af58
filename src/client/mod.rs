//! Drives the protocol's state machines over a transport: negotiation, sessions, routing and rounds.

mod call;
mod caller;
mod context;
mod deadline;
mod listen;
mod negotiate;
mod negotiated;
mod oauth;
mod probe;
mod replica;
mod replicas;
mod routing;
mod session;
mod setup;
mod subscription;
mod survey;
mod trace;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

pub use call::Wait;
pub use caller::Caller;
pub use context::{Context, Journal};
pub use deadline::{Cut, Deadline};
pub use negotiated::{Negotiated, TransportConfig};
pub use probe::{Probed, probe};
use replicas::Replicas;
pub use survey::Survey;
pub use trace::Trace;

use crate::{
    protocol::{ErrorClass, Failure},
    transport,
};

/// One thread's connections and sessions, to every replica of a target.
pub struct Client {
    context: Rc<Context>,
    replicas: Replicas,
    /// Those of the current run.
    subscriptions: RefCell<Vec<Rc<subscription::Subscription>>>,
    /// The replica that the next call starts on.
    turn: Cell<usize>,
    /// Whether the tasks extension is declared.
    takes_tasks: bool,
}

/// Why a target cannot be used. The text may quote the server, and has had its secrets taken out.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Target(String),
    #[error("interrupted")]
    Interrupted,
}

/// Why a request has no reply to judge.
#[derive(Clone, Debug, thiserror::Error)]
pub enum RequestError {
    #[error(transparent)]
    Transport(#[from] transport::Error),
    #[error(transparent)]
    Failed(#[from] Failure),
}

impl From<RequestError> for Failure {
    fn from(error: RequestError) -> Self {
        match error {
            RequestError::Failed(failure) => failure,
            RequestError::Transport(transport::Error::Invalid(detail)) => Self::protocol(detail),
            RequestError::Transport(error) => Self::new(ErrorClass::Connection, error.to_string()),
        }
    }
}
