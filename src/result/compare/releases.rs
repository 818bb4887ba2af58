//! What changed between two release records, and whether it breaks a client.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Verdict, schemas};
use crate::{
    protocol::rules::Level,
    result::{Finding, Release, Validation},
};

/// Two release records, and each difference between them.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReleaseComparison {
    /// `regressed` when a change is breaking, or else `unchanged`.
    pub verdict: Verdict,
    /// The labels of the earlier record.
    pub base_build: Build,
    /// The labels of the later record.
    pub new_build: Build,
    /// Of the transport, revisions, capabilities and findings.
    pub protocol_changes: Vec<Difference>,
    /// Of the tools and their schemas.
    pub tool_changes: Vec<Difference>,
}

/// The labels of a release record.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Build {
    /// As the user gave it, or else from `serverInfo`.
    pub server_build: Option<String>,
    /// As the user gave it.
    pub sdk_version: Option<String>,
    /// The hosts that the user tested it with.
    pub host_builds: Vec<String>,
}

/// One thing that changed between two releases.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    /// Such as a revision, a capability, or the path of a tool's argument.
    pub subject: String,
    /// In words, such as `the tool is gone`.
    pub change: String,
    /// Whether a client that worked with the base may fail with the new build.
    pub breaking: bool,
}

impl Difference {
    pub(super) fn new(subject: impl ToString, change: impl ToString, breaking: bool) -> Self {
        Self { subject: subject.to_string(), change: change.to_string(), breaking }
    }
}

impl ReleaseComparison {
    /// `None` unless both results hold a release record.
    pub fn new(base: &Validation, new: &Validation) -> Option<Self> {
        let (before, after) = (base.release.as_ref()?, new.release.as_ref()?);
        let mut protocol_changes = protocol(before, after);
        protocol_changes.extend(findings(&base.findings, &new.findings));
        let tool_changes = schemas::tools(&before.tools, &after.tools);
        let breaks = protocol_changes.iter().chain(&tool_changes).any(|one| one.breaking);
        let build = |release: &Release| Build {
            server_build: release.server_build.clone(),
            sdk_version: release.sdk_version.clone(),
            host_builds: release.host_builds.clone(),
        };
        Some(Self {
            verdict: if breaks { Verdict::Regressed } else { Verdict::Unchanged },
            base_build: build(before),
            new_build: build(after),
            protocol_changes,
            tool_changes,
        })
    }
}

fn protocol(base: &Release, new: &Release) -> Vec<Difference> {
    let mut changes = Vec::new();
    if base.transport != new.transport {
        changes.push(Difference::new(
            "transport",
            format!("{} became {}", base.transport, new.transport),
            true,
        ));
    }
    for before in &base.revisions {
        let Some(after) = new.revisions.iter().find(|one| one.revision == before.revision) else {
            continue;
        };
        let (change, breaking) =
            match ((before.accepted, after.accepted), (before.works, after.works)) {
                ((true, false), _) => ("is no longer accepted", true),
                ((false, true), _) => ("is now accepted", false),
                (_, (Some(true), Some(false))) => ("no longer works", true),
                (_, (Some(false), Some(true))) => ("now works", false),
                _ if before.advertised == after.advertised => continue,
                _ if after.advertised => ("is now advertised", false),
                _ => ("is no longer advertised", false),
            };
        changes.push(Difference::new(before.revision, change, breaking));
    }
    // The revisions above say whom this breaks.
    if base.lifecycle != new.lifecycle {
        let change = format!("{} became {}", base.lifecycle.join("; "), new.lifecycle.join("; "));
        changes.push(Difference::new("lifecycle", change, false));
    }
    let (before, after) = (capabilities(&base.capabilities), capabilities(&new.capabilities));
    for (these, those, change, breaking) in
        [(&before, &after, "is gone", true), (&after, &before, "is new", false)]
    {
        let only = these.iter().filter(|name| !those.contains(name));
        changes.extend(
            only.map(|name| Difference::new(format!("capability {name}"), change, breaking)),
        );
    }
    changes
}

/// `tools`, `tools.listChanged` and so on.
fn capabilities(all: &Value) -> Vec<String> {
    let mut names = Vec::new();
    for (name, members) in all.as_object().into_iter().flatten() {
        let is_group = name == "extensions" || name == "experimental";
        names.extend((!is_group && members.is_object()).then(|| name.clone()));
        let members = members
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, on)| **on == true || on.is_object());
        names.extend(members.map(|(member, _)| format!("{name}.{member}")));
    }
    names
}

fn findings(base: &[Finding], new: &[Finding]) -> Vec<Difference> {
    let is_in = |all: &[Finding], one: &Finding| {
        all.iter().any(|other| other.id == one.id && other.level >= one.level)
    };
    let added = new.iter().filter(|one| !is_in(base, one)).map(|one| {
        Difference::new(
            &one.id,
            format!("is a new {} finding", one.level),
            (one.level == Level::Must || one.fails_audit()) && !one.accepted,
        )
    });
    let gone = base.iter().filter(|one| new.iter().all(|other| other.id != one.id));
    added.chain(gone.map(|one| Difference::new(&one.id, "is no longer found", false))).collect()
}
