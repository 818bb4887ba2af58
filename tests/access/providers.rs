//! OAuth with the ways in which real providers and gateways differ.

use std::time::Duration;

use rustls::server::WebPkiClientVerifier;
use serde_json::{Value, json};

use crate::{
    fronts::{Authority, Front, authority, identity},
    guarded::{Guarded, Options, SECRET},
    oauth::run,
    support::{
        command::{Ran, Workspace, mcpvolley, warning},
        each,
    },
};

/// The form of the last request for a token, less its grant type.
fn asked_for(server: &Guarded) -> Value {
    let mut form = server.seen.lock().unwrap().last_form.clone();
    form.remove("grant_type");
    json!(form)
}

/// Makes one call, which must succeed. In the flags, ORIGIN stands for the server's.
fn call(options: Options, flags: &str) -> Value {
    let server = Guarded::start(options);
    let flags = format!("--tool echo --calls 1 {}", flags.replace("ORIGIN", &server.origin));
    run(&server, SECRET, &flags).result(0);
    let form = asked_for(&server).to_string().replace(&server.origin, "ORIGIN");
    serde_json::from_str(&form).unwrap()
}

#[test]
fn the_scope_resource_and_audience_can_each_be_set_or_left_out() {
    let rows = [
        (
            "--oauth-audience https://api --oauth-resource api://1234",
            json!({"scope": "read", "resource": "api://1234", "audience": "https://api"}),
        ),
        ("--oauth-resource '' --oauth-scope api/.default", json!({"scope": "api/.default"})),
        ("--oauth-scope ''", json!({"resource": "ORIGIN/mcp"})),
    ];
    each(rows, |(flags, expected)| {
        for endpoint in ["", "--oauth-token-url ORIGIN/token"] {
            assert_eq!(call(Options::default(), &format!("{flags} {endpoint}")), expected);
        }
    });
    let alone = mcpvolley("probe --url http://127.0.0.1:1/mcp --oauth-audience api");
    assert!(alone.refusal().contains("OAuth needs both"), "{alone:?}");
}

#[test]
fn a_scenario_sets_the_resource_and_audience() {
    let server = Guarded::start(Options::default());
    let scenario = format!(
        "[target]\nurl = '{}/mcp'\noauth_client_id = 'loader'\noauth_secret_env = 'KEY'\n\
         oauth_resource = ''\noauth_audience = '${{API}}'",
        server.origin
    );
    let workspace = Workspace::new().with_file("s.toml", scenario);
    let mut command = workspace.command("run s.toml --json --tool echo --calls 1");
    Ran::from(command.envs([("KEY", SECRET), ("API", "orders")]).output().unwrap()).result(0);
    assert_eq!(asked_for(&server), json!({"scope": "read", "audience": "orders"}));
}

#[test]
fn what_the_user_names_stands_in_for_metadata_that_is_missing_or_foreign() {
    let missing = || Options { metadata_status: Some(403), ..Options::default() };
    let foreign = || Options { overrides: json!({"resource": "urn:public"}), ..Options::default() };
    let rows = [
        (missing(), "--oauth-token-url ORIGIN/token", "ORIGIN/mcp"),
        (missing(), "--oauth-issuer ORIGIN/tenant", "ORIGIN/mcp"),
        // The server's word alone never gets it a token for another resource.
        (foreign(), "--oauth-token-url ORIGIN/token", "ORIGIN/mcp"),
        (foreign(), "--oauth-issuer ORIGIN/tenant", "ORIGIN/mcp"),
        (foreign(), "--oauth-resource urn:public", "urn:public"),
    ];
    for (options, flags, resource) in rows {
        assert_eq!(call(options, flags), json!({"scope": "read", "resource": resource}), "{flags}");
    }
    let ran = run(&Guarded::start(missing()), SECRET, "--tool echo");
    assert!(ran.refusal().contains("/named answered HTTP 403"), "{ran:?}");
}

