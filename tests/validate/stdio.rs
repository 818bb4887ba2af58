//! Processes that crash, fall silent, remember or chatter: the reference server behind a shell loop.

use std::{process::Command, time::Duration};

use mcpvolley::{
    Revision,
    result::{Document, Status},
    scenario::Target,
    validate,
};
use serde_json::json;

use crate::{check, each, findings, fuzz, ids, naming, support::command::BINARY};

/// `cases` are the arms of a `case` on each line, which may change it, skip it or exit.
fn filtered(cases: &str) -> Target {
    filtered_in("modern", cases)
}

fn filtered_in(era: &str, cases: &str) -> Target {
    let script = format!(
        r#"exec 3>&1; mkfifo "$0/$$"; "$1" serve --stdio --era {era} <"$0/$$" & exec >"$0/$$"; rm "$0/$$"
        while IFS= read -r line; do case $line in {cases} esac; printf '%s\n' "$line"; done"#
    );
    let directory = std::env::temp_dir();
    Target::command(["sh", "-c", &script, directory.to_str().unwrap(), BINARY]).unwrap()
}

fn steps(document: &Document) -> usize {
    findings(document)[0].case["trial"]["steps"].as_array().unwrap().len()
}

#[test]
fn the_reference_server_gives_no_finding_in_any_era() {
    each(&["modern", "legacy", "dual"], |era| {
        let target = Target::command([BINARY, "serve", "--stdio", "--era", era]).unwrap();
        let options = naming(&["book"]);
        let found = [fuzz(&target, &options, 1500), check(&target, &options)];
        found
            .iter()
            .any(|one| {
                !ids(one).is_empty() || one.status != Status::Passed || !one.warnings.is_empty()
            })
            .then(|| {
                format!(
                    "{era}: {:?}",
                    found.each_ref().map(|one| (one.status, ids(one), &one.warnings))
                )
            })
    });
}

#[test]
fn a_legacy_question_that_was_not_declared_is_found_and_replayed() {
    // The server takes every client for one that declared elicitation.
    let presuming = filtered_in(
        "legacy",
        r#"*'"initialize"'*) line=$(printf %s "$line" | sed 's/"capabilities":{}/"capabilities":{"elicitation":{}}/');;"#,
    );
    let document = check(&presuming, &naming(&["book"]));
    assert_eq!(ids(&document), ["must capability-undeclared"]);
    let mut saved = document.body.validation().unwrap().clone();
    assert_eq!(saved.missing_evidence, [""; 0]);
    // This is how the first release saved the case.
    saved.findings[0].case["trial"]["steps"][0]["twist"] = json!("doubtful");
    let replay = |target| validate::replay(target, &naming(&[]), &saved, &Default::default());
    assert_eq!(replay(&presuming).unwrap().status, Status::Failed);
    assert_eq!(replay(&filtered_in("legacy", "")).unwrap().status, Status::Passed);
}

#[test]
fn a_crash_is_one_finding_with_its_last_words_and_the_campaign_goes_on() {
    let document = check(&filtered("''|*'}x') echo 'cannot parse' >&2; exit 3;;"), &naming(&[]));
    assert_eq!(ids(&document), ["should crash/exit-status-3"]);
    assert_eq!(document.status, Status::Failed);
    assert!(findings(&document)[0].observed.contains("cannot parse"));
    assert!(document.body.validation().unwrap().cases > 300);
    let again =
        Command::new("sh").args(["-c", &findings(&document)[0].reproducer]).output().unwrap();
    assert_eq!(again.status.code(), Some(3));
}

#[test]
fn a_crash_that_happens_only_once_still_fails() {
    let here = tempfile::tempdir().unwrap();
    let once = format!("*'}}x') mkdir '{}/seen' 2>/dev/null && exit 4;;", here.path().display());
    let document = check(&filtered(&once), &naming(&[]));
    assert_eq!(
        (document.status, ids(&document)),
        (Status::Failed, vec!["should crash/exit-status-4".to_owned()])
    );
}

