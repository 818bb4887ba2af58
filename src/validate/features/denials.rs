//! The flows of a scenario that expect an error, run once each by the client that runs load.

use std::{ops::Range, sync::Arc, time::Instant};

use super::{FeatureCheck, Flow, Halt, not_applicable, untested};
use crate::{
    client::{Caller, Client, Context, Trace, Wait},
    protocol::{
        ErrorClass, Failure, FailureReason,
        rules::{Level::*, Reason},
    },
    stats::Unit,
    targets::{Address, Target},
    validate::{case, findings::ResponseRule, profile::rendered},
    workload::{Script, Step},
};

impl FeatureCheck<'_, '_> {
    pub(super) async fn denials(&mut self) -> Flow {
        let profile = self.peer.profile;
        let workload =
            profile.scenario.as_ref().ok_or_else(|| not_applicable("no scenario was given"))?;
        let mut target =
            Target { protocol: Some(self.peer.subject.revision), ..profile.target.clone() };
        if let Address::Http(urls) = &mut target.address {
            urls.truncate(1);
        }
        self.peer.make_way();
        profile.copies.await_turn().await;
        let context = Context::new(Arc::new(target), 0, 1).map_err(unusable)?;
        let (survey, client) =
            Client::survey(&context, &workload.capabilities(), 1).await.map_err(unusable)?;
        let flow = match workload.bind(&survey.tools, survey.mirrors_headers(), 0) {
            Ok(script) => {
                let script = Arc::new(script);
                client.follow(Arc::clone(&script));
                self.flows(&client, &script).await
            }
            Err(error) => Err(unusable(error)),
        };
        client.close().await;
        flow
    }

    async fn flows(&mut self, client: &Client, script: &Script) -> Flow {
        let (mut caller, mut denied) = (Caller::default(), 0);
        let expects_error =
            |flow: &Range<usize>| script.steps[flow.clone()].iter().any(Step::expects_error);
        for flow in script.flows().filter(expects_error) {
            script.begin(0, &mut caller.vars);
            for step in &script.steps[flow] {
                if let Ok(request) = rendered(step, &mut caller.vars.clone()) {
                    self.peer.note(&case::Step::plain(request).request);
                }
                let outcome = tokio::time::timeout(
                    self.peer.profile.target.timeout,
                    call(client, &mut caller, step),
                )
                .await;
                let failure = outcome
                    .unwrap_or_else(|_| Err(Failure::new(ErrorClass::Timeout, "no answer in time")))
                    .err();
                // Only a success where a denial is expected shows that access is not controlled.
                let (level, seen) = match failure {
                    Some(Failure { reason: Some(FailureReason::RateLimited), detail, .. }) => {
                        return Err(untested(
                            Reason::RateLimited,
                            format!("{} got {detail}", step.name),
                        ));
                    }
                    Some(Failure { reason: Some(FailureReason::UnexpectedSuccess), .. }) => {
                        (Must, Some("a successful result".to_owned()))
                    }
                    failure => (Should, failure.map(|failure| failure.detail)),
                };
                let name = step.name.replace(|c: char| c.is_whitespace() || c == '#', "-");
                self.require(
                    ResponseRule::Scenario,
                    (level, name),
                    &format!("what the call {} expects", step.name),
                    seen,
                )?;
                denied += u64::from(step.expects_error());
            }
            client.end_flow(&mut caller);
        }
        if denied == 0 {
            Err(not_applicable("no call of the scenario expects an error"))
        } else {
            Ok(format!("{} as expected", Unit::count(denied, "denial")))
        }
    }
}

fn unusable(error: impl ToString) -> Halt {
    untested(Reason::RequestFailed, error)
}

/// Every round of one call, with no think time.
async fn call(client: &Client, caller: &mut Caller, step: &Step) -> Result<(), Failure> {
    client.begin(caller, step);
    let wait = async |trace: &mut Trace, wait| {
        trace.settle().await;
        if let Wait::Poll(interval) = wait {
            tokio::time::sleep(interval).await;
        }
        Instant::now()
    };
    let called = client.call(caller, step, Instant::now(), wait).await;
    caller.trace.settle().await;
    Ok(called?)
}