#[test]
fn every_challenge_of_every_header_is_read() {
    let rows: [(&[&'static [u8]], &str); 7] = [
        (&[b"Basic realm=\"x\"", b"Bearer scope=\"a b\""], "a b"),
        (&[b"Bearer realm=\"gateway\"", b"bearer Scope = files:read"], "files:read"),
        (&[b"Negotiate YWJj==, DPoP scope=\"no\", Bearer realm=\"caf\xe9\", scope=\"a\""], "a"),
        (&[br#"Basic realm="a\", Bearer scope=no", Bearer scope="a\:b""#], "a:b"),
        (&[b"Bearer realm=\"x\", DPoP scope=\"no\", resource_metadata=\"/other\""], "other"),
        (&[b"DPoP resource_metadata=\"/named\"", b"Bearer resource_metadata=\"/other\""], "other"),
        (&[b"Bearer scope=\"\", resource_metadata=\"/moved\""], "read write"),
    ];
    each(rows, |(challenges, scope)| {
        let options = Options { challenges: challenges.to_vec(), ..Options::default() };
        assert_eq!(call(options, "--oauth-issuer ORIGIN/tenant")["scope"], scope);
    });
    let challenges = rows[0].0.to_vec();
    let server = Guarded::start(Options { challenges, ..Options::default() });
    let ran = mcpvolley(&format!("probe --url {}/mcp", server.origin));
    assert!(ran.refusal().contains(r#"Basic realm="x", Bearer scope="a b""#), "{ran:?}");
}

#[test]
fn a_second_try_does_not_hide_the_real_error() {
    // The provider knows the client in one way only, and answers the other with `invalid_client`.
    let rows =
        [(false, "invalid_scope", 1), (false, "invalid_request", 2), (true, "invalid_target", 2)];
    each(rows, |(secret_in_form_only, error, requests)| {
        let refusal = Some((0, error));
        let server = Guarded::start(Options { secret_in_form_only, refusal, ..Options::default() });
        let ran = run(&server, SECRET, "--tool echo");
        for part in [error, "the scope \"read\"", "no audience", "--oauth-resource"] {
            assert!(ran.refusal().contains(part), "{part}: {ran:?}");
        }
        assert_eq!(server.seen.lock().unwrap().token_requests, requests);
    });
}

#[test]
fn a_renewal_that_fails_is_named_as_the_cause_of_the_401s() {
    let life = Some(Duration::from_secs(2));
    each([Some((1, "quota_used_up")), None], |refusal| {
        let server = Guarded::start(Options { life, refusal, ..Options::default() });
        let result = run(&server, SECRET, "--tool echo --rate 20 --duration 3s")
            .result(refusal.is_some().into());
        let cause = warning(&result, "oauth_renewal_failed");
        assert_eq!(cause.map(|cause| cause.contains("quota_used_up")), refusal.map(|_| true));
    });
}

#[test]
fn a_server_that_speaks_only_http2_is_asked_in_http2() {
    let options = Options { speaks_only_http2: true, ..Options::default() };
    assert_eq!(call(options, "--http2")["scope"], "read");
}

/// `SSL_CERT_FILE` stands in for the system's roots, which only Linux lets a test replace.
#[test]
#[cfg(target_os = "linux")]
fn the_targets_authority_is_trusted_beside_the_systems_for_the_provider_only() {
    let [private, public, unknown] = [(); 3].map(|()| authority());
    let workspace =
        Workspace::new().with_file("ca.pem", private.pem()).with_file("system.pem", public.pem());
    let rows = [
        (&private, &public, true),
        (&private, &private, true),
        (&private, &unknown, false),
        (&public, &public, false),
    ];
    for (of_target, of_provider, is_trusted) in rows {
        let server = Guarded::start(Options::default());
        let front = |authority: &Authority| {
            let config = identity(authority, "127.0.0.1", WebPkiClientVerifier::no_client_auth());
            Front::tls(config, server.origin["http://".len()..].parse().unwrap())
        };
        let (target, provider) = (front(of_target), front(of_provider));
        let mut command = workspace.command(&format!(
            "run --json --tool echo --calls 1 --ca ca.pem --url https://{}/mcp \
             --oauth-client-id loader --oauth-secret-env KEY --oauth-token-url https://{}/token",
            target.address, provider.address
        ));
        command.envs([("KEY", SECRET), ("SSL_CERT_FILE", "system.pem")]).env_remove("SSL_CERT_DIR");
        let ran = Ran::from(command.output().unwrap());
        if is_trusted {
            assert_eq!(ran.result(0)["totals"]["ok"], 1);
        } else {
            assert!(ran.refusal().contains("invalid peer certificate"), "{ran:?}");
        }
    }
}
