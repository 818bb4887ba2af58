//! One outline for each kind of result. To add a kind, write its `describe` and call it below.

mod ab;
mod capacity;
mod compare;
mod findings;
mod measurement;
mod probe;
mod processes;
mod releases;
mod run;
mod scale;
mod timeline;

use super::outline::{Outline, Text};
use crate::result::{Body, Document, Machine, Status, TargetInfo, compare::Compared};

pub fn outline(document: &Document) -> Outline {
    let Machine { os, arch, cpu, cores } = &document.machine;
    let Document { mcpvolley, created, warnings, .. } = document;
    let mut outline = Outline {
        title: Text::default(),
        verdict: document.status.to_string().into(),
        tone: document.status.into(),
        headline: Text::default(),
        facts: Vec::new(),
        figures: Vec::new(),
        sections: Vec::new(),
        warnings: warnings.iter().map(|one| ((&one.code).into(), (&one.message).into())).collect(),
        origin: format!("mcpvolley {mcpvolley}, {created}, on {cores} x {cpu} ({os} {arch})")
            .into(),
        cases: Vec::new(),
        data: None,
        logs: Vec::new(),
    };
    match &document.body {
        Body::Probe(probe) => probe::describe(probe, &mut outline),
        Body::Check(found) => findings::describe("check", found, &mut outline),
        Body::Fuzz(found) => findings::describe("fuzz", found, &mut outline),
        Body::Replay(found) => findings::describe("replay", found, &mut outline),
        Body::Run(run) => run::describe(run, &mut outline),
        Body::Capacity(capacity) => capacity::describe(capacity, &mut outline),
        Body::Scale(scale) => scale::describe(scale, &mut outline),
        Body::Ab(ab) => ab::describe(ab, &mut outline),
        Body::Compare(Compared::Runs(runs)) => compare::describe(runs, &mut outline),
        Body::Compare(Compared::Releases(releases)) => releases::describe(releases, &mut outline),
    }
    if document.status == Status::Interrupted {
        (outline.verdict, outline.tone) =
            (document.status.to_string().into(), document.status.into());
        outline.headline = format!("This is a partial result. {}", outline.headline).into();
    }
    outline.sections.retain(|section| !section.blocks.is_empty());
    outline
}

/// The facts that every result with one target starts with.
fn describe_target(target: &TargetInfo, outline: &mut Outline) {
    outline.fact("target", target.addresses.join(", "));
    outline.fact("server", server(target));
}

/// `name 1.0, 2026-07-28 (modern) over http`.
fn server(target: &TargetInfo) -> String {
    let TargetInfo { era, protocol, transport, server, .. } = target;
    let name = server.as_ref().map(|name| format!("{name:.80}, ")).unwrap_or_default();
    format!("{name}{protocol} ({era}) over {transport}")
}

/// `a, b, c and 2 more`, for a headline.
fn first_few(names: Vec<String>) -> String {
    match names.split_at_checked(3) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
