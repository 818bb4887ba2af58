//! OAuth client credentials: one token for every thread, renewed before it expires.

mod discovery;
mod grant;

use std::{
    rc::Rc,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use grant::Grant;
use serde_json::Value;
use url::Url;

use super::{Context, Error};
use crate::{
    protocol::tree,
    scenario::{Address, Http2, OAuth, Target},
    transport::{Bearer, Endpoint, Http, Issuer, Request},
    wire::Head,
};

/// A token is renewed after this share of its life, so that no call waits for one.
const RENEW_AT: f64 = 0.7;
const RENEWAL_GAPS: (Duration, Duration) =
    (Duration::from_millis(250), Duration::from_secs(86_400));
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// Gets the first token for the server at `url`, and starts the thread that gets the later ones.
pub(super) async fn authorize(
    context: &Rc<Context>,
    oauth: &OAuth,
    url: &Url,
) -> Result<Bearer, Error> {
    let patience = context.patience();
    let first = tokio::time::timeout(patience, async {
        let mut grant = discovery::grant(&context.target, oauth, url).await?;
        grant.request_token().await.map(|token| (grant, token))
    });
    let first = first.await.unwrap_or_else(|_| Err("no answer came in time".to_owned()));
    let (grant, token) =
        first.map_err(|why| context.error(format!("cannot get an OAuth token: {why}")))?;
    let (bearer, issuer) = Bearer::new(&token.value);
    let keep = move || {
        crate::transport::runtime()
            .map(|runtime| runtime.block_on(keep_fresh(grant, &issuer, token.life, patience)))
    };
    thread::Builder::new()
        .name("oauth".to_owned())
        .spawn(keep)
        .map_err(|error| context.error(error))?;
    Ok(bearer)
}

async fn keep_fresh(mut grant: Grant, issuer: &Issuer, life: Option<Duration>, patience: Duration) {
    let gap = |life: Option<Duration>| {
        life.map_or(RENEWAL_GAPS.1, |life| {
            life.mul_f64(RENEW_AT).clamp(RENEWAL_GAPS.0, RENEWAL_GAPS.1)
        })
    };
    let mut wait = gap(life);
    while issuer.is_wanted(Instant::now() + wait).await {
        // If no token comes, the calls fail with the server's own 401.
        let token =
            tokio::time::timeout(patience, grant.request_token()).await.ok().and_then(Result::ok);
        issuer.publish(token.as_ref().map(|token| &*token.value));
        wait = token.map_or(PAUSE_AFTER_FAILURE, |token| gap(token.life));
    }
}

/// One request, and its body if that is JSON. The target's own headers stay on its origin.
async fn fetch(
    target: &Target,
    url: &Url,
    content_type: Option<&str>,
    request: &Request<'_>,
) -> Result<(Head, Value), String> {
    let mut stranger = Target { http2: Http2::Off, ..target.clone() };
    if !matches!(&target.address, Address::Http(urls) if urls.iter().any(|own| own.origin() == url.origin()))
    {
        stranger.headers.clear();
    }
    if let Some(content_type) = content_type {
        stranger.headers.push(("Content-Type".to_owned(), content_type.to_owned()));
        stranger.headers.push(("Accept".to_owned(), "application/json".to_owned()));
    }
    let endpoint = Endpoint::new(url, &stranger).map_err(|error| error.to_string())?;
    let mut response =
        Http::new(Arc::new(endpoint)).fetch(request).await.map_err(|error| error.to_string())?;
    let has_body = response.advance().await.map_err(|error| error.to_string())?;
    let body = has_body
        .then(|| tree::parse(str::from_utf8(response.body().message()).ok()?).ok())
        .flatten();
    Ok((response.head().clone(), body.unwrap_or_default()))
}
