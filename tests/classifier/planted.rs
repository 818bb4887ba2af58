//! The mutators as an oracle.

use std::collections::BTreeSet;

use mcpvolley::{
    mutate::{Area, Case},
    protocol::rules::Rule,
};

use crate::{
    inputs,
    properties::{planted, raw, worlds::WORLDS},
};

#[test]
fn each_single_mutation_is_found_by_the_classifier_and_by_the_model() {
    let mut broken = BTreeSet::new();
    for world in WORLDS.iter() {
        for case in world.catalogue().singles() {
            let sent = planted::check(&world.subject, &case).unwrap_or_else(|| panic!("{case:?}"));
            assert!(!case.mutations.is_empty() || sent.faults.is_empty());
            broken.extend(sent.faults.iter());
            if sent.body.len() < 20_000 {
                let headers: Vec<_> =
                    sent.headers.iter().map(|(name, value)| (&**name, &**value)).collect();
                raw::compare(&world.subject.policy, sent.context, &headers, &sent.body);
            }
        }
    }
    assert_eq!(Vec::from_iter(broken), Rule::ALL, "every rule has a mutation that breaks it");
}

#[test]
fn faults_in_combination_are_all_found() {
    for area in [None, Some(Area::Headers), Some(Area::Metadata), Some(Area::Body)] {
        let built = inputs::random(4000, 64).filter(|data| planted::check_drawn(data, area));
        assert!(built.count() > 2000, "most combinations can be built");
    }
}

#[test]
fn saved_cases_load_unchanged() {
    for case in WORLDS[0].catalogue().singles() {
        let saved = serde_json::to_string(&case).unwrap();
        assert_eq!(serde_json::from_str::<Case>(&saved).unwrap(), case);
    }
}
