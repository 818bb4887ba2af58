use std::collections::BTreeSet;

use mcpvolley::{
    mutate::{Area, Case},
    protocol::rules::Rule,
};

use crate::{
    inputs,
    properties::{
        planted,
        worlds::{DISTINCT, WORLDS},
    },
};

#[test]
fn every_single_mutation_is_found_and_together_they_break_every_rule() {
    let mut broken = BTreeSet::new();
    for (subject, catalogue) in &WORLDS[..DISTINCT] {
        for case in catalogue.singles() {
            let sent = planted::check(subject, &case).unwrap_or_else(|| panic!("{case:?}"));
            assert!(!case.mutations.is_empty() || sent.faults.is_empty());
            broken.extend(sent.faults.iter());
        }
    }
    assert_eq!(Vec::from_iter(broken), Rule::ALL);
}

#[test]
fn combined_mutations_are_all_found() {
    for area in [None, Some(Area::Headers), Some(Area::Metadata), Some(Area::Body)] {
        let built =
            inputs::random(10_000, 64).filter(|data| planted::check_drawn(data, area)).count();
        assert!(built > 5_000, "only {built} cases could be built");
    }
}

#[test]
fn a_case_survives_being_saved() {
    for case in WORLDS[0].1.singles() {
        let saved = serde_json::to_string(&case).unwrap();
        assert_eq!(serde_json::from_str::<Case>(&saved).unwrap(), case);
    }
}
