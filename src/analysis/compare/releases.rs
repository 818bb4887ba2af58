//! What changed between two release records, and whether it breaks a client.

use serde_json::Value;

use super::schemas;
use crate::result::{
    CallOutcome, Document, FeatureOutcome, Finding, Release, Status, Support, Validation,
    compare::{Build, Difference, ReleaseComparison, Verdict},
};

impl ReleaseComparison {
    /// `None` unless both results hold a release record.
    pub fn new(base: &Document, new: &Document) -> Option<Self> {
        let mut missing_evidence: Vec<_> =
            [("base", base), ("new", new)].into_iter().filter_map(incomplete).collect();
        let (base, new) = (base.body.validation()?, new.body.validation()?);
        let (before, after) = (base.release.as_ref()?, new.release.as_ref()?);
        missing_evidence.extend(not_tested_again(before, after));
        let mut protocol_changes = protocol(before, after);
        protocol_changes.extend(findings(base, new));
        let mut tool_changes = schemas::tools(&before.tools, &after.tools);
        tool_changes.extend(calls(before, after));
        let verdict = if protocol_changes.iter().chain(&tool_changes).any(|one| one.breaking) {
            Verdict::Regressed
        } else if missing_evidence.is_empty() {
            Verdict::Unchanged
        } else {
            Verdict::Inconclusive
        };
        let build = |release: &Release| Build {
            server_build: release.server_build.clone(),
            sdk_version: release.sdk_version.clone(),
            host_builds: release.host_builds.clone(),
        };
        Some(Self {
            verdict,
            base_build: build(before),
            new_build: build(after),
            protocol_changes,
            tool_changes,
            missing_evidence,
        })
    }
}

/// Why a record cannot show that nothing broke, if its own check lacked evidence.
fn incomplete((side, record): (&str, &Document)) -> Option<String> {
    let missing = &record.body.validation()?.missing_evidence;
    let is_whole = missing.is_empty() && matches!(record.status, Status::Passed | Status::Failed);
    let line =
        format!("The {side} record is incomplete, so run its check again. {}", missing.join(" "));
    (!is_whole).then(|| line.trim_end().to_owned())
}

/// For each revision that is still accepted, the features that only the base record tried.
fn not_tested_again(base: &Release, new: &Release) -> Vec<String> {
    fn tried(support: &Support) -> impl Iterator<Item = &str> {
        let tried = support.features.iter().filter(|one| one.outcome != FeatureOutcome::Untested);
        tried.map(|one| one.name.as_str())
    }
    let each = |before: &Support| {
        let after = new.revisions.iter().find(|one| one.revision == before.revision);
        let again: Vec<_> = after.into_iter().flat_map(tried).collect();
        let names: Vec<_> = tried(before).filter(|name| !again.contains(name)).collect();
        (!names.is_empty() && after.is_none_or(|after| after.accepted)).then(|| {
            format!(
                "In {}, only the base record tested {}. Check both builds with the same flags; \
                the new record says why each is untested.",
                before.revision,
                names.join(", ")
            )
        })
    };
    base.revisions.iter().filter_map(each).collect()
}

/// The tools whose calls fare differently. An error may be due to the arguments, so it is not breaking.
fn calls(base: &Release, new: &Release) -> Vec<Difference> {
    use CallOutcome::*;
    let each = |(tool, after): (&String, &CallOutcome)| {
        let (change, breaking) = match (base.calls.get(tool), after) {
            (Some(Succeeded), Unanswered) => ("it no longer answers", true),
            (None | Some(Failed), Unanswered) => ("it does not answer", false),
            (Some(Succeeded), Failed) => ("its calls now end in an error", false),
            (Some(Failed | Unanswered), Succeeded) => ("its calls now succeed", false),
            _ => return None,
        };
        Some(Difference::new(tool, change, breaking))
    };
    new.calls.iter().filter_map(each).collect()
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
                (_, (None, Some(false))) => ("does not work, and was not seen to before", false),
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

fn findings(base: &Validation, new: &Validation) -> Vec<Difference> {
    let is_known = |one: &&Finding| {
        base.findings.iter().any(|other| other.id == one.id && other.level >= one.level)
    };
    let added = new.findings.iter().filter(|one| !is_known(one)).map(|one| {
        let breaking = one.fails_by_default();
        Difference::new(&one.id, format!("is a new {} finding", one.level), breaking)
    });
    let gone =
        base.findings.iter().filter(|one| new.findings.iter().all(|other| other.id != one.id));
    let gone = gone.map(|one| {
        let was_tested = new.rules.iter().any(|rule| rule.rule == one.rule && rule.cases > 0);
        let change = if was_tested { "is no longer found" } else { "was not tested again" };
        Difference::new(&one.id, change, false)
    });
    added.chain(gone).collect()
}
