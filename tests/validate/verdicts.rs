//! A pass needs evidence, and a revision works only if a call succeeded in it.

use std::{
    collections::HashMap,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use mcpvolley::{
    Era, Revision,
    result::{Document, Status, Validation},
    rules::{Reason, RuleOutcome},
    scenario::Target,
    validate::{self, Budget, Labels, Options},
};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::{
    bent::{Bent, Reply, trim},
    check, each, fuzz, ids, naming,
    support::{
        command::mcpvolley,
        mock::{Mock, Peer, Request, Transport, eventually},
        serve,
    },
};

fn saved(document: &Document) -> &Validation {
    document.body.validation().unwrap()
}

/// Newest revision first.
fn works(document: &Document) -> Vec<Option<bool>> {
    saved(document).release.as_ref().unwrap().revisions.iter().map(|one| one.works).collect()
}

fn healthy() -> Bent {
    Bent::new(Era::Modern, |request, forward| trim(forward(request)))
}

#[test]
fn a_pass_says_what_was_tested_and_what_was_left_out() {
    let server = serve(Era::Dual);
    let document = check(&Target::url(&server.url()).unwrap(), &naming(&["echo"]));
    assert_eq!((document.status, &document.warnings[..]), (Status::Passed, &[][..]));
    assert_eq!(works(&document), [Some(true); 5]);
    let outcome = |id| saved(&document).rules.iter().find(|one| one.rule == id).unwrap().outcome;
    assert_eq!(outcome("origin"), Some(RuleOutcome::Held));
    assert_eq!(outcome("stdout-noise"), Some(RuleOutcome::NotTested(Reason::NotApplicable)));

    let server = healthy();
    let text = mcpvolley(&format!("fuzz --cases 1 --url {}", server.url)).stdout;
    assert!(text.contains("No finding in 1 case, which tested"), "{text}");
    assert!(text.contains("Tools that were never called: book."), "{text}");
}

#[test]
fn a_revision_whose_calls_hang_does_not_work() {
    let server = Bent::new(Era::Legacy, |request, forward| {
        if request.is("tools/call") {
            std::thread::sleep(Duration::from_secs(120));
        }
        trim(forward(request))
    });
    let (timeout, protocol) = (Duration::from_secs(3), Some(Revision::LATEST_LEGACY));
    each(&[&["echo"][..], &[]], |tools| {
        let document = check(&Target { timeout, protocol, ..server.target() }, &naming(tools));
        let missing = saved(&document).missing_evidence.join(" ");
        let is_right = document.status == Status::Inconclusive
            && works(&document)[1] == Some(false)
            && missing.contains("no reply in time");
        (!is_right).then(|| format!("{}, {:?}, {missing}", document.status, works(&document)))
    });
}

#[test]
fn an_era_whose_calls_hang_is_not_covered_by_the_other() {
    let server = Bent::new(Era::Dual, |request, forward| {
        if request.is("tools/call") && request.header("mcp-session-id").is_some() {
            std::thread::sleep(Duration::from_secs(120));
        }
        trim(forward(request))
    });
    let target = Target { timeout: Duration::from_secs(3), ..server.target() };
    let document = check(&target, &Options { concurrency: None, ..naming(&["echo"]) });
    assert_eq!(
        (document.status, &works(&document)[..2]),
        (Status::Inconclusive, &[Some(true), Some(false)][..])
    );
    assert!(saved(&document).missing_evidence[0].starts_with("The revision 2025-11-25"));
}

#[test]
fn a_legacy_tool_that_asks_questions_is_answered() {
    let server = serve(Era::Legacy);
    let (target, options) = (Target::url(&server.url()).unwrap(), naming(&["book"]));
    for document in [check(&target, &options), fuzz(&target, &options, 1500)] {
        assert_eq!(
            (document.status, ids(&document), &document.warnings[..]),
            (Status::Passed, vec![], &[][..])
        );
        assert!(!saved(&document).untested.join(" ").contains("book"));
    }
}

#[test]
fn a_question_on_the_get_stream_is_answered_too() {
    let (streams, answers) = (Mutex::new(HashMap::new()), Mutex::new(Vec::new()));
    let server = Mock::new(Transport::Http, move |request: &Request, peer: &Peer| {
        let session = request.header("mcp-session-id").map(str::to_owned);
        match request.method() {
            "GET" => {
                streams.lock().unwrap().insert(session, peer.clone());
                return peer.open_stream();
            }
            "tools/call" => {
                let Some(stream) = streams.lock().unwrap().get(&session).cloned() else {
                    return peer.reply(request.error(1, "no stream is open"));
                };
                stream.send(Request::question(request.id().clone()))?;
                let answer = (session, request.id().clone(), json!("accept"));
                eventually(|| answers.lock().unwrap().contains(&answer).then_some(()));
            }
            "answer" => {
                let action = request.body["result"]["action"].clone();
                answers.lock().unwrap().push((session, request.id().clone(), action));
            }
            _ => {}
        }
        peer.be_legacy(request)
    });
    let document = fuzz(&Target::url(&server.address).unwrap(), &naming(&["echo"]), 2);
    assert_eq!(saved(&document).missing_evidence, [""; 0]);
    assert!(!server.seen("answer").is_empty());
}

#[test]
fn a_call_that_asks_for_input_has_not_yet_succeeded() {
    let endings: [(fn(&mut serde_json::Value), _); 2] = [
        (|result| result["isError"] = json!(true), "a result with isError"),
        (
            |result| {
                (result["resultType"], result["requestState"]) =
                    (json!("input_required"), json!("again"))
            },
            "asked for input",
        ),
    ];
    each(&endings, |&(end, why)| {
        let server = Bent::new(Era::Modern, move |request, forward| {
            // The reference server would refuse the state that the second ending makes up.
            let mut reply = trim(match request.json["params"]["requestState"] == "again" {
                true => request.served(),
                false => forward(request),
            });
            let results = reply.messages.iter_mut().filter_map(|one| one.get_mut("result"));
            results
                .filter(|one| request.calls("book") && one["resultType"] == "complete")
                .for_each(end);
            reply
        });
        let document = fuzz(&server.target(), &naming(&["book"]), 1);
        let missing = saved(&document).missing_evidence.join(" ");
        (document.status != Status::Inconclusive || !missing.contains(why))
            .then(|| format!("{}: {missing}", document.status))
    });
}

#[test]
fn a_slow_tool_works_and_cannot_be_fuzzed() {
    let server = Bent::new(Era::Modern, |request, forward| {
        if request.calls("echo") {
            std::thread::sleep(Duration::from_millis(2500));
        }
        trim(forward(request))
    });
    assert_eq!(check(&server.target(), &naming(&["echo"])).status, Status::Passed);
    let fuzzed = fuzz(&server.target(), &naming(&["echo"]), 100);
    assert_eq!(fuzzed.status, Status::Inconclusive);
    assert!(saved(&fuzzed).missing_evidence[0].contains("took over 2s"));
}

#[test]
fn a_tool_that_always_fails_shows_no_revision_to_work() {
    let server = Bent::new(Era::Modern, |request, forward| {
        let mut reply = trim(forward(request));
        let results = reply.messages.iter_mut().filter_map(|one| one.get_mut("result"));
        results.filter(|_| request.is("tools/call")).for_each(|one| one["isError"] = json!(true));
        reply
    });
    // Only a tool that the user named is owed a successful call.
    for (tools, status) in [(&["echo"][..], Status::Inconclusive), (&[], Status::Passed)] {
        let document = check(&server.target(), &naming(tools));
        assert_eq!((document.status, works(&document)[0]), (status, None));
        assert_eq!(fuzz(&server.target(), &naming(tools), 100).status, status);
    }
}

#[test]
fn legacy_does_not_work_behind_workers_that_share_no_sessions() {
    // Connections go to two workers in turn, and only the first knows any session.
    let turn = AtomicU64::new(0);
    let server = Bent::new(Era::Dual, move |request, forward| {
        thread_local!(static WORKER: std::cell::OnceCell<u64> = const { std::cell::OnceCell::new() });
        let worker = WORKER.with(|worker| *worker.get_or_init(|| turn.fetch_add(1, SeqCst) % 2));
        match request.header("mcp-session-id") {
            Some(_) if worker == 1 => Reply::new(404, []),
            _ => trim(forward(request)),
        }
    });
    let document = check(&server.target(), &naming(&[]));
    assert_eq!(
        works(&document),
        [true, false, false, false, false].map(Some),
        "{:?}",
        ids(&document)
    );
}

#[test]
fn a_campaign_with_no_case_or_no_end_does_not_pass() {
    let (server, stop) = (healthy(), CancellationToken::new());
    for budget in [Budget::Cases(0), Budget::Time(Duration::ZERO)] {
        let document = validate::fuzz(&server.target(), &naming(&[]), 1, budget, &stop).unwrap();
        assert_eq!((document.status, saved(&document).cases), (Status::Inconclusive, 0));
    }
    let trigger = stop.clone();
    let server = Bent::new(Era::Modern, move |request, forward| {
        if request.header("origin").is_some() {
            trigger.cancel();
        }
        trim(forward(request))
    });
    let document =
        validate::check(&server.target(), &naming(&[]), &Labels::default(), &stop).unwrap();
    assert_eq!(document.status, Status::Interrupted);
    assert!(saved(&document).missing_evidence[0].contains("ended early"));
}

#[test]
fn replay_calls_a_finding_fixed_only_if_it_saw_the_right_answer() {
    let on_calls = |change: fn(&mut serde_json::Value)| {
        Bent::new(Era::Modern, move |request, forward| {
            let mut reply = trim(forward(request));
            let served = reply.messages.iter_mut().filter(|one| one["result"].is_object());
            served.filter(|_| request.is("tools/call")).for_each(change);
            reply
        })
    };
    let broken = on_calls(|reply| reply["result"]["content"] = json!("text"));
    let found = check(&broken.target(), &naming(&[]));
    assert_eq!(ids(&found), ["must result-shape/tools/call"]);
    let replay = |server: Bent, file: &Validation| {
        let again = validate::replay(&server.target(), &naming(&[]), file, &Default::default());
        let again = again.unwrap();
        (again.status, saved(&again).fixed.len())
    };
    let failing = on_calls(|reply| {
        let error = json!({"code": -32603, "message": "The database is down"});
        *reply = json!({"jsonrpc": "2.0", "id": reply["id"], "error": error});
    });
    assert_eq!(replay(broken, saved(&found)), (Status::Failed, 0));
    assert_eq!(replay(failing, saved(&found)), (Status::Inconclusive, 0));
    assert_eq!(replay(healthy(), saved(&found)), (Status::Passed, 1));

    let empty = Validation { findings: Vec::new(), ..saved(&found).clone() };
    assert_eq!(replay(healthy(), &empty), (Status::Inconclusive, 0));
}
