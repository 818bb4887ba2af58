//! What one test sends, as a saved finding holds it.

use serde::{Deserialize, Serialize};

use super::{feature::Feature, findings::Sample};
use crate::{
    mutate::{self, Base, Field, Form, Mutation, Payload},
    protocol::Revision,
};

/// Something to try. A finding keeps its own, for `replay`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Case {
    Trial(Trial),
    Feature { revision: Revision, feature: Feature },
}

/// Requests that go out in order, on one connection or process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub revision: Revision,
    pub steps: Vec<Step>,
    /// Whether nothing may come before it but the handshake of a legacy revision.
    #[serde(skip)]
    pub is_opening: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    #[serde(flatten)]
    pub request: mutate::Case,
    /// How many rounds of the call are played first, to give the request fresh state and answers.
    #[serde(default)]
    pub round: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub twist: Option<Twist>,
}

/// What is odd about a request, beyond what the protocol's own rules can see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Twist {
    /// It asks for something that the server is free to refuse.
    Doubtful,
    /// Its arguments break the tool's `inputSchema`.
    InvalidArguments,
    /// Its `requestState` was issued for this other call.
    StateOf(Base),
    /// Its `inputResponses` answer the round before.
    StaleResponses,
    /// Its tool asks questions, and the legacy handshake declares no capability for them.
    Undeclared,
}

impl Case {
    pub fn revision(&self) -> Revision {
        match self {
            Self::Trial(Trial { revision, .. }) | Self::Feature { revision, .. } => *revision,
        }
    }

    /// Whether a case from a file is no larger than any that is generated.
    pub fn is_within_limits(&self) -> bool {
        let is_small = |mutation: &Mutation| match mutation {
            Mutation::Payload(Payload::Size(size) | Payload::Depth(size)) => *size <= 16 << 20,
            Mutation::Form(Form::Batch(count)) => *count <= 1000,
            _ => true,
        };
        let is_small = |step: &Step| {
            step.round <= 16
                && step.request.mutations.len() <= 16
                && step.request.mutations.iter().all(is_small)
        };
        match self {
            Self::Trial(trial) => trial.steps.len() <= 100 && trial.steps.iter().all(is_small),
            Self::Feature { .. } => true,
        }
    }
}

impl Sample for Case {
    fn size(&self) -> usize {
        let step = |step: &Step| 2 * step.request.mutations.len() + step.round + 1;
        match self {
            Self::Trial(trial) => trial.steps.iter().map(step).sum(),
            Self::Feature { .. } => usize::MAX,
        }
    }

    fn mutations(&self) -> &[Mutation] {
        match self {
            Self::Trial(trial) => trial.steps.last().map_or(&[], |step| &step.request.mutations),
            Self::Feature { .. } => &[],
        }
    }
}

impl Step {
    pub fn plain(base: Base) -> Self {
        Self::with(base, Vec::new())
    }

    pub fn with(base: Base, mutations: Vec<Mutation>) -> Self {
        Self { request: mutate::Case { base, mutations }, round: 0, twist: None }
    }

    pub fn doubtful(base: Base, mutations: Vec<Mutation>) -> Self {
        Self { twist: Some(Twist::Doubtful), ..Self::with(base, mutations) }
    }

    pub fn has(&self, mutation: &Mutation) -> bool {
        self.request.mutations.contains(mutation)
    }

    /// Whether a process or HTTP+SSE session must be new to it, and is of no use after it.
    pub fn needs_own_channel(&self) -> bool {
        let opens = |mutation: &Mutation| {
            matches!(mutation, Mutation::Form(Form::Handshake { .. }) | Mutation::Session(_))
        };
        self.request.mutations.iter().any(opens)
    }

    pub fn omits_only_responses(&self) -> bool {
        self.request.mutations == [Mutation::Drop(Field::InputResponses)]
    }
}