#[test]
fn a_process_that_stops_answering_fails() {
    // After a handshake the process is known to have started, so it is given no time for that.
    let deaf = filtered_in("legacy", "*'}x') cat >/dev/null;;");
    let (timeout, protocol) = (Duration::from_secs(4), Some(Revision::LATEST_LEGACY));
    let document = check(&Target { timeout, protocol, ..deaf }, &naming(&[]));
    assert_eq!(document.status, Status::Failed);
    assert!(
        ids(&document).contains(&"should crash/unresponsive".to_owned()),
        "{:?}",
        ids(&document)
    );
}

#[test]
fn a_process_that_a_request_before_the_handshake_ends_fails() {
    let script = r#"IFS= read -r first; case $first in *'"tools/call"'*) exit 5;; esac
        { printf '%s\n' "$first"; cat; } | "$0" serve --stdio --era legacy"#;
    let target = Target::command(["sh", "-c", script, BINARY]).unwrap();
    let target = Target { protocol: Some(Revision::LATEST_LEGACY), ..target };
    let document = check(&target, &naming(&[]));
    assert_eq!(
        (document.status, ids(&document)),
        (Status::Failed, vec!["should crash/exit-status-5".to_owned()])
    );
}

#[test]
fn a_silence_is_confirmed_and_reported() {
    let document = check(&filtered(r#"*'"_meta":'[t2\"[]*) continue;;"#), &naming(&[]));
    assert_eq!(
        (ids(&document), steps(&document)),
        (vec!["should meta-type/unanswered".to_owned()], 1)
    );
}

#[test]
fn a_late_reply_with_a_garbled_id_is_not_taken_for_the_next_requests() {
    // The reply to an id that is no text comes just before that to the next call, which is slow.
    let late = r#"*'"id":"\ud'*) owes=1; continue;;
        *tools/call*) [ "$owes" ] && { owes=
            echo '{"jsonrpc":"2.0","id":"?","result":{}}' >&3
            (sleep 0.2; printf '%s\n' "$line") & continue; };;"#;
    let (target, options) = (filtered(late), naming(&[]));
    let call =
        json!({"method": "tools/call", "params": {"name": "echo", "arguments": {"message": "a"}}});
    let plain = json!({"base": call, "mutations": []});
    let steps = json!([plain, {"base": call, "mutations": [{"id": "lone_surrogate"}]}, plain]);
    let suspicion = json!({
        "id": "response-id/result", "rule": "response-id", "level": "must", "accepted": false,
        "message": "", "specification": "", "expected": "", "observed": "", "reproducer": "",
        "case": {"trial": {"revision": "2026-07-28", "steps": steps}},
    });
    let mut saved = fuzz(&target, &options, 1).body.validation().unwrap().clone();
    saved.findings = vec![serde_json::from_value(suspicion).unwrap()];
    let document = validate::replay(&target, &options, &saved, &Default::default()).unwrap();
    assert_eq!((document.status, ids(&document)), (Status::Passed, vec![]));
}

#[test]
fn a_remembered_version_is_shrunk_to_a_sequence_of_two() {
    let remembers = r#"*1900-01-01*) [ "$seen" ] && line="${line%%1900-01-01*}2026-07-28${line#*1900-01-01}";; *tools/*) seen=1;;"#;
    let document = check(&filtered(remembers), &naming(&[]));
    assert_eq!(
        (ids(&document), steps(&document)),
        (vec!["must version-unsupported/served".to_owned()], 2)
    );
}

#[test]
fn a_banner_on_stdout_is_a_finding() {
    let script = r#"echo Starting up; exec "$0" serve --stdio"#;
    let document = fuzz(&Target::command(["sh", "-c", script, BINARY]).unwrap(), &naming(&[]), 100);
    assert_eq!(ids(&document), ["must stdout-noise"]);
}
