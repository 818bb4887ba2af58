use std::time::Duration;

use serde_json::json;

use crate::{
    guarded::{Guarded, Options, SECRET},
    support::{
        command::{Ran, Workspace},
        mock::{Mock, Peer, Request, Transport, pause},
    },
};

pub fn run(server: &Guarded, secret: &str, flags: &str) -> Ran {
    let line = format!(
        "run --json --url {}/mcp --oauth-client-id loader --oauth-secret-env KEY {flags}",
        server.origin
    );
    Workspace::new().command(&line).env("KEY", secret).output().unwrap().into()
}

#[test]
fn a_token_that_expires_costs_no_call_and_threads_share_each_renewal() {
    for (hides_life, flags) in [(false, ""), (true, ""), (true, "--http2")] {
        let server = Guarded::start(Options {
            life: Some(Duration::from_secs(1)),
            hides_life,
            ..Options::default()
        });
        let result = run(
            &server,
            SECRET,
            &format!("--tool echo --rate 200 --duration 2500ms --threads 2 {flags}"),
        )
        .result(0);
        let seen = server.seen.lock().unwrap();
        assert_eq!((&result["totals"]["ok"], seen.calls), (&json!(500), 500));
        assert!(seen.tokens.len() >= 3);
        assert!(seen.tokens.windows(2).all(|pair| pair[1] - pair[0] > Duration::from_millis(600)));
        assert!(!hides_life || seen.expired > 0);
    }
}

#[test]
fn the_token_endpoint_is_named_by_the_challenge_a_well_known_path_or_the_user() {
    let cases = [
        (false, false, "read"),
        (true, false, "read write"),
        (false, true, "read"),
        (true, true, "read write"),
    ];
    for (secret_in_form_only, (omits_metadata_url, is_configured, scope)) in
        [false, true].into_iter().flat_map(|form| cases.map(|case| (form, case)))
    {
        let server = Guarded::start(Options {
            omits_metadata_url,
            secret_in_form_only,
            ..Options::default()
        });
        let configured = if is_configured {
            format!("--oauth-token-url {}/token", server.origin)
        } else {
            String::new()
        };
        run(&server, SECRET, &format!("--tool echo --calls 3 {configured}")).result(0);
        let form = &server.seen.lock().unwrap().last_form;
        assert_eq!([&form["grant_type"], &form["scope"]], ["client_credentials", scope]);
        assert_eq!(form["resource"], format!("{}/mcp", server.origin));
    }
}

#[test]
fn the_secret_goes_nowhere_that_only_the_server_vouches_for() {
    for (overrides, remedy) in [
        (
            json!({"authorization_servers": ["https://issuer.invalid"]}),
            "--oauth-issuer https://issuer.invalid",
        ),
        (
            json!({"token_endpoint": "https://issuer.invalid/token"}),
            "--oauth-token-url https://issuer.invalid/token",
        ),
        (json!({"issuer": "https://issuer.invalid"}), "another issuer"),
        (json!({"resource": "https://bank.invalid/mcp"}), "another resource"),
    ] {
        let server = Guarded::start(Options { overrides, ..Options::default() });
        let ran = run(&server, SECRET, "--tool echo");
        assert!(ran.refusal().contains(remedy), "{ran:?}");
        assert!(server.seen.lock().unwrap().tokens.is_empty());
    }
}

#[test]
fn neither_the_secret_nor_a_token_is_printed_when_echoed() {
    let server = Guarded::start(Options::default());
    let refused = run(&server, "wrong/secret+77", "--tool echo");
    assert!(
        refused.refusal().contains("invalid_client") && !refused.stderr.contains("wrong"),
        "{refused:?}"
    );
    let leaked = run(&server, SECRET, "--tool leak --calls 3");
    assert_eq!(leaked.result(1)["samples"]["tool_error"], "Bearer $OAUTH_TOKEN");
}

#[test]
fn a_challenge_that_names_metadata_brings_advice_on_the_oauth_flags() {
    for omits_metadata_url in [false, true] {
        let server = Guarded::start(Options { omits_metadata_url, ..Options::default() });
        for flags in ["", "--protocol 2025-06-18"] {
            let ran = Workspace::new().run(&format!("probe --url {}/mcp {flags}", server.origin));
            assert!(ran.refusal().contains("--bearer-env"), "{ran:?}");
            assert_eq!(ran.stderr.contains("--oauth-client-id"), !omits_metadata_url, "{ran:?}");
        }
    }
}

#[test]
fn a_server_that_is_slow_to_refuse_every_token_is_reported_with_its_401() {
    let mock = Mock::new(Transport::Http, |request: &Request, peer: &Peer| {
        if request.path() == "/token" {
            let token = json!({"access_token": "a-token-4711"}).to_string();
            return peer.respond(200, "Content-Type: application/json\r\n", token);
        }
        pause(300);
        peer.respond(401, "", "")
    });
    let line = format!(
        "probe {} --oauth-client-id me --oauth-secret-env KEY --oauth-token-url http://{}/token",
        mock.target(),
        mock.socket_address()
    );
    let ran = Ran::from(Workspace::new().command(&line).env("KEY", SECRET).output().unwrap());
    assert!(ran.refusal().contains("HTTP 401"), "{ran:?}");
}
