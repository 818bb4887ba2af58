//! Sends any bytes at all, one message at a time, and tells what came of them.

mod answer;
mod copies;
mod http;
mod process;
mod questions;
mod shared;

use std::{rc::Rc, sync::Arc, time::Duration};

pub use answer::{Answer, End, Response};
pub use copies::Copies;
pub use http::{Http, fixed_headers};
pub use questions::{Answering, answer_to, capability};
use serde_json::Value;
use shared::Shared;

use super::findings::Untested;
use crate::{client::TransportConfig, protocol::tree::count_values, transport::Endpoint};

/// The most notifications that are kept for one answer.
const MAX_NOTICES: usize = 1000;
const MAX_NOTICE_BYTES: usize = 64 << 10;
const MAX_NOTICE_VALUES: usize = 1000;

/// A message as it goes out. Only HTTP has a verb and headers.
#[derive(Clone, Debug)]
pub struct Sent {
    pub verb: &'static str,
    pub headers: Vec<(String, Vec<u8>)>,
    pub body: Vec<u8>,
}

/// How to wait for an answer.
#[derive(Clone, Debug, Default)]
pub struct Wait {
    /// The JSON of the ids that an answer may carry.
    pub ids: Vec<String>,
    /// Whether the server can read one of those, so that an error without it may be another's.
    pub has_id: bool,
    /// On a shared channel: after this long, a known-good request follows, and its answer shows
    /// that the server is alive. The second time is how much longer to wait then.
    pub nudge: Option<(Duration, Duration)>,
    pub limit: Duration,
    /// The least time that the known-good request gets, even past `limit`.
    pub nudge_limit: Duration,
    pub keeps_notices: bool,
    /// Whether to stop at the first notification of a subscription.
    pub subscribes: bool,
    /// Set if the server's questions are answered. Any other question ends the wait.
    pub answering: Option<Rc<Answering>>,
}

impl Wait {
    fn respond(&self, id: &str, request: &str) -> Option<Sent> {
        self.answering.as_ref()?.respond(id, request)
    }

    /// Keeps a notification if that is wanted, and tells whether it ends the wait.
    fn hears(&self, text: &str, notices: &mut Vec<Value>) -> bool {
        let is_large = || text.len() > MAX_NOTICE_BYTES || count_values(text) > MAX_NOTICE_VALUES;
        if !self.keeps_notices || notices.len() == MAX_NOTICES || is_large() {
            return false;
        }
        let notice: Value = serde_json::from_str(text).unwrap_or_default();
        let id = &notice["params"]["_meta"][crate::protocol::meta::SUBSCRIPTION_ID];
        let ends = self.subscribes
            && (!id.is_null() || notice["method"] == "notifications/subscriptions/acknowledged");
        notices.push(notice);
        ends
    }
}

pub enum Link {
    Http(Http),
    /// A process or an HTTP+SSE session, where all answers come on one channel.
    Shared(Box<Shared>),
    /// A process that was ended to make way for another.
    Closed,
}

impl Link {
    /// `alive` is the rest of a known-good request, after its id.
    pub async fn open(
        transport: &TransportConfig,
        alive: String,
        time_limit: Duration,
        copies: &Copies,
    ) -> Result<Self, Untested> {
        let shared = match transport {
            TransportConfig::Http(endpoint) => {
                return Ok(Self::Http(Http::new(Arc::clone(endpoint))));
            }
            TransportConfig::Stdio(program) => Shared::process(program, alive, copies).await,
            TransportConfig::Sse(endpoint) => Shared::events(endpoint, alive, time_limit).await,
        };
        shared.map(|shared| Self::Shared(Box::new(shared)))
    }

    pub async fn exchange(&mut self, sent: &Sent, wait: &Wait) -> Answer {
        match self {
            Self::Http(http) => http.exchange(sent, wait).await,
            Self::Shared(shared) => shared.exchange(sent, wait).await,
            Self::Closed => End::Lost("mcpvolley had ended the process".to_owned()).into(),
        }
    }

    /// Sends a request, and gives it up before any answer can be read.
    pub async fn abandon(&mut self, sent: &Sent, wait: &Wait) {
        match self {
            Self::Http(http) => http.abandon(sent, wait.limit).await,
            Self::Shared(shared) => shared.abandon(sent, wait).await,
            Self::Closed => {}
        }
    }

    pub fn endpoint(&self) -> Option<&Arc<Endpoint>> {
        match self {
            Self::Http(http) => Some(&http.endpoint),
            Self::Shared(_) | Self::Closed => None,
        }
    }
}
