//! Processes that freeze, are only slow or cannot run twice, and tools that hang or always fail.

use std::{
    collections::{HashMap, HashSet},
    io,
    process::Command,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use mcpvolley::{
    Revision,
    result::{
        Body, Document, FeatureOutcome, Status,
        compare::{ReleaseComparison, Verdict},
    },
    scenario::Target,
    validate,
};
use serde_json::json;

use crate::{
    check, each, fuzz, ids, naming,
    support::mock::{LEGACY, Mock, Peer, Request, Script, Transport, pause},
};

fn target(server: &Mock, timeout_s: u64) -> Target {
    let target = Target::command(shell_words::split(&server.address).unwrap()).unwrap();
    let (timeout, protocol) = (Duration::from_secs(timeout_s), Some(Revision::LATEST_LEGACY));
    Target { timeout, protocol, ..target }
}

/// A legacy process with the read-only tools `a` and `b`.
fn answer(request: &Request, peer: &Peer) -> io::Result<()> {
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
    match request.method() {
        _ if request.body.get("id").is_none() => Ok(()),
        "initialize" => {
            let mut greeting = request.greeting();
            greeting["result"]["protocolVersion"] = json!(LEGACY);
            peer.reply(greeting)
        }
        "tools/list" => peer.reply(request.result(json!({"tools": [tool("a"), tool("b")]}))),
        "ping" => peer.reply(request.result(json!({}))),
        "tools/call" if !is_call(request) => peer.reply(request.error(-32602, "no such tool")),
        _ => peer.be_legacy(request),
    }
}

fn is_call(request: &Request) -> bool {
    let is_listed = matches!(request.params()["name"].as_str(), Some("a" | "b"));
    request.method() == "tools/call" && is_listed && !request.id().is_null()
}

fn with_calls(call: impl Script) -> Mock {
    Mock::new(Transport::Stdio, move |request: &Request, peer: &Peer| {
        if is_call(request) { call(request, peer) } else { answer(request, peer) }
    })
}

/// From its 30th call on, a process answers only what `answers` allows. No second try is that long.
fn wearing_out(answers: impl Fn(&Request) -> bool + Send + Sync + 'static) -> Mock {
    let counts = Mutex::new(HashMap::<u32, u32>::new());
    Mock::new(Transport::Stdio, move |request: &Request, peer: &Peer| {
        let mut counts = counts.lock().unwrap();
        let count = counts.entry(request.link).or_default();
        *count += u32::from(is_call(request));
        let is_worn = *count >= 30;
        drop(counts);
        if !is_worn || answers(request) { answer(request, peer) } else { Ok(()) }
    })
}

fn is_unresponsive(document: &Document) -> bool {
    ids(document).iter().any(|id| id.ends_with("crash/unresponsive"))
}

fn warning<'d>(document: &'d Document, code: &str) -> Option<&'d str> {
    document.warnings.iter().find(|one| one.code == code).map(|one| &*one.message)
}

#[test]
fn a_process_that_freezes_fails_although_a_new_one_does_not_repeat_it() {
    let survivors: [fn(&Request) -> bool; 2] = [|_| false, |request| !is_call(request)];
    each(&survivors, |&answers| {
        let document = fuzz(&target(&wearing_out(answers), 3), &naming(&["a"]), 300);
        (document.status != Status::Failed || !is_unresponsive(&document))
            .then(|| format!("{}: {:?}", document.status, ids(&document)))
    });
}

#[test]
fn replay_does_not_call_a_crash_fixed_that_no_new_process_repeated() {
    let server = wearing_out(|_| false);
    let (target, options) = (target(&server, 3), naming(&["a"]));
    let Body::Fuzz(mut found) = fuzz(&target, &options, 300).body else { unreachable!() };
    found.findings.retain(|finding| finding.unrepeated);
    assert!(!found.findings.is_empty());
    let replayed = validate::replay(&target, &options, &found, &Default::default()).unwrap();
    assert_eq!(replayed.status, Status::Inconclusive);
}

