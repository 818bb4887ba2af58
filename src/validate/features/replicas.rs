//! Reaching replicas and telling them apart, for the parts of the audit.

use std::{collections::BTreeSet, sync::Arc};

use super::{FeatureCheck, Flow};
use crate::{
    protocol::rules::Level,
    transport::Endpoint,
    validate::{findings::ResponseRule, link::Answer},
};

/// Behind one URL, each try is on a new connection. Between two replicas picked at random, the
/// chance that none of them crosses is 1 in 65,536.
pub const TRIES: usize = 16;

/// Which replicas answered, as far as they can be told apart.
#[derive(Default)]
pub struct Spread {
    pub replicas: BTreeSet<String>,
    pub crossings: u64,
    /// Whether the feature ended on a fault of the deployment.
    pub is_diagnosed: bool,
}

impl Spread {
    pub fn cross(&mut self, from: &Option<String>, to: &Option<String>) {
        self.crossings += u64::from(from.is_some() && to.is_some() && from != to);
    }
}

impl FeatureCheck<'_, '_> {
    /// Each URL, or else the one URL many times.
    pub(super) fn endpoints(&self) -> Vec<Arc<Endpoint>> {
        let all: Vec<_> = self
            .peer
            .profile
            .transports
            .iter()
            .filter_map(|transport| transport.endpoint().cloned())
            .collect();
        if all.len() == 1 { vec![Arc::clone(&all[0]); TRIES] } else { all }
    }

    /// The replica that gave this answer, if there is a way to tell.
    pub(super) fn replica(&mut self, answer: &Answer) -> Option<String> {
        let profile = self.peer.profile;
        let named = profile
            .target
            .replica_header
            .as_ref()
            .and_then(|name| answer.header(name))
            .map(|name| format!("{:.100}", profile.target.secrets.redact(name)));
        let url = self
            .peer
            .link
            .endpoint()
            .filter(|_| profile.transports.len() > 1)
            .map(|endpoint| endpoint.url().to_string());
        let replica = named.or(url)?;
        self.spread.replicas.insert(replica.clone());
        Some(replica)
    }

    pub(super) fn diagnose(
        &mut self,
        rule: ResponseRule,
        how: (Level, &'static str),
        expected: &str,
        seen: Option<String>,
        remedy: &str,
    ) -> Flow<()> {
        self.require(rule, how, expected, seen).inspect_err(|_| {
            self.spread.is_diagnosed = true;
            self.evidence
                .violations
                .last_mut()
                .into_iter()
                .for_each(|last| last.message += &format!(" {remedy}"));
        })
    }
}
