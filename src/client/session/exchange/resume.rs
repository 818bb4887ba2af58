//! A legacy reply whose stream ends early, taken up again on another.

use std::time::{Duration, Instant};

use super::Exchange;
use crate::{
    client::RequestError,
    protocol::Failure,
    transport::{self, Incoming, Request, Verb},
};

/// How often one legacy reply may be resumed on another connection.
const MAX_RESUMPTIONS: u32 = 1000;
/// The wait before reconnecting to an event stream that names none.
pub const DEFAULT_RETRY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Resumption {
    header: Vec<u8>,
    retry: Option<Duration>,
    count: u32,
}

impl Exchange<'_> {
    /// Carries on with a stream that ended before its reply, where a legacy server has given an event id to resume from.
    pub(super) async fn resume(
        &self,
        ended: Incoming,
        error: Option<transport::Error>,
        last: &mut Option<Resumption>,
    ) -> Result<Incoming, RequestError> {
        let is_final =
            matches!(error, Some(transport::Error::Invalid(_) | transport::Error::Exhausted(_)));
        let error = error.map_or_else(
            || Failure::protocol("the reply ended without a response").into(),
            RequestError::from,
        );
        let events = ended.response().and_then(|response| response.body().events());
        let (Some(events), Some(http), false) =
            (events, self.link.http(), is_final || self.session.dialect.revision().is_modern())
        else {
            return Err(error);
        };
        if let Some(id) = events.last_id() {
            last.get_or_insert_default().header = resume_from(id);
        }
        let Some(last) = last.as_mut().filter(|last| last.count < MAX_RESUMPTIONS) else {
            return Err(error);
        };
        (last.count, last.retry) = (last.count + 1, events.retry().or(last.retry));
        if let Incoming::Http(response) = ended {
            http.recycle(response, Instant::now());
        }
        tokio::time::sleep(last.retry.unwrap_or(DEFAULT_RETRY)).await;
        match http.fetch(&Request::bare(Verb::Get, &[self.session.headers(), &last.header])).await {
            Ok(stream) if stream.head().is_success() && stream.body().events().is_some() => {
                Ok(Incoming::Http(stream))
            }
            _ => Err(error),
        }
    }
}

/// The header line that asks for the events after this one.
pub fn resume_from(id: &[u8]) -> Vec<u8> {
    [b"Last-Event-ID: ", id, b"\r\n"].concat()
}
