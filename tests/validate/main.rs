//! `check`, `fuzz` and `replay`, against the reference server and against copies of it with one bug.

#[path = "../support/mod.rs"]
mod support;

mod audit;
mod bent;
mod command;
mod conforming;
mod duties;
mod hangs;
mod refusals;
mod relay;
mod releases;
mod rules;
mod safety;
mod stdio;
mod survival;
mod verdicts;

use mcpvolley::{
    result::{Document, Finding},
    scenario::Target,
    validate::{self, Budget, Labels, Options},
};

fn naming(tools: &[&str]) -> Options {
    let tools = tools.iter().map(|&name| (name.to_owned(), None)).collect();
    Options { tools, concurrency: Some(2), ..Options::default() }
}

fn check(target: &Target, options: &Options) -> Document {
    validate::check(target, options, &Labels::default(), &Default::default()).unwrap()
}

fn fuzz(target: &Target, options: &Options, cases: u64) -> Document {
    validate::fuzz(target, options, 1, Budget::Cases(cases), &Default::default()).unwrap()
}

fn findings(document: &Document) -> &[Finding] {
    &document.body.validation().unwrap().findings
}

/// `must origin/served`, for each finding.
fn ids(document: &Document) -> Vec<String> {
    findings(document).iter().map(|one| format!("{} {}", one.level, one.id)).collect()
}

/// Runs every trial, a few at a time, and fails with all the complaints at once.
fn each<T: Sync>(trials: &[T], complaint: impl Fn(&T) -> Option<String> + Sync) {
    let complaint = &complaint;
    let complaints: Vec<_> = std::thread::scope(|scope| {
        let run =
            |part| scope.spawn(move || <[T]>::iter(part).filter_map(complaint).collect::<Vec<_>>());
        let threads: Vec<_> = trials.chunks(trials.len().div_ceil(4)).map(run).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}
