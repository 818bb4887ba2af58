//! The third source of cases: the findings of a saved result.

use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Error, Options, cases::Case, ledger::Confirmed, runner::Runner, validate};
use crate::{
    result::{Body, Document, Finding, Status, Validation},
    scenario::Target,
};

/// The findings of a saved result, again. On stdio and loopback targets, it may call the tools that
/// were named for that result and that those findings use.
pub fn replay(
    target: &Target,
    options: &Options,
    saved: &Validation,
    stop: &CancellationToken,
) -> Result<Document, Error> {
    let mut options = options.clone();
    options.behind_proxy |= saved.behind_proxy;
    let cases: Vec<_> = saved.findings.iter().map(|finding| finding.case.to_string()).collect();
    let is_new = |(name, _): &(&String, _)| options.tools.iter().all(|(named, _)| named != *name);
    let earlier: Vec<_> = saved
        .named_tools
        .iter()
        .filter(is_new)
        .filter(|(name, _)| {
            target.is_local()
                && cases.iter().any(|case| case.contains(&Value::from(name.as_str()).to_string()))
        })
        .map(|(name, given)| (name.clone(), Some(given.clone())))
        .collect();
    options.tools.extend(earlier);
    validate(target, &options, stop, Body::Replay, async |runner, summary| {
        let again = |finding| async move { (finding, replay_one(runner, finding).await) };
        let mut outcomes = stream::iter(&saved.findings).map(again).buffered(runner.workers());
        while let Some((finding, outcome)) = outcomes.next().await {
            match outcome {
                Ok(true) => {}
                Ok(false) => summary.fixed.push(finding.id.clone()),
                Err(why) => {
                    summary.untested.push(format!("The finding {}: {why}.", finding.id));
                    summary.doubt(Status::Inconclusive);
                }
            }
        }
    })
}

/// Whether the finding is still there, or why that cannot be told.
async fn replay_one(runner: &Runner<'_>, finding: &Finding) -> Result<bool, String> {
    let case: Case = serde_json::from_value(finding.case.clone())
        .map_err(|error| format!("its case is damaged: {error}"))?;
    if !case.is_within_limits() {
        return Err("its case is larger than any that mcpvolley writes".to_owned());
    }
    if !runner.ground.policy.revisions.contains(&case.revision()) {
        return Err(format!("the server does not speak {}", case.revision()));
    }
    let (verdict, transcript) = runner.alone(&case).await?;
    runner.ledger.borrow_mut().count(&verdict);
    // A wrong answer that has become another wrong answer, or none at all, is not fixed.
    let is_unanswered =
        |signature: &str| ["silence", "closed", "exit"].iter().any(|end| signature.ends_with(end));
    let violation = verdict.violations.into_iter().find(|one| {
        one.cause == finding.id || one.clause.id() == finding.rule || is_unanswered(&one.signature)
    });
    let Some(violation) = violation else { return Ok(false) };
    runner.ledger.borrow_mut().confirm(Confirmed { case, violation, transcript });
    Ok(true)
}
