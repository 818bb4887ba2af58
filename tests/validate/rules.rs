//! Each rule about faulty requests, against a server that breaks that rule and no other.

use mcpvolley::{
    protocol::{
        Era, Revision,
        rules::{
            Level,
            Rule::{self, *},
        },
    },
    scenario::Target,
};
use serde_json::json;

use crate::{
    bent::{Bent, Reply, trim},
    each, findings, fuzz, ids, naming,
    support::serve,
};

/// Enough for every mutation once.
const SINGLES: u64 = 480;

#[test]
fn the_reference_server_gives_no_finding_in_any_era() {
    each(&[Era::Modern, Era::Legacy, Era::Dual], |&era| {
        let server = serve(era);
        let (target, options) = (Target::url(&server.url()).unwrap(), naming(&["book", "add"]));
        let (fuzzed, checked) = (fuzz(&target, &options, 2000), crate::check(&target, &options));
        assert_eq!(fuzzed.body.validation().unwrap().cases, 2000);
        let found = [ids(&fuzzed), ids(&checked)].concat();
        (!found.is_empty()).then(|| format!("{era}: {found:?}"))
    });
}

#[test]
fn a_server_that_breaks_one_rule_gives_one_finding() {
    // The first exists only on stdio, and the second shows only in what a tool asks for.
    let rules: Vec<_> =
        Rule::ALL.iter().filter(|rule| ![BlankLine, CapabilityRequired].contains(rule)).collect();
    each(&rules, |&&rule| {
        let (era, protocol) = match rule {
            BatchSize => (Era::Legacy, Revision::V2025_03_26),
            LegacyVersionHeader | InitializeHeader | SessionUnknown | Uninitialized
            | LegacyMethodUnknown => (Era::Legacy, Revision::LATEST_LEGACY),
            VersionHeaderOmitted | VersionMismatch | VersionLegacy | InitializeModern => {
                (Era::Dual, Revision::LATEST)
            }
            _ => (Era::Modern, Revision::LATEST),
        };
        let server = Bent::new(era, move |request, forward| match request.faults() {
            faults if rule == InitializeRefused && faults.contains(rule) => {
                request.refused(400, -32601)
            }
            faults
                if faults != rule.into() || request.is("server/discover") && era == Era::Legacy =>
            {
                trim(forward(request))
            }
            // Where any reasonable answer passes, only an unreasonable one breaks the rule.
            _ if rule.level() == Level::Note => Reply::new(500, []),
            _ => request.served(),
        });
        let document =
            fuzz(&Target { protocol: Some(protocol), ..server.target() }, &naming(&[]), SINGLES);
        let level =
            if rule == MethodRemoved { Level::Should } else { rule.level().max(Level::Should) };
        let is_right =
            matches!(findings(&document), [one] if one.rule == rule.id() && one.level == level);
        (!is_right).then(|| format!("{rule}: {:?}", ids(&document)))
    });
}

#[test]
fn one_wrong_code_for_many_rules_is_one_finding() {
    each(&[(-32020, -32001), (-32022, -32004)], |&(right, draft)| {
        let server = Bent::new(Era::Modern, move |request, forward| {
            let mut reply = trim(forward(request));
            let wrong =
                reply.messages.iter_mut().filter(|message| message["error"]["code"] == right);
            wrong.for_each(|message| message["error"]["code"] = json!(draft));
            reply
        });
        let found = ids(&fuzz(&server.target(), &naming(&[]), 3000));
        (found != [format!("must refusal{right}/400:{draft}")]).then(|| format!("{found:?}"))
    });
}

#[test]
fn a_missing_version_header_must_not_get_invalid_request() {
    let server = Bent::new(Era::Modern, |request, forward| match request.faults() {
        faults if faults == VersionHeaderMissing.into() => request.refused(400, -32600),
        _ => trim(forward(request)),
    });
    assert_eq!(
        ids(&fuzz(&server.target(), &naming(&[]), SINGLES)),
        ["must refusal-32020/400:-32600"]
    );
}

#[test]
fn a_bug_that_needs_two_faults_is_found_and_shrunk_to_them() {
    let server = Bent::new(Era::Modern, |request, forward| match request.faults() {
        faults if faults.contains(VersionUnsupported) && faults.contains(CapabilitiesMissing) => {
            Reply::new(400, [])
        }
        _ => trim(forward(request)),
    });
    let document = fuzz(&server.target(), &naming(&[]), 3000);
    assert_eq!(ids(&document), ["must refusal-32022/400:plain"]);
    let step = &findings(&document)[0].case["trial"]["steps"][0];
    assert_eq!(step["mutations"], json!([{"version": "1900-01-01"}, {"drop": "capabilities"}]));
    assert_eq!(step["base"]["method"], "tools/list");
}

#[test]
fn limits_and_a_proxys_plain_refusals_are_no_violation() {
    each(
        &[(413, false, true), (429, false, true), (400, true, true), (400, false, false)],
        |&(status, behind_proxy, is_clean)| {
            let server = Bent::new(Era::Modern, move |request, forward| match request.faults() {
                faults if faults.contains(MethodHeaderMismatch) => Reply::new(status, []),
                _ => trim(forward(request)),
            });
            let options = mcpvolley::validate::Options { behind_proxy, ..naming(&[]) };
            let found = ids(&fuzz(&server.target(), &options, SINGLES));
            (found.is_empty() != is_clean).then(|| format!("{status}, {behind_proxy}: {found:?}"))
        },
    );
}

#[test]
fn a_wrong_answer_that_never_comes_back_is_a_warning() {
    let once = std::sync::Once::new();
    let server = Bent::new(Era::Modern, move |request, forward| {
        let mut reply = trim(forward(request));
        if request.faults() == MetaMissing.into() {
            once.call_once(|| reply = Reply::new(502, []));
        }
        reply
    });
    let document = fuzz(&server.target(), &naming(&[]), SINGLES);
    assert_eq!((ids(&document).len(), &*document.warnings[0].code), (0, "unconfirmed"));
}

#[test]
fn a_server_that_goes_down_ends_the_campaign_with_the_case() {
    let server = Bent::new(Era::Modern, |request, forward| match request.header("mcp-method") {
        Some(b"") => Reply::new(0, []),
        _ => trim(forward(request)),
    });
    let options = mcpvolley::validate::Options { concurrency: Some(1), ..naming(&[]) };
    let document = fuzz(&server.target(), &options, 100_000);
    assert_eq!(ids(&document), ["must crash/unreachable"]);
    assert!(findings(&document)[0].reproducer.contains("-H 'Mcp-Method;'"));
}
