//! OAuth client credentials: one token for every thread, renewed before it expires.

mod challenge;
mod discovery;
mod fetch;
mod grant;

use std::{rc::Rc, sync::Arc, thread, time::Duration};

pub(super) use challenge::Challenges;
use fetch::Fetcher;
use grant::Grant;
use tokio::{sync::oneshot, time::Instant};
use url::Url;

use super::{Context, Error};
use crate::{
    targets::{OAuth, Target},
    transport::{Bearer, Issuer},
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
    let (target, time_limit) = (Arc::clone(&context.target), context.time_limit());
    let fetcher = Fetcher { target: &target, deadline: Instant::now() + time_limit };
    let explain = |why| context.error(format!("cannot get an OAuth token: {why}"));
    let mut grant = discovery::grant(fetcher, oauth, url).await.map_err(explain)?;
    let token = grant.request_token(fetcher).await.map_err(explain)?;
    let (bearer, issuer) = Bearer::new(&token.value);
    let first_failure = Some(warn_of_failure(context));
    let renewal = Renewal { target, grant, issuer, time_limit, first_failure };
    let keep = move || {
        crate::transport::runtime().map(|runtime| runtime.block_on(renewal.keep_fresh(token.life)))
    };
    thread::Builder::new()
        .name("oauth".to_owned())
        .spawn(keep)
        .map_err(|error| context.error(error))?;
    Ok(bearer)
}

/// When no new token comes, the calls fail with the server's own 401. A warning gives the real cause.
fn warn_of_failure(context: &Rc<Context>) -> oneshot::Sender<String> {
    let ((sender, failure), context) = (oneshot::channel(), Rc::downgrade(context));
    tokio::task::spawn_local(async move {
        if let (Ok(why), Some(context)) = (failure.await, context.upgrade()) {
            let message = format!("A request for a new OAuth token failed: {why}");
            context.note("oauth_renewal_failed", context.target.secrets.redact(&message));
        }
    });
    sender
}

struct Renewal {
    target: Arc<Target>,
    grant: Grant,
    issuer: Issuer,
    time_limit: Duration,
    first_failure: Option<oneshot::Sender<String>>,
}

impl Renewal {
    async fn keep_fresh(mut self, life: Option<Duration>) {
        let gap = |life: Option<Duration>| {
            life.map_or(RENEWAL_GAPS.1, |life| {
                life.mul_f64(RENEW_AT).clamp(RENEWAL_GAPS.0, RENEWAL_GAPS.1)
            })
        };
        let mut wait = gap(life);
        while self.issuer.is_wanted((Instant::now() + wait).into()).await {
            let deadline = Instant::now() + self.time_limit;
            match self.grant.request_token(Fetcher { target: &self.target, deadline }).await {
                Ok(token) => {
                    self.issuer.publish(Some(&token.value));
                    wait = gap(token.life);
                }
                Err(why) => {
                    if let Some(first_failure) = self.first_failure.take() {
                        // Nobody listens once the command has ended.
                        let _ = first_failure.send(why);
                    }
                    self.issuer.publish(None);
                    wait = PAUSE_AFTER_FAILURE;
                }
            }
        }
    }
}
