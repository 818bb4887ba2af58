//! The classifier finds exactly the faults that the mutator planted.

use arbitrary::Unstructured;
use mcpvolley::{
    mutate::{Area, Case, Kind, MutatedRequest, Subject},
    protocol::{
        classify::{Capability, Message, Request, classify},
        mirror,
    },
};

use super::{
    answer::{Expected, assert_answer},
    worlds::{UNCALLED, WORLDS},
};

/// Draws a server and a case from `data`, and tells whether the case could be built and checked.
pub fn check_drawn(data: &[u8], area: Option<Area>) -> bool {
    let mut source = Unstructured::new(data);
    // Most rules are modern, so those six worlds get most of the draws.
    let draw = usize::from(source.arbitrary::<u8>().unwrap_or_default());
    let world = &WORLDS[if draw < 160 { draw % 6 } else { draw % WORLDS.len() }];
    let case = world.catalogue().combine(&mut source, area);
    case.is_ok_and(|case| check(&world.subject, &case).is_some())
}

pub fn check(subject: &Subject, case: &Case) -> Option<MutatedRequest> {
    let sent = case.build(subject, 7)?;
    let context = OnPanic(subject, case, &sent);
    let got = classify(&subject.policy, sent.context, &sent.headers[..], &sent.body);
    let has_fault = |id: &str| sent.faults.iter().any(|rule| rule.id() == id);
    let opens_legacy = subject.policy.legacy().is_some() && !has_fault("initialize-modern");
    let want = Expected {
        faults: sent.faults,
        id: sent.id.clone(),
        requested: sent.requested.clone(),
        required: Capability::declare(&sent.undeclared),
        names_versions: sent.kind == Kind::Handshake && !opens_legacy,
    };
    assert_answer(&subject.policy, sent.context, &got, &want);
    match (&got.outcome, sent.kind) {
        (Err(_), _) | (Ok(Message::Listen), Kind::Listen) => {}
        (Ok(Message::EndSession), Kind::EndSession) => {}
        (Ok(Message::Notification { .. }), Kind::Notification) => {}
        (Ok(Message::Response { .. }), Kind::Response) => {}
        (Ok(Message::Request(request)), Kind::Handshake) => {
            assert_eq!(request.method, "initialize")
        }
        (Ok(Message::Request(request)), Kind::Request) => {
            assert_eq!(Some(request.id.text()), sent.id.as_deref());
            assert_eq!(request.method, case.base.method);
            assert_eq!(got.revision.is_modern(), subject.revision.is_modern());
        }
        (Ok(Message::Batch(messages)), Kind::Batch(count)) => {
            assert_eq!(messages.iter().filter(|one| one.outcome.is_ok()).count(), count);
        }
        (Ok(message), kind) => panic!("{kind:?} was read as {message:?}"),
    }
    assert!(subject.http || !sent.body.contains(&b'\n'));
    assert!(
        sent.headers.iter().all(|(_, value)| !value.contains(&b'\n') && !value.contains(&b'\r'))
    );
    for (name, value) in
        sent.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("mcp-name"))
    {
        let named = mirror::decode(value.trim_ascii()).unwrap_or_default();
        assert!(!UNCALLED.contains(&&*named), "{name} names a tool that no base calls");
    }
    if let Ok(Message::Request(Request { tool: Some(tool), .. })) = got.outcome {
        assert_eq!(case.base.params["name"], subject.policy.tools[tool].name);
    }
    drop(got);
    drop(context);
    Some(sent)
}

/// Says which case it was when an assertion fails.
struct OnPanic<'a>(&'a Subject, &'a Case, &'a MutatedRequest);

impl Drop for OnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let Self(subject, case, sent) = self;
            eprintln!(
                "{} of {:?}, {:?}\n{case:?}",
                subject.revision, subject.policy.revisions, sent.context
            );
            sent.headers
                .iter()
                .for_each(|(name, value)| eprintln!("{name}: {}", value.escape_ascii()));
            eprintln!("{}", sent.body[..sent.body.len().min(2000)].escape_ascii());
        }
    }
}
