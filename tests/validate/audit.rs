//! The statelessness audit, on several URLs and behind one.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use mcpvolley::{
    protocol::Era,
    result::{Audit, Document, Status},
    scenario::{Target, TargetSettings},
    server::{self, Config},
    validate,
};
use serde_json::json;

use crate::{
    bent::{Bent, Reply, trim},
    check, ids, naming,
    support::{command::Workspace, serve},
};

fn audit(urls: &[String], replica_header: Option<&str>) -> (Document, Audit) {
    let settings = TargetSettings {
        url: urls.to_vec(),
        replica_header: replica_header.map(Into::into),
        ..Default::default()
    };
    let document = check(&Target::new(settings, None).unwrap(), &naming(&["book"]));
    let audit = document.body.validation().unwrap().audit.clone().unwrap();
    (document, audit)
}

#[test]
fn replicas_pass_with_one_key_and_are_diagnosed_without() {
    let shared = Config::default();
    let replicas = [(); 3].map(|()| server::spawn_http(shared.clone()).unwrap());
    let (document, passed) = audit(&replicas.each_ref().map(|one| one.url()), None);
    assert_eq!((document.status, passed.replicas, passed.crossings), (Status::Passed, 3, 6));
    assert_eq!(ids(&document), ["note needs-affinity/session"]);

    let strangers = [Era::Modern; 2].map(serve);
    let (document, failed) = audit(&strangers.each_ref().map(|one| one.url()), None);
    assert_eq!(
        (document.status, ids(&document)),
        (Status::Failed, vec!["should state-not-shared/request-state".to_owned()])
    );
    assert!(failed.message.contains("same key"));
    let target = TargetSettings {
        url: strangers.iter().map(|one| one.url()).collect(),
        ..Default::default()
    };
    let (target, saved) = (Target::new(target, None).unwrap(), document.body.validation().unwrap());
    let replayed = validate::replay(&target, &naming(&["book"]), saved, &Default::default());
    assert_eq!(replayed.unwrap().status, Status::Failed);
}

#[test]
fn a_release_whose_replicas_no_longer_share_state_is_a_breaking_change() {
    let shared = Config::default();
    let record = |configs: [Config; 2]| {
        let replicas = configs.map(|config| server::spawn_http(config).unwrap());
        audit(&replicas.each_ref().map(|one| one.url()), None).0.to_json()
    };
    let here = Workspace::new()
        .with_file("shared.json", record([shared.clone(), shared]))
        .with_file("apart.json", record(Default::default()));
    let changes = &here.run("compare shared.json apart.json --json").result(1)["protocol_changes"];
    assert_eq!(
        json!([changes[0]["subject"], changes[0]["breaking"], changes[1]]),
        json!(["state-not-shared/request-state", true, null])
    );
    here.run("compare apart.json shared.json --json").result(0);
}

#[test]
fn legacy_replicas_need_affinity() {
    let replicas = [Era::Legacy; 2].map(serve);
    let (document, audit) = audit(&replicas.each_ref().map(|one| one.url()), None);
    assert_eq!(
        (document.status, ids(&document)),
        (Status::Failed, vec!["should needs-affinity/session".to_owned()])
    );
    assert!(audit.message.contains("needs affinity"));
}

#[test]
fn replicas_that_list_other_tools_fail() {
    let first = Bent::new(Era::Modern, |request, forward| trim(forward(request)));
    let second = Bent::new(Era::Modern, |request, forward| {
        let mut reply = trim(forward(request));
        reply
            .messages
            .iter_mut()
            .filter_map(|one| one.pointer_mut("/result/tools/0/description"))
            .for_each(|text| *text = json!("New"));
        reply
    });
    assert!(
        ids(&audit(&[first.url.clone(), second.url.clone()], None).0)
            .contains(&"should replicas-disagree/tools".to_owned())
    );
}

#[test]
fn behind_one_url_only_a_crossing_makes_a_pass() {
    for (replicas, status) in [(1, Status::Inconclusive), (3, Status::Passed)] {
        let turn = AtomicUsize::new(0);
        let balancer = Bent::new(Era::Modern, move |request, forward| Reply {
            headers: format!("X-Replica: {}\r\n", turn.fetch_add(1, SeqCst) % replicas),
            ..trim(forward(request))
        });
        let (document, audit) = audit(std::slice::from_ref(&balancer.url), Some("X-Replica"));
        assert_eq!((document.status, audit.replicas), (status, replicas));
    }
}

#[test]
fn a_balancer_over_replicas_with_their_own_keys_is_diagnosed_unasked() {
    let turn = AtomicUsize::new(0);
    let balancer = Bent::new(Era::Modern, move |request, forward| {
        let is_retry = request.json["params"]["requestState"].is_string()
            && request.json["id"].is_number()
            && request.faults().is_empty();
        if is_retry && turn.fetch_add(1, SeqCst) % 3 != 2 {
            request.refused(200, -32602)
        } else {
            trim(forward(request))
        }
    });
    assert_eq!(
        ids(&audit(std::slice::from_ref(&balancer.url), None).0),
        ["should state-not-shared/request-state"]
    );
}
