use super::{
    super::{AnswerKind, Cause, Detail},
    *,
};
use crate::{
    mutate::Field,
    protocol::rules::{Faults, Level},
};

fn violation(rule: impl Into<AnyRule>, ending: Ending) -> Violation {
    let mut violation = Violation::new(rule, "", format!("{ending:?}"));
    violation.answer = Some(AnswerKind { status: None, ending });
    if let AnyRule::Fault(rule) = violation.rule {
        violation.faults = rule.into();
    }
    violation
}

fn wrong_error(rule: Rule, code: i64) -> Violation {
    let wrong = violation(rule, Ending::Error(code));
    let cause = Cause::WrongError { expected: rule.row().codes[0], got: wrong.answer.unwrap() };
    Violation { cause, ..wrong }
}

fn sifted(violations: &[Violation], failed: &[Control]) -> (usize, Vec<Dismissal>) {
    let mut evidence = Evidence::default();
    evidence.violations = violations.to_vec();
    sift(&mut evidence, failed);
    (evidence.violations.len(), evidence.dismissed.into_iter().map(|(_, why)| why).collect())
}

#[test]
fn a_removed_method_is_dropped_only_beside_a_missing_result_type() {
    let both = [
        violation(Rule::MethodRemoved, Ending::Result),
        violation(ResponseRule::ResultType, Ending::Result),
    ];
    assert_eq!(sifted(&both, &[]), (1, vec![Dismissal::AnsweredInTheOldWay]));
    assert_eq!(sifted(&both[..1], &[]), (1, vec![]));
}

#[test]
fn a_violation_is_dropped_only_when_its_own_control_fails() {
    let refused = |rule: ResponseRule, code| [violation(rule, Ending::Error(code))];
    for (rule, own, other) in [
        (ResponseRule::Serve, Control::PlainCall, Control::WholeRetry),
        (ResponseRule::AskAgain, Control::WholeRetry, Control::PlainCall),
    ] {
        let seen = refused(rule, code::INVALID_PARAMS);
        assert_eq!(sifted(&seen, &[own]), (0, vec![Dismissal::ControlFailed(own)]));
        assert_eq!(sifted(&seen, &[other]), (1, vec![]));
    }
    let not_the_tools = refused(ResponseRule::Serve, code::HEADER_MISMATCH);
    assert_eq!(sifted(&not_the_tools, &[Control::PlainCall]), (1, vec![]));
}

#[test]
fn a_second_try_must_show_the_same_and_as_firmly() {
    let first = violation(Rule::Origin, Ending::Result);
    assert!(reproduces(&violation(Rule::MetaMissing, Ending::Result), &first));
    assert!(!reproduces(&violation(Rule::MetaMissing, Ending::Plain), &first));
    assert!(!reproduces(&Violation { level: Level::Should, ..first.clone() }, &first));

    let (silent, nothing) = (violation(Rule::Origin, Ending::Silence), Evidence::default());
    assert_eq!(unreproduced(&first, &nothing), Dismissal::NotReproduced);
    assert_eq!(unreproduced(&silent, &nothing), Dismissal::SlowAnswer);
}

#[test]
fn a_finding_accounts_for_its_own_cause_unless_that_is_firmer() {
    let firm = violation(Rule::Origin, Ending::Result);
    let weak = Violation { level: Level::Should, ..firm.clone() };
    assert_eq!(merge((&firm, &[]), (&weak, &[])), Some(Merge::SameCause));
    assert_eq!(merge((&weak, &[]), (&firm, &[])), None);
}

#[test]
fn a_finding_accounts_for_a_larger_case_with_the_same_answer_unless_that_crashes() {
    let mutations = [Mutation::Drop(Field::Name), Mutation::Drop(Field::Params)];
    let (part, whole) = (&mutations[..1], &mutations[..]);
    let small = violation(Rule::Origin, Ending::Silence);
    let large = violation(Rule::MetaMissing, Ending::Silence);
    assert_eq!(merge((&small, part), (&large, whole)), Some(Merge::SmallerCase));
    assert_eq!(merge((&large, whole), (&small, part)), None);
    assert_eq!(merge((&small, part), (&violation(Rule::MetaMissing, Ending::Plain), whole)), None);

    let mut crash = violation(ResponseRule::Survive, Ending::Silence);
    crash.because(Detail::Unresponsive);
    assert_eq!(merge((&small, part), (&crash, whole)), None);
}

#[test]
fn one_wrong_error_is_one_finding_where_one_right_error_would_do() {
    let known = wrong_error(Rule::MethodHeaderMissing, -32001);
    let mut both = wrong_error(Rule::MetaMissing, -32001);
    assert_eq!(merge((&known, &[]), (&both, &[])), None);
    both.faults = Faults::from_iter([Rule::MetaMissing, Rule::NameHeaderMissing]);
    assert_eq!(merge((&known, &[]), (&both, &[])), Some(Merge::SameRefusal));
}
