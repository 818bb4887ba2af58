//! The requests of set-up, whose answers are read whole.

use serde_json::Value;

use super::{AFFINITY_TRIES, Session, exchange::demand};
use crate::{
    client::{RequestError, Trace},
    protocol::{ErrorClass, Failure, call::Call, negotiate::Heard, reply::Ending, tree},
    transport,
    wire::Head,
};

/// The answer to a request of set-up.
pub struct Said {
    pub heard: Heard,
    pub head: Option<Head>,
}

impl Session {
    /// A request of set-up. It fails only if the server cannot be reached.
    pub async fn ask(&self, method: &str, params: &Value) -> Result<Said, transport::Error> {
        let mut call = Call::of(method, params);
        let mut tries = 1;
        loop {
            let outcome = self
                .request(&mut call, &mut Trace::default(), |ending, head| Said {
                    heard: hear(ending, head),
                    head: head.cloned(),
                })
                .await;
            if self.lost.take() && tries < AFFINITY_TRIES {
                tries += 1;
                continue;
            }
            let heard = match outcome {
                Ok(said) => return Ok(said),
                Err(RequestError::Transport(transport::Error::Lost(detail))) => Heard::Gone(detail),
                Err(
                    RequestError::Transport(transport::Error::Invalid(detail))
                    | RequestError::Failed(Failure { detail, .. }),
                ) => Heard::Invalid(detail),
                Err(RequestError::Transport(error)) => return Err(error),
            };
            return Ok(Said { heard, head: None });
        }
    }
}

impl Said {
    /// The class of a call that fails because of this answer.
    pub fn class(&self) -> ErrorClass {
        match self.heard {
            Heard::Result(_) | Heard::Invalid(_) => ErrorClass::Protocol,
            Heard::Error { .. } => ErrorClass::RpcError,
            Heard::Status(..) => ErrorClass::HttpStatus,
            Heard::Gone(_) => ErrorClass::Connection,
            Heard::Silence => ErrorClass::Timeout,
        }
    }
}

fn hear(ending: Ending<'_>, head: Option<&Head>) -> Heard {
    match ending {
        Ending::Result(result) => tree::parse(result.json()).map_or_else(
            |why| Heard::Invalid(format!("a result that cannot be read: {why}")),
            Heard::Result,
        ),
        Ending::Status(status, detail) => Heard::Status(status, detail.into_owned()),
        Ending::Error(error) => Heard::Error {
            status: head.map(|head| head.status),
            code: error.code,
            message: head.and_then(demand).map_or_else(
                || error.message.to_string(),
                |demand| format!("{} {demand}", error.message),
            ),
            data: error.data.and_then(|data| tree::parse(data.text()).ok()).unwrap_or_default(),
        },
    }
}
