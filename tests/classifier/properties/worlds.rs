//! Servers of every era, spoken to in every revision and transport.

use std::sync::{LazyLock, OnceLock};

use mcpvolley::{
    mutate::{Base, Catalogue, Subject},
    protocol::{
        Revision::{self, *},
        classify::{Allowed, Capability, Policy, ToolPolicy},
        mirror::Mirror,
    },
};
use serde_json::json;

/// Tools that no base calls, so that no case may name them. Mutations would hit on both.
pub const UNCALLED: [&str; 2] = ["ROUTE", "mcpvolley/decoy"];

pub fn tools() -> Vec<ToolPolicy> {
    let mirror = |name: &str, path: &[&str]| Mirror {
        name: name.into(),
        path: path.iter().map(|&key| key.into()).collect(),
    };
    let tool = |name: &str, mirrors, requires| ToolPolicy { name: name.into(), mirrors, requires };
    let mirrors = vec![
        mirror("Region", &["region"]),
        mirror("Limit", &["page", "limit"]),
        mirror("Dry", &["dry"]),
    ];
    let demands = vec![
        Capability::Sampling,
        Capability::Roots,
        Capability::UrlElicitation,
        Capability::Extension("com.example/x".into()),
    ];
    vec![
        tool("echo", vec![], vec![]),
        tool("route", mirrors, vec![]),
        tool("book", vec![], vec![Capability::FormElicitation]),
        tool("größe", vec![], demands),
        tool(UNCALLED[0], vec![], vec![]),
        tool(UNCALLED[1], vec![], vec![]),
    ]
}

pub static POLICIES: LazyLock<Vec<Policy>> = LazyLock::new(|| {
    let policy =
        |revisions: &[Revision], sessions| Policy { sessions, ..Policy::new(revisions, tools()) };
    let mut narrow = policy(&[V2026_07_28, V2025_11_25], false);
    narrow.methods.retain(|method| !method.starts_with("prompts/"));
    narrow.methods.push("acme/custom".into());
    narrow.origins = Allowed::LoopbackAnd(vec!["https://app.example".into()]);
    narrow.hosts = Allowed::Any;
    vec![
        policy(&[V2026_07_28], false),
        policy(&Revision::ALL, true),
        narrow,
        policy(&[V2025_11_25, V2025_06_18], true),
        policy(&[V2025_03_26, V2024_11_05], false),
    ]
});

pub struct World {
    pub subject: Subject,
    catalogue: OnceLock<Catalogue>,
}

impl World {
    pub fn catalogue(&self) -> &Catalogue {
        self.catalogue.get_or_init(|| Catalogue::new(&self.subject, bases(&self.subject)))
    }
}

/// The six modern ones come first.
pub static WORLDS: LazyLock<Vec<World>> = LazyLock::new(|| {
    let mut worlds = Vec::new();
    for policy in POLICIES.iter() {
        for (&revision, http) in policy.revisions.iter().flat_map(|one| [(one, true), (one, false)])
        {
            let has_session = http && policy.sessions && !revision.is_modern();
            let session = has_session.then(|| "s1".to_owned());
            let subject = Subject { policy: policy.clone(), revision, http, session };
            worlds.push(World { subject, catalogue: OnceLock::new() });
        }
    }
    worlds.sort_by_key(|world| !world.subject.revision.is_modern());
    worlds
});

fn bases(subject: &Subject) -> Vec<Base> {
    let retry = json!({"name": "book", "requestState": "c2VhbGVk", "inputResponses": {"seat": {}}});
    let mut bases = vec![
        Base::call("echo", json!({"text": "hi"})),
        Base::call("route", json!({"region": "west1", "page": {"limit": 42}, "dry": true, "q": 1})),
        Base::new("tools/call", retry),
        Base::call("größe", json!({})),
        Base::new("prompts/get", json!({"name": "greet"})),
        Base::new("resources/read", json!({"uri": "file:///a b"})),
        Base::new("completion/complete", json!({"ref": {}, "argument": {}})),
        Base::new("subscriptions/listen", json!({"notifications": {}})),
        Base::new("tasks/update", json!({"taskId": "t1", "inputResponses": {}})),
        Base::new("tasks/get", json!({"taskId": "t1"})),
        Base::new("logging/setLevel", json!({"level": "info"})),
    ];
    bases.retain(|base| subject.serves(&base.method));
    // A legacy request has few rules that depend on its method.
    if !subject.revision.is_modern() {
        bases.drain(1..bases.len() - 2);
    }
    bases.extend(subject.harmless_bases().into_iter().take(2));
    bases
}
