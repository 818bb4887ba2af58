//! The requests that OAuth makes, to the target and to its authorization server.

use std::sync::Arc;

use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::{
    protocol::tree,
    targets::{Address, Http2, Target},
    transport::{Endpoint, Http, Request, Verb},
    wire::{Head, Media},
};

const MAX_REDIRECTS: usize = 5;

/// Makes requests until a deadline. Each error names the URL that failed.
#[derive(Clone, Copy)]
pub struct Fetcher<'a> {
    pub target: &'a Target,
    pub deadline: Instant,
}

impl Fetcher<'_> {
    /// The first of `places` that holds a JSON object. The error says what each one answered.
    pub async fn first_document(self, places: &[Url]) -> Result<Value, String> {
        let mut failures = Vec::new();
        for place in places {
            match self.document(place).await {
                Ok(document) => return Ok(document),
                Err(failure) => failures.push(failure),
            }
        }
        failures.dedup();
        Err(failures.join("; "))
    }

    async fn document(self, place: &Url) -> Result<Value, String> {
        let mut url = place.clone();
        for _ in 0..=MAX_REDIRECTS {
            let (head, body) = self.send(&url, &[], &Request::bare(Verb::Get, &[])).await?;
            match redirect(&head).and_then(|location| url.join(location).ok()) {
                Some(next) if next.origin() == url.origin() => url = next,
                _ if !head.is_success() => return Err(answered(&url, &head)),
                _ if body.is_object() => return Ok(body),
                _ => return Err(format!("{} with no JSON object", answered(&url, &head))),
            }
        }
        Err(format!("{place} redirects more than {MAX_REDIRECTS} times"))
    }

    /// One request, and its body if that is JSON. `headers` replace any of the same name.
    pub async fn send(
        self,
        url: &Url,
        headers: &[(&str, &str)],
        request: &Request<'_>,
    ) -> Result<(Head, Value), String> {
        let exchange = async {
            let endpoint = Endpoint::new(url, &self.settings_for(url, headers))
                .map_err(|error| error.to_string())?;
            let http = Http::new(Arc::new(endpoint));
            let mut response = http.fetch(request).await.map_err(|error| error.to_string())?;
            // An event stream holds nothing that OAuth reads, and may never end.
            let has_body = response.head().media != Media::EventStream
                && response.advance().await.map_err(|error| error.to_string())?;
            let body = has_body
                .then(|| tree::parse(str::from_utf8(response.body().message()).ok()?).ok())
                .flatten();
            Ok((response.head().clone(), body.unwrap_or_default()))
        };
        let outcome = timeout_at(self.deadline, exchange).await;
        outcome.unwrap_or_else(|_| Err(format!("{url} did not answer in time")))
    }

    /// The target's headers, its HTTP version and its narrowed trust hold on its own origins only.
    fn settings_for(self, url: &Url, headers: &[(&str, &str)]) -> Target {
        let mut settings = self.target.clone();
        let is_own = |own: &Url| own.origin() == url.origin();
        if !matches!(&settings.address, Address::Http(urls) if urls.iter().any(is_own)) {
            settings.headers.clear();
            settings.http2 = Http2::Off;
            settings.tls.keeps_system_roots = true;
        }
        for &(name, value) in headers {
            settings.headers.retain(|(theirs, _)| !theirs.eq_ignore_ascii_case(name));
            settings.headers.push((name.to_owned(), value.to_owned()));
        }
        settings
    }
}

/// Says what status `url` answered with, and where it redirects to if it does.
pub fn answered(url: &Url, head: &Head) -> String {
    let elsewhere = redirect(head).map(|location| format!(" (a redirect to {location})"));
    format!("{url} answered HTTP {}{}", head.status, elsewhere.unwrap_or_default())
}

fn redirect(head: &Head) -> Option<&str> {
    head.get("location").filter(|_| (300..400).contains(&head.status))
}
