//! TLS, through a terminator in front of the reference server.

use std::sync::Arc;

use mcpvolley::protocol::Era;
use rustls::{RootCertStore, server::WebPkiClientVerifier};
use serde_json::json;

use crate::{
    fronts::{self, authority, identity, issue},
    harness::*,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Front {
    Plain,
    WithHttp2,
    WantingACertificate,
    UnderAnotherName,
}

#[test]
fn a_server_is_trusted_only_by_its_authority_and_name() {
    use Front::*;
    let rows = [
        (Plain, "--ca ca.pem --threads 2", Ok("http")),
        (Plain, "--ca ca.pem --new-connection-per-call", Ok("http")),
        (Plain, "--ca ca.pem --protocol 2025-11-25", Ok("http")),
        (WithHttp2, "--ca ca.pem", Ok("http")),
        (WithHttp2, "--ca ca.pem --http2", Ok("http2")),
        (WantingACertificate, "--ca ca.pem --cert client.pem --key client.key", Ok("http")),
        (WantingACertificate, "--ca ca.pem --cert both.pem", Ok("http")),
        (WantingACertificate, "--ca ca.pem", Err("--cert")),
        (Plain, "--ca ca.pem --http2", Err("does not offer HTTP/2")),
        (Plain, "", Err("--ca")),
        (Plain, "--ca stranger.pem", Err("invalid peer certificate")),
        (UnderAnotherName, "--ca ca.pem", Err("not valid for name")),
        (Plain, "--ca client.key", Err("holds no certificate")),
        (Plain, "--ca ca.pem --cert client.pem", Err("client.pem")),
    ];
    let authority = authority();
    let (client, client_key) = issue(&authority, "client");
    let workspace = Workspace::new()
        .with_file("ca.pem", authority.pem())
        .with_file("stranger.pem", self::authority().pem())
        .with_file("client.pem", client.pem())
        .with_file("client.key", client_key.serialize_pem())
        .with_file("both.pem", client.pem() + &client_key.serialize_pem());
    each(rows, |(front, flags, expected)| {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut roots = RootCertStore::empty();
        roots.add(authority.der().clone()).unwrap();
        let clients = match front {
            WantingACertificate => {
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider).build().unwrap()
            }
            _ => WebPkiClientVerifier::no_client_auth(),
        };
        let name = if front == UnderAnotherName { "other" } else { "127.0.0.1" };
        let mut config = identity(&authority, name, clients);
        if front == WithHttp2 {
            config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        }
        let server = serve(Era::Dual);
        let front = fronts::Front::tls(config, server.address());
        let url = format!("https://{}/mcp", front.address);
        let ran = workspace.run(&format!("run --json --tool book --calls 12 --url {url} {flags}"));
        match expected {
            Ok(transport) => {
                assert_eq!(ended(ran, json!({"ok": 12}))["target"]["transport"], transport)
            }
            Err(message) => says(ran.refusal(), message),
        }
        assert_eq!(server.counts().ok, if expected.is_ok() { 12 } else { 0 });
    });
}

#[test]
fn the_wrong_scheme_is_an_error_and_not_a_hang() {
    let server = serve(Era::Dual);
    let ran = load("", &format!("--url {}", server.url().replace("http:", "https:")));
    says(ran.refusal(), "TLS handshake");
}
