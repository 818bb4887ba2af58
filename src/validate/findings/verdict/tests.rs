use fastrand::Rng;

use super::{
    super::{AnyRule, Evidence},
    *,
};
use crate::protocol::{Revision, rules::Rule};

const LEVELS: [Level; 3] = [Level::Note, Level::Should, Level::Must];
const REASONS: [Reason; 8] = [
    Reason::Unauthorized,
    Reason::RateLimited,
    Reason::SessionLost,
    Reason::TimedOut,
    Reason::ServerDown,
    Reason::RequestFailed,
    Reason::NoToolAllowed,
    Reason::NotApplicable,
];

fn pick<T: Clone>(rng: &mut Rng, all: &[T]) -> T {
    all[rng.usize(..all.len())].clone()
}

/// Few rules are drawn, so that cases often bear on the same one.
fn rule(rng: &mut Rng) -> AnyRule {
    AnyRule::all().step_by(16).nth(rng.usize(..AnyRule::COUNT / 16)).unwrap()
}

fn held(rule: impl Into<AnyRule>) -> Evidence {
    let mut evidence = Evidence::default();
    evidence.test(rule);
    evidence
}

fn broken(rule: AnyRule) -> Evidence {
    let mut evidence = Evidence::default();
    evidence.fail(rule, "one thing", "another".to_owned());
    evidence
}

fn breach(rng: &mut Rng) -> Breach {
    let [is_crash, fails_audit, is_accepted] = [6, 6, 2].map(|odds| rng.u8(..odds) == 0);
    Breach { level: pick(rng, &LEVELS), is_crash, fails_audit, is_accepted }
}

fn gap(rng: &mut Rng) -> Gap {
    let subjects = [
        Subject::NamedTool("search".into()),
        Subject::Calls,
        Subject::Scenario,
        Subject::Feature("prompts".into()),
        Subject::AuditPart("sessions".into()),
        Subject::Mutations {
            of: "search".into(),
            revision: Revision::LATEST,
            is_named: rng.bool(),
        },
        Subject::SecondTry {
            id: "origin/served".into(),
            level: pick(rng, &LEVELS),
            is_crash: false,
        },
    ];
    Untested::new(pick(rng, &REASONS), "why").of(pick(rng, &subjects))
}

/// A campaign in which no rule held, unless `has_held`.
fn campaign(rng: &mut Rng, has_held: bool) -> Observations {
    let mut observed = Observations::default();
    for _ in 0..rng.usize(..12) {
        observed.tally.count(&match rng.u8(..if has_held { 8 } else { 3 }) {
            0 => Evidence::default(),
            1 => Evidence::blocked(pick(rng, &REASONS), rule(rng).into()),
            2 => broken(rule(rng)),
            _ => held(rule(rng)),
        });
    }
    observed.findings.extend((0..rng.usize(..3)).map(|_| breach(rng)));
    observed.gaps.extend((0..rng.usize(..3)).map(|_| gap(rng)));
    observed.last_request = match rng.u8(..10) {
        0 => None,
        1 => Some(Err(gap(rng).why)),
        _ => Some(Ok(())),
    };
    observed.is_interrupted = rng.u8(..20) == 0;
    observed
}

/// Runs the property on many seeds, each with its own `--fail-on`.
fn for_all(mut property: impl FnMut(&mut Rng, Level)) {
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let fail_on = pick(&mut rng, &LEVELS);
        property(&mut rng, fail_on);
    }
}

#[test]
fn no_evidence_never_passes() {
    assert_eq!(decide(&Observations::default(), Level::Must).status, Status::Inconclusive);
    for_all(|rng, fail_on| {
        let nothing_held = campaign(rng, false);
        assert_ne!(decide(&nothing_held, fail_on).status, Status::Passed, "{nothing_held:?}");
        let last_request = rng.bool().then(|| Err(gap(rng).why));
        let not_seen_alive = Observations { last_request, ..campaign(rng, true) };
        assert_ne!(decide(&not_seen_alive, fail_on).status, Status::Passed, "{not_seen_alive:?}");
    });
}

#[test]
fn more_broken_evidence_never_improves_a_verdict() {
    let mut statuses = std::collections::BTreeSet::new();
    for_all(|rng, fail_on| {
        let mut observed = campaign(rng, true);
        for _ in 0..4 {
            let before = decide(&observed, fail_on).status;
            match rng.u8(..4) {
                0 => observed.findings.push(breach(rng)),
                1 => observed.tally.count(&broken(rule(rng))),
                2 => {
                    observed.tally.count(&Evidence::blocked(pick(rng, &REASONS), rule(rng).into()))
                }
                _ => observed.gaps.push(gap(rng)),
            }
            assert!(decide(&observed, fail_on).status >= before, "{observed:?}");
            statuses.insert(before);
        }
    });
    assert_eq!(statuses.len(), 4, "the campaigns must start from every verdict");
}

#[test]
fn an_inconclusive_verdict_says_what_is_missing_and_a_pass_lacks_nothing() {
    for_all(|rng, fail_on| {
        let Verdict { status, missing, .. } = decide(&campaign(rng, true), fail_on);
        assert!(status != Status::Inconclusive || !missing.is_empty());
        assert!(status != Status::Passed || missing.is_empty());
    });
}

#[test]
fn each_kind_of_evidence_gives_its_verdict() {
    let status = |change: &dyn Fn(&mut Observations)| {
        let mut observed = Observations { last_request: Some(Ok(())), ..Observations::default() };
        (0..3).for_each(|_| observed.tally.count(&held(Rule::Origin)));
        change(&mut observed);
        decide(&observed, Level::Must).status
    };
    let should =
        Breach { level: Level::Should, is_crash: false, fails_audit: false, is_accepted: false };
    for (finding, wanted) in [
        (should, Status::Passed),
        (Breach { level: Level::Must, ..should }, Status::Failed),
        (Breach { is_crash: true, ..should }, Status::Failed),
        (Breach { fails_audit: true, ..should }, Status::Failed),
        (Breach { level: Level::Must, is_accepted: true, ..should }, Status::Passed),
    ] {
        assert_eq!(status(&|all| all.findings.push(finding)), wanted, "{finding:?}");
    }
    for (reason, rule, count, wanted) in [
        (Reason::Unauthorized, Rule::Origin, 3, Status::Passed),
        (Reason::Unauthorized, Rule::Origin, 4, Status::Inconclusive),
        (Reason::RateLimited, Rule::Origin, 1, Status::Passed),
        (Reason::RateLimited, Rule::MetaMissing, 1, Status::Inconclusive),
    ] {
        let refused = Evidence::blocked(reason, AnyRule::from(rule).into());
        let refuse = |all: &mut Observations| (0..count).for_each(|_| all.tally.count(&refused));
        assert_eq!(status(&refuse), wanted, "{count} x {reason:?} for {rule}");
    }
    for (subject, reason, wanted) in [
        (Subject::NamedTool("search".into()), Reason::RequestFailed, Status::Inconclusive),
        (Subject::Calls, Reason::RequestFailed, Status::Passed),
        (Subject::Calls, Reason::TimedOut, Status::Inconclusive),
        (Subject::Feature("prompts".into()), Reason::NotApplicable, Status::Passed),
    ] {
        let gap = Untested::new(reason, "why").of(subject);
        assert_eq!(status(&|all| all.gaps.push(gap.clone())), wanted, "{gap:?}");
    }
}
