//! Every rule that drops a violation, or merges it into another. Each says why.

use super::{
    AnyRule, Ending, Evidence, ResponseRule, Violation,
    dismissal::{Control, Dismissal, Merge},
};
use crate::{
    mutate::Mutation,
    protocol::{code, rules::Rule},
};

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

#[cfg(test)]
mod tests;
