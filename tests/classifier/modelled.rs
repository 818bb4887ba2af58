use crate::{
    inputs,
    properties::{
        raw,
        worlds::{DISTINCT, POLICIES, WORLDS},
    },
};

/// Every single mutation, as an input of the raw property.
fn planted_inputs() -> Vec<Vec<u8>> {
    let mut all = Vec::new();
    for (subject, catalogue) in &WORLDS[..DISTINCT] {
        let server = POLICIES.iter().position(|one| one.revisions == subject.policy.revisions);
        let built = catalogue.singles().filter_map(|case| case.build(subject, 7));
        all.extend(
            built
                .filter(|sent| sent.body.len() < 10_000)
                .map(|sent| raw::encode(server.unwrap(), &sent)),
        );
    }
    all
}

#[test]
fn the_model_agrees_on_planted_requests_and_on_damaged_ones() {
    inputs::explore("raw_message", &planted_inputs(), 30_000, raw::check);
}
