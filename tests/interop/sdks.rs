//! Load on each reference server, in each of its modes and each revision that it speaks.

use mcpvolley::protocol::Revision;
use serde_json::Value;

use crate::{
    outcome::{assert_all_failed, assert_all_ok, brief, run},
    programs::sdk::{self, Target},
    support::command::{mcpvolley, warning},
};

const TOOLS: &str = include_str!("scenarios/tools.toml");
const BOOK: &str = include_str!("scenarios/book.toml");
const EVERYTHING: &str =
    concat!(include_str!("scenarios/everything.toml"), include_str!("scenarios/answers.toml"));

/// Each row has a mode, and the class in which `book` fails there in a legacy revision.
macro_rules! modes {
    ($($name:ident: $mode:literal, $legacy_book:expr;)*) => {$(
        #[test]
        #[ignore = "needs the reference servers"]
        fn $name() {
            drive($mode, $legacy_book);
        }
    )*};
}

modes! {
    python_stdio: "python stdio", None;
    python_http: "python http", None;
    python_json: "python --json http", Some("rpc_error");
    typescript_stdio: "typescript stdio", None;
    typescript_http: "typescript http", Some("tool_error");
    typescript_json: "typescript --json http", Some("tool_error");
    typescript_stream: "typescript --stream http", Some("tool_error");
    rust_stdio: "rust stdio", None;
    rust_http: "rust http", None;
    rust_json: "rust --json http", None;
    rust_nodelay: "rust --nodelay http", None;
    legacy_python_stdio: "legacy-python stdio", None;
    legacy_python_http: "legacy-python http", None;
    legacy_python_json: "legacy-python --json http", Some("timeout");
    legacy_python_sse: "legacy-python sse", None;
}

fn drive(mode: &str, legacy_book: Option<&str>) {
    let target = Target::start(mode);
    let transport = mode.rsplit(' ').next().unwrap();
    for (revision, flags) in each_revision(mode, &target) {
        let tools = run(TOOLS, &format!("--calls 8 --concurrency 4 {flags}"));
        assert_all_ok(&tools, 8 * 5);
        assert_spoke(&tools, revision, transport);
        match legacy_book.filter(|_| !revision.is_modern()) {
            _ if revision < Revision::V2025_06_18 => {}
            None => {
                let book = run(BOOK, &format!("--calls 12 --rate 100 {flags}"));
                assert_all_ok(&book, 12);
                assert_eq!(book["totals"]["requests"], if revision.is_modern() { 36 } else { 12 });
            }
            Some(class) => {
                let timeout = if class == "timeout" { "1s" } else { "30s" };
                let book = run(BOOK, &format!("--calls 3 --timeout {timeout} {flags}"));
                assert_all_failed(&book, class, 3);
            }
        }
    }
    let probe = mcpvolley(&format!("probe --json {}", target.flags)).result(0);
    assert_eq!(probe["target"]["era"], if is_legacy(mode) { "legacy" } else { "dual" });
    assert_eq!(probe["tools"].as_array().unwrap().len(), 5);
}

#[test]
#[ignore = "needs the reference servers"]
fn everything_stdio() {
    let target = Target::start("everything stdio");
    for (revision, flags) in each_revision("everything", &target) {
        let result = run(EVERYTHING, &format!("--calls 4 --concurrency 4 {flags}"));
        assert_all_ok(&result, 4 * 11);
        assert_spoke(&result, revision, "stdio");
    }
    // Its form has a field of every kind, and the SDK checks the answer against it.
    let form = "[[call]]\ntool = 'trigger-elicitation-request'\nexpect.contains = '\"accept\"'";
    assert_all_ok(&run(form, &format!("--calls 4 {}", target.flags)), 4);
}

#[test]
#[ignore = "needs the reference servers"]
fn a_pinned_modern_revision_is_refused_by_each_legacy_server() {
    for mode in
        ["everything stdio", "legacy-python stdio", "legacy-python http", "legacy-python sse"]
    {
        let target = Target::start(mode);
        let ran = mcpvolley(&format!("run --tool echo --protocol 2026-07-28 {}", target.flags));
        assert!(ran.refusal().contains("does not speak 2026-07-28"), "{mode}: {}", ran.stderr);
    }
}

#[test]
#[ignore = "needs the reference servers"]
fn a_first_start_that_outlasts_the_wait_does_not_lead_to_a_legacy_revision() {
    let script = format!("[ -e warm ] && exec {}; touch warm; exec sleep 60", sdk::stdio("rust"));
    let flags = format!("--calls 1 --timeout 10s -- sh -c {}", shell_words::quote(&script));
    assert_spoke(&run(BOOK, &flags), Revision::LATEST, "stdio");
}

#[test]
#[ignore = "needs the reference servers"]
fn sessions_churn_on_each_stateful_server() {
    for mode in ["python http", "rust --nodelay http", "legacy-python http", "legacy-python sse"] {
        let target = Target::start(mode);
        let load = "--calls 12 --concurrency 2 --session-calls 1 --protocol 2025-11-25";
        let result = run(BOOK, &format!("{load} {}", target.flags));
        assert_all_ok(&result, 12);
        assert!(result["handshake_us"]["count"].as_u64() >= Some(10), "{mode}");
    }
}

#[test]
#[ignore = "needs the reference servers"]
fn the_nagle_stall_is_named_unless_the_server_sets_nodelay() {
    for (mode, stalls) in [("rust http", true), ("rust --nodelay http", false)] {
        let target = Target::start(mode);
        for protocol in ["2026-07-28", "2025-11-25"] {
            let load = format!("--calls 40 --concurrency 2 --protocol {protocol}");
            let result = run("[[call]]\ntool = 'echo'", &format!("{load} {}", target.flags));
            let advice = warning(&result, "nagle_stall");
            assert_eq!(advice.is_some(), stalls, "{mode}: {}", brief(&result));
            assert!(advice.is_none_or(|advice| advice.contains("TCP_NODELAY")));
        }
    }
}

fn is_legacy(mode: &str) -> bool {
    mode.starts_with("legacy") || mode.starts_with("everything")
}

/// Each revision of the server, with flags that lead to it. The newest is left to negotiation.
fn each_revision(mode: &str, target: &Target) -> impl Iterator<Item = (Revision, String)> {
    let newest = if is_legacy(mode) { Revision::LATEST_LEGACY } else { Revision::LATEST };
    Revision::ALL.into_iter().filter(move |revision| *revision <= newest).map(move |revision| {
        let protocol = if revision == newest { "auto".to_owned() } else { revision.to_string() };
        (revision, format!("--protocol {protocol} {}", target.flags))
    })
}

/// Also asserts that the server gave cause for no warning, other than a stall that it really has.
#[track_caller]
fn assert_spoke(result: &Value, revision: Revision, transport: &str) {
    assert_eq!(result["target"]["protocol"], revision.to_string());
    assert_eq!(result["target"]["transport"], transport);
    let is_expected = |code: &str| code.starts_with("generator_") || code == "nagle_stall";
    let mut warnings = result["warnings"].as_array().unwrap().iter();
    assert!(warnings.all(|it| is_expected(it["code"].as_str().unwrap())), "{}", brief(result));
}
