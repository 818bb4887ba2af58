//! The third source of cases: the findings of a saved result.

use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{
    Error, Options,
    case::{Case, Twist},
    findings::{AnyRule, Confirmed, Evidence, ResponseRule, Subject, Untested, Violation},
    runner::Runner,
    validate,
};
use crate::{
    protocol::rules::Reason,
    result::{Body, Document, Finding, Validation},
    targets::Target,
    workload::{as_template, is_number_placeholder},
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
        // These arguments were saved as they were sent, so braces in them are only text.
        .map(|(name, sent)| (name.clone(), Some(as_template(sent.clone(), is_number_placeholder))))
        .collect();
    options.tools.extend(earlier);
    validate(target, &options, stop, Body::Replay, async |runner, summary| {
        if saved.findings.is_empty() {
            let why = "the file has no findings to replay, so run check or fuzz instead";
            summary.gaps.push(Untested::new(Reason::NotApplicable, why).of(Subject::Suite));
        }
        // A crash takes other cases with it, so those go last, one at a time.
        let (crashes, others): (Vec<_>, _) = saved.findings.iter().partition(|one| one.is_crash());
        for (findings, at_once) in [(others, runner.workers()), (crashes, 1)] {
            let again = |finding| async move { (finding, replay_one(runner, finding).await) };
            let mut outcomes = stream::iter(findings).map(again).buffered(at_once);
            while let Some((finding, outcome)) = outcomes.next().await {
                match outcome {
                    Ok(true) => {}
                    Ok(false) => summary.fixed.push(finding.id.clone()),
                    // The outage is this very finding, and is reported at the end.
                    Err(_) if finding.is_crash() && runner.is_down() => {
                        runner.tally.borrow_mut().count(&Evidence::default());
                    }
                    Err(why) => summary.gaps.push(why.of(Subject::Finding(finding.id.clone()))),
                }
            }
        }
    })
}

/// Whether the finding is still there, or why that cannot be told.
async fn replay_one(runner: &Runner<'_>, finding: &Finding) -> Result<bool, Untested> {
    let unusable = |why: String| Untested::new(Reason::OwnLimit, why);
    let mut case: Case = serde_json::from_value(finding.case.clone())
        .map_err(|error| unusable(format!("its case is damaged: {error}")))?;
    if !case.is_within_limits() {
        return Err(unusable("its case is larger than any that mcpvolley writes".to_owned()));
    }
    let rule = AnyRule::find(&finding.rule)
        .ok_or_else(|| unusable("this version of mcpvolley does not have its rule".to_owned()))?;
    if !runner.profile.policy.revisions.contains(&case.revision()) {
        let why = format!("the server does not speak {}", case.revision());
        return Err(Untested::new(Reason::NotApplicable, why));
    }
    // A session that declares the capability would call this finding fixed.
    if let (Case::Trial(trial), AnyRule::Response(ResponseRule::Capabilities)) = (&mut case, rule)
        && !trial.revision.is_modern()
    {
        trial.steps.iter_mut().for_each(|step| step.twist = Some(Twist::Undeclared));
    }
    let (evidence, transcript) = runner.alone(&case).await?;
    runner.tally.borrow_mut().count(&evidence);
    // A wrong answer that has become another wrong answer, or none at all, is not fixed.
    let is_same = |one: &&Violation| one.rule == rule || one.cause.to_string() == finding.id;
    let is_in_its_place = |one: &&Violation| {
        one.rule.is_fault()
            || one.breaks(ResponseRule::Serve)
            || one.answer.is_some_and(|answer| answer.is_unanswered())
    };
    let violations = || evidence.violations.iter();
    if finding.unrepeated && !violations().any(Violation::is_crash) {
        let why = "its request alone never caused it, so run the command that found it again";
        return Err(Untested::new(Reason::NotApplicable, why));
    }
    if let Some(violation) = violations().find(is_same).or(violations().find(is_in_its_place)) {
        let violation = violation.clone();
        runner.store.borrow_mut().confirm(Confirmed { case, violation, transcript });
        return Ok(true);
    }
    if needs_result(rule) && !evidence.holds(rule) {
        let why = "its request no longer gets the result in which it was seen";
        return Err(Untested::new(Reason::RequestFailed, why));
    }
    Ok(false)
}

/// Whether only a successful request can show that the rule holds. For others, an error may be the fix.
fn needs_result(rule: AnyRule) -> bool {
    use ResponseRule::*;
    matches!(
        rule,
        AnyRule::Response(ResultType | Shape | CacheHints | ServerInfo | Output | Progress)
    )
}
