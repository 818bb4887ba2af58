//! Every rule that drops a violation, or merges it into another. Each says why.

use std::fmt;

use super::{AnyRule, Cause, Ending, Evidence, ResponseRule, Violation};
use crate::{
    mutate::Mutation,
    protocol::{code, rules::Rule},
};

/// Why a violation is not a finding of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dismissal {
    /// A removed method that is answered as it used to be is one bug, not two.
    AnsweredInTheOldWay,
    /// The same request failed without the thing that was being tested.
    ControlFailed(Control),
    NotReproduced,
    /// A campaign waits only briefly, so a silence that a second try does not repeat shows nothing.
    /// A process that has frozen is told apart at the time, by waiting for that very process.
    SlowAnswer,
    Merged(Merge, Cause),
}

/// A request that must be served before a violation is held against the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// The call without its mutations. A tool may refuse its arguments for reasons of its own, such
    /// as having run before.
    PlainCall,
    /// The retry with all its members. Behind a balancer, a retry may be refused for its state.
    WholeRetry,
}

/// Why one finding accounts for another violation too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    SameCause,
    /// A part of the case gets the same answer as the whole.
    SmallerCase,
    /// Two requests got the same wrong error, and one right error would have done for both.
    SameRefusal,
}

/// A violation, and the mutations of the request that showed it.
pub type Shown<'a> = (&'a Violation, &'a [Mutation]);

/// The control that a violation needs, if its request has parameters that the server could refuse.
pub fn control_for(violation: &Violation) -> Option<Control> {
    let ending = violation.answer.map(|answer| answer.ending);
    match violation.rule {
        AnyRule::Response(ResponseRule::AskAgain) => Some(Control::WholeRetry),
        AnyRule::Response(ResponseRule::Serve)
            if ending == Some(Ending::Error(code::INVALID_PARAMS)) =>
        {
            Some(Control::PlainCall)
        }
        _ => None,
    }
}

/// Takes out of one exchange's evidence the violations that the rest of it, or a control, explains.
pub fn sift(evidence: &mut Evidence, failed_controls: &[Control]) {
    let lacks_type = evidence.violations.iter().any(|one| one.breaks(ResponseRule::ResultType));
    for violation in std::mem::take(&mut evidence.violations) {
        let dismissal = match control_for(&violation) {
            Some(control) if failed_controls.contains(&control) => {
                Dismissal::ControlFailed(control)
            }
            _ if lacks_type && violation.breaks(Rule::MethodRemoved) => {
                Dismissal::AnsweredInTheOldWay
            }
            _ => {
                evidence.violations.push(violation);
                continue;
            }
        };
        evidence.dismissed.push((violation, dismissal));
    }
}

/// Whether a violation on a second try, perhaps of a smaller case, is the one that was suspected.
pub fn reproduces(again: &Violation, suspected: &Violation) -> bool {
    // With fewer faults, the same answer may be put down to another rule.
    let is_same_answer = again.answer == suspected.answer
        && suspected.rule.is_fault()
        && (again.rule.is_fault() || again.breaks(ResponseRule::Serve));
    again.level >= suspected.level && (again.cause == suspected.cause || is_same_answer)
}

/// Why a violation is dropped when its second try gave this evidence, which does not reproduce it.
pub fn unreproduced(suspected: &Violation, again: &Evidence) -> Dismissal {
    let was_silent = suspected.answer.is_some_and(|answer| answer.ending == Ending::Silence);
    match again.dismissed.iter().find(|(one, _)| one.cause == suspected.cause) {
        Some((_, dismissal)) => dismissal.clone(),
        None if was_silent => Dismissal::SlowAnswer,
        None => Dismissal::NotReproduced,
    }
}

/// Why the finding `known` accounts for `other`, if it does. It never accounts for a firmer one.
pub fn merge((known, part): Shown<'_>, (other, whole): Shown<'_>) -> Option<Merge> {
    if known.level < other.level {
        return None;
    }
    if known.cause == other.cause {
        return Some(Merge::SameCause);
    }
    // A crash fails the command at any level, so only another crash may stand for it.
    if other.is_crash() && !known.is_crash() {
        return None;
    }
    let is_same_answer = known.answer == other.answer;
    let shares_fault = known.faults.iter().any(|rule| other.faults.contains(rule));
    let has_its_faults = shares_fault && known.faults | other.faults == other.faults;
    let has_its_mutations = !part.is_empty() && part.iter().all(|one| whole.contains(one));
    if is_same_answer && whole.len() > part.len() && (has_its_faults || has_its_mutations) {
        return Some(Merge::SmallerCase);
    }
    let its_code_would_do = match known.rule {
        AnyRule::Fault(rule) => other.faults.permit(None, Some(rule.row().codes[0])),
        AnyRule::Response(_) => false,
    };
    let is_same_refusal =
        its_code_would_do && is_same_answer || shares_fault && known.observed == other.observed;
    (known.cause.is_wrong_refusal() && is_same_refusal).then_some(Merge::SameRefusal)
}

impl fmt::Display for Dismissal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::AnsweredInTheOldWay => "It is the same bug as the missing resultType.",
            Self::ControlFailed(Control::PlainCall) => {
                "The call is refused without the mutation too, so the tool has its own reasons."
            }
            Self::ControlFailed(Control::WholeRetry) => "A complete retry is refused too.",
            Self::NotReproduced => "It did not come back on a second try.",
            Self::SlowAnswer => "A second try, on a new connection or process, was answered.",
            Self::Merged(merge, into) => {
                let why = match merge {
                    Merge::SameCause => "has the same cause",
                    Merge::SmallerCase => "gets the same answer with a part of its case",
                    Merge::SameRefusal => "gets the same wrong error",
                };
                return write!(f, "It is reported as {into}, which {why}.");
            }
        })
    }
}

#[cfg(test)]
mod tests;