#[test]
fn a_process_that_stalls_for_less_than_the_timeout_is_not_blamed() {
    // The stall is longer than a campaign waits for a case, and holds up every request.
    let has_stalled = Mutex::new(false);
    let has_recovered = Arc::new(AtomicBool::new(false));
    let recovered = Arc::clone(&has_recovered);
    let server = wearing_out(move |_| {
        let mut has_stalled = has_stalled.lock().unwrap();
        if !std::mem::replace(&mut *has_stalled, true) {
            pause(5000);
            recovered.store(true, SeqCst);
        }
        true
    });
    let document = fuzz(&target(&server, 60), &naming(&["a"]), 300);
    assert_eq!(document.status, Status::Passed, "{:?}", ids(&document));
    assert!(has_recovered.load(SeqCst));
}

#[test]
fn a_tool_that_never_answers_is_a_warning_and_a_breaking_change() {
    let calls = |document: &Document| {
        let release = document.body.validation().unwrap().release.as_ref().unwrap();
        release.revisions[1].features.iter().find(|one| one.name == "calls").unwrap().outcome
    };
    let slow = with_calls(|request: &Request, peer: &Peer| {
        pause(if request.params()["name"] == "b" { 2500 } else { 0 });
        peer.reply(request.ok())
    });
    let slow = check(&target(&slow, 60), &naming(&[]));
    assert_eq!((warning(&slow, "tool_unanswered"), calls(&slow)), (None, FeatureOutcome::Works));

    let hung =
        with_calls(
            |request: &Request, peer: &Peer| {
                if request.params()["name"] == "b" { Ok(()) } else { peer.reply(request.ok()) }
            },
        );
    let hung = check(&target(&hung, 4), &naming(&[]));
    assert!(warning(&hung, "tool_unanswered").unwrap().contains("4s: b."));
    assert_eq!((hung.status, calls(&hung)), (Status::Passed, FeatureOutcome::Flawed));

    let broken = ReleaseComparison::new(&slow, &hung).unwrap();
    assert_eq!((broken.verdict, &*broken.tool_changes[0].subject), (Verdict::Regressed, "b"));
    assert!(ReleaseComparison::new(&hung, &hung).unwrap().tool_changes.is_empty());
}

#[test]
fn a_server_whose_calls_all_fail_says_so_and_internal_errors_do_not_pass() {
    // The tool `b` gets this error too unless it is to work.
    let rows = [
        (-32603, false, (Status::Inconclusive, false)),
        (-32602, false, (Status::Passed, true)),
        (-32603, true, (Status::Passed, false)),
    ];
    each(&rows, |&(code, one_works, expected)| {
        let server = with_calls(move |request: &Request, peer: &Peer| {
            let works = one_works && request.params()["name"] == "b";
            peer.reply(if works { request.ok() } else { request.error(code, "no") })
        });
        let document = check(&target(&server, 30), &naming(&[]));
        let advice = warning(&document, "no_call_succeeded");
        let found =
            (document.status, advice.is_some_and(|text| text.contains("--tool and --args")));
        (found != expected).then(|| format!("{code}, {one_works}: {found:?} {:?}", ids(&document)))
    });
}

#[test]
fn a_server_that_cannot_run_twice_is_tested_one_process_at_a_time() {
    let is_running = |pid: u32| {
        let signal = Command::new("sh").args(["-c", &format!("kill -0 {pid}")]).output();
        signal.unwrap().status.success()
    };
    each(&[(true, false), (true, true), (false, true)], |&(locks, is_dual)| {
        let (owner, refused) = (Mutex::new(None), Arc::new(Mutex::new(HashSet::new())));
        let turned_away = Arc::clone(&refused);
        let server = Mock::new(Transport::Stdio, move |request: &Request, peer: &Peer| {
            let mut owner = owner.lock().unwrap();
            if locks && owner.is_some_and(|pid| pid != request.link && is_running(pid)) {
                turned_away.lock().unwrap().insert(request.link);
                return peer.close();
            }
            *owner = Some(request.link);
            drop(owner);
            match request.method() {
                "server/discover" if is_dual => peer.be_modern(request),
                _ => answer(request, peer),
            }
        });
        let document = check(&Target { protocol: None, ..target(&server, 30) }, &naming(&[]));
        let saved = document.body.validation().unwrap();
        // One refused copy is what shows the lock.
        let found = (
            refused.lock().unwrap().len(),
            saved.untested.join(" ").contains("one ran at a time"),
            saved.findings.iter().any(|one| one.is_crash()),
            saved.missing_evidence.len(),
        );
        (found != (usize::from(locks), locks, false, 0))
            .then(|| format!("{locks}, {is_dual}: {found:?} {:?}", ids(&document)))
    });
}
