//! A request that is refused shows nothing: it is no finding, and no ground for a pass.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use mcpvolley::{
    Era,
    result::{Document, Status},
    rules::{Reason, Rule, RuleOutcome},
};
use serde_json::json;

use crate::{
    bent::{Bent, Reply, Request, trim},
    check, each, fuzz, ids, naming,
    support::command::{Workspace, mcpvolley},
};

type Refusal = fn(&Request) -> Reply;

const LIMITS: [Refusal; 3] = [|_| Reply::new(429, []), limit_as_error, limit_as_tool_error];

fn limit_as_error(request: &Request) -> Reply {
    let mut reply = request.refused(200, -32029);
    reply.messages[0]["error"]["message"] = json!("Rate limit exceeded");
    reply
}

fn limit_as_tool_error(request: &Request) -> Reply {
    let mut reply = request.served();
    let result = &mut reply.messages[0]["result"];
    result["content"] = json!([{"type": "text", "text": "Your daily quota is exhausted."}]);
    result["isError"] = json!(true);
    reply
}

/// Refuses the requests that `is_refused` picks.
fn refusing(
    era: Era,
    refusal: Refusal,
    is_refused: impl Fn(&Request) -> bool + Send + Sync + 'static,
) -> Bent {
    Bent::new(era, move |request, forward| match is_refused(request) {
        true => refusal(request),
        false => trim(forward(request)),
    })
}

/// A complaint, unless the result is inconclusive, has no finding, and says all these things.
fn not_inconclusive(document: &Document, said: &[&str]) -> Option<String> {
    let missing = document.body.validation().unwrap().missing_evidence.join(" ");
    let is_right = document.status == Status::Inconclusive
        && ids(document).is_empty()
        && said.iter().all(|words| missing.contains(words));
    (!is_right)
        .then(|| format!("{}, {:?}, {missing:?}, not {said:?}", document.status, ids(document)))
}

#[test]
fn a_server_that_answers_401_to_every_call_is_inconclusive_and_does_not_work() {
    let server = refusing(Era::Dual, |_| Reply::new(401, []), |request| request.is("tools/call"));
    for (tools, subject) in [(&["echo"][..], "The tool echo:"), (&[], "Tool calls:")] {
        let document = check(&server.target(), &naming(tools));
        assert_eq!(not_inconclusive(&document, &[subject, "HTTP 401", "--bearer-env"]), None);
        let release = document.body.validation().unwrap().release.as_ref().unwrap();
        assert!(release.revisions.iter().all(|one| one.accepted && one.works.is_none()));
    }
}

#[test]
fn a_quota_that_runs_out_is_inconclusive_in_each_of_its_forms() {
    let trials = LIMITS.map(|limit| (Era::Modern, limit));
    each(&[&trials[..], &[(Era::Legacy, LIMITS[0])]].concat(), |&(era, limit)| {
        let count = AtomicU64::new(0);
        let server = refusing(era, limit, move |_| count.fetch_add(1, SeqCst) >= 60);
        let document = check(&server.target(), &naming(&[]));
        not_inconclusive(&document, &["cases were refused", "Raise the rate limit"])
    });
}

#[test]
fn a_limit_on_calls_alone_leaves_the_named_tool_untested() {
    each(&LIMITS, |&limit| {
        let count = AtomicU64::new(0);
        let server = refusing(Era::Modern, limit, move |request| {
            request.calls("echo") && request.faults().is_empty() && count.fetch_add(1, SeqCst) >= 12
        });
        let document = fuzz(&server.target(), &naming(&["echo"]), 1200);
        not_inconclusive(&document, &["The tool echo:", "valid calls were refused"])
    });
}

#[test]
fn a_few_refusals_pass_unless_they_take_every_case_of_a_rule() {
    let is_first = AtomicBool::new(true);
    let once = refusing(Era::Modern, limit_as_error, move |request| {
        request.faults() == Rule::Origin.into() && is_first.swap(false, SeqCst)
    });
    let document = check(&once.target(), &naming(&[]));
    assert_eq!((document.status, &*document.warnings[0].code), (Status::Passed, "cases_put_off"));

    let always =
        refusing(Era::Modern, limit_as_error, |request| request.faults().contains(Rule::Origin));
    let document = check(&always.target(), &naming(&[]));
    assert_eq!(not_inconclusive(&document, &["The rule origin:"]), None);
    let origin = &document.body.validation().unwrap().rules[0];
    assert_eq!(origin.outcome, Some(RuleOutcome::NotTested(Reason::RateLimited)));
}

#[test]
fn a_violation_whose_second_try_is_refused_is_not_cleared() {
    let is_first = AtomicBool::new(true);
    let server = Bent::new(Era::Modern, move |request, forward| match request.header("origin") {
        Some(b"http://evil.example") if is_first.swap(false, SeqCst) => request.served(),
        Some(b"http://evil.example") => Reply::new(429, []),
        _ => trim(forward(request)),
    });
    let options = mcpvolley::validate::Options { concurrency: Some(1), ..naming(&[]) };
    let document = check(&server.target(), &options);
    assert_eq!(not_inconclusive(&document, &["A possible must finding, origin/served"]), None);
}

#[test]
fn a_limit_on_a_scenarios_call_is_no_finding() {
    let server = refusing(Era::Modern, limit_as_error, |request| request.calls("book"));
    for error in ["-32602", "true"] {
        let scenario = format!("[[call]]\ntool = 'book'\nexpect.error = {error}\n");
        let here = Workspace::new().with_file("s.toml", scenario);
        let result = here.run(&format!("check s.toml --json --url {}", server.url)).result(3);
        assert_eq!(result["findings"], json!([]));
        assert!(result["missing_evidence"][0].as_str().unwrap().starts_with("The scenario:"));
    }
}

#[test]
fn the_report_says_what_was_refused_and_what_to_do() {
    let server = refusing(Era::Modern, |_| Reply::new(401, []), |request| request.is("tools/call"));
    let ran = mcpvolley(&format!("check --tool echo --url {}", server.url));
    assert_eq!(ran.code, Some(3));
    let section = ran.stdout.split("Missing evidence\n").nth(1).unwrap();
    assert!(
        section.trim_start().starts_with("The tool echo: none of its calls succeeded"),
        "{section}"
    );
}
