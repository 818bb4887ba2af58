//! A server at a URL that crashes or stops answering has failed, in each of the three commands.

use std::{
    sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    time::Duration,
};

use mcpvolley::{
    Era,
    result::{Document, Status},
    rules::Rule,
    scenario::Target,
    validate::{self, Accepted, Options},
};

use crate::{
    bent::{Bent, Reply, trim},
    check, each, fuzz, ids, naming,
    relay::authority,
    support::command::Workspace,
};

/// A server is given up after the timeout, so a short one keeps these tests quick.
fn impatient(server: &Bent) -> Target {
    Target { timeout: Duration::from_secs(3), ..server.target() }
}

/// From the first body that is not JSON on, every request gets what `broken` gives.
fn fragile(broken: fn() -> Reply) -> Bent {
    let is_broken = AtomicBool::new(false);
    Bent::new(Era::Modern, move |request, forward| {
        let kills = request.faults().contains(Rule::JsonSyntax);
        if is_broken.fetch_or(kills, SeqCst) || kills { broken() } else { trim(forward(request)) }
    })
}

fn dies() -> Reply {
    Reply::new(0, [])
}

fn hangs() -> Reply {
    std::thread::sleep(Duration::from_secs(120));
    dies()
}

fn replay(target: &Target, saved: &Document) -> Document {
    let saved = saved.body.validation().unwrap();
    validate::replay(target, &naming(&[]), saved, &Default::default()).unwrap()
}

fn outcome(document: &Document) -> (Status, String) {
    (document.status, ids(document).join(", "))
}

#[test]
fn a_server_that_bad_json_kills_fails_until_it_is_fixed() {
    let failed = (Status::Failed, "must crash/unreachable".to_owned());
    let found = check(&impatient(&fragile(dies)), &naming(&[]));
    assert_eq!(outcome(&found), failed);
    assert_eq!(outcome(&replay(&impatient(&fragile(dies)), &found)), failed);

    let healthy = Bent::new(Era::Modern, |request, forward| trim(forward(request)));
    let fixed = replay(&healthy.target(), &found);
    assert_eq!(fixed.status, Status::Passed);
    assert_eq!(fixed.body.validation().unwrap().fixed, ["crash/unreachable"]);
}

#[test]
fn a_server_that_its_supervisor_starts_again_has_still_crashed() {
    let (died, death) = std::sync::mpsc::channel();
    let first = Bent::new(Era::Modern, move |request, forward| {
        if !request.faults().contains(Rule::JsonSyntax) {
            return trim(forward(request));
        }
        let _ = died.send(());
        dies()
    });
    let address = authority(&first.url);
    let supervisor = std::thread::spawn(move || {
        death.recv().unwrap();
        // A refused connection cannot be seen from this side, so the client is given time to meet one.
        std::thread::sleep(Duration::from_secs(2));
        Bent::at(&address, Era::Modern, |request, forward| trim(forward(request)))
    });
    let document = check(&first.target(), &naming(&[]));
    assert_eq!(outcome(&document), (Status::Failed, "should crash/restarted".to_owned()));
    assert_eq!(document.body.validation().unwrap().missing_evidence, [""; 0]);
    supervisor.join().unwrap();
}

#[test]
fn a_server_that_hangs_or_leaves_only_its_proxy_fails() {
    each(&[hangs, || Reply::new(502, [])], |&broken| {
        let options = Options { behind_proxy: true, ..naming(&[]) };
        let found = outcome(&fuzz(&impatient(&fragile(broken)), &options, 100_000));
        (found != (Status::Failed, "must crash/unresponsive".to_owned()))
            .then(|| format!("{found:?}"))
    });
}

#[test]
fn a_server_that_dies_after_answering_the_last_case_fails() {
    // With one seed and one connection, a second campaign sends the same requests.
    let options = Options { concurrency: Some(1), ..naming(&[]) };
    let campaign = |lifetime: u64| {
        let count = std::sync::Arc::new(AtomicU64::new(0));
        let seen = std::sync::Arc::clone(&count);
        let server = Bent::new(Era::Modern, move |request, forward| {
            if seen.fetch_add(1, SeqCst) < lifetime { trim(forward(request)) } else { dies() }
        });
        (fuzz(&impatient(&server), &options, 50), count.load(SeqCst))
    };
    let (whole, requests) = campaign(u64::MAX);
    assert_eq!(whole.status, Status::Passed);
    // The last two requests are a listing and a call, which are no cases.
    let (cut, _) = campaign(requests - 2);
    assert_eq!(cut.body.validation().unwrap().cases, 50);
    assert_eq!(outcome(&cut), (Status::Failed, "must crash/unreachable".to_owned()));
}

#[test]
fn accepting_an_outage_does_not_pass_the_cases_that_it_cut_off() {
    let here = Workspace::new().with_file("known.txt", "crash\n");
    let accepted = Accepted::read(&here.0.path().join("known.txt")).unwrap();
    let document = check(&impatient(&fragile(dies)), &Options { accepted, ..naming(&[]) });
    assert_eq!(document.status, Status::Inconclusive);
    assert!(document.body.validation().unwrap().missing_evidence[0].contains("was down"));
}
