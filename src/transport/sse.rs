//! The HTTP+SSE transport of 2024-11-05: requests are posted, and all replies share one event stream.

use std::{rc::Rc, time::Instant};

use super::{Background, Channel, Error, Http, Questions, Request, Response, Verb};

pub struct SseLink {
    pub(super) http: Rc<Http>,
    /// Where this session's messages are posted.
    pub(super) path: String,
    pub(super) channel: Rc<Channel>,
    _reader: Background,
}

impl SseLink {
    pub async fn open(http: Rc<Http>, headers: &[&[u8]]) -> Result<(Self, Questions), Error> {
        let mut stream = http.fetch(&Request::bare(Verb::Get, headers)).await?;
        if !stream.head().is_success() || stream.body().events().is_none() {
            return Err(Error::Invalid(format!(
                "GET got HTTP {} and no event stream",
                stream.head().status
            )));
        }
        if !stream.advance().await?
            || stream.body().events().is_none_or(|events| events.name() != b"endpoint")
        {
            return Err(Error::Invalid(
                "the event stream does not begin with an endpoint event".to_owned(),
            ));
        }
        let reference = String::from_utf8_lossy(stream.body().message());
        let endpoint = http.endpoint().follow(&reference);
        let endpoint = endpoint.ok_or_else(|| {
            Error::Invalid(format!("the endpoint event leads to another origin: {reference}"))
        })?;
        let (channel, questions) = Channel::new();
        let reader = Background::spawn({
            let channel = Rc::clone(&channel);
            async move {
                let ended = pump(&mut stream, &channel).await.err();
                channel.close(ended.unwrap_or_else(|| {
                    Error::Lost("the server ended the event stream".to_owned())
                }));
            }
        });
        Ok((Self { http, path: endpoint.path().to_owned(), channel, _reader: reader }, questions))
    }
}

/// Delivers the messages of an event stream until it ends.
pub async fn pump(stream: &mut Response, channel: &Channel) -> Result<(), Error> {
    while stream.advance().await? {
        if stream.body().events().is_some_and(|events| events.name() == b"message") {
            channel.deliver(stream.body().message(), Instant::now());
        }
    }
    Ok(())
}
