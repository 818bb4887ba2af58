//! TLS, HTTP/2 and compression, through an nginx in front of a reference server.

use std::collections::BTreeSet;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::Value;

use crate::{
    outcome::{assert_all_ok, run_in},
    programs::{Listening, nginx::Nginx, sdk},
    support::command::Workspace,
};

const TOOLS: &str = include_str!("scenarios/tools.toml");
const BOOK: &str = include_str!("scenarios/book.toml");
const ERAS: [&str; 2] = ["2026-07-28", "2025-11-25"];
const IDENTITY: &str = "--ca ca.pem --cert client.pem --key client.key";

#[test]
#[ignore = "needs nginx and the reference servers"]
fn tls_with_an_own_authority_and_a_client_certificate() {
    for version in ["TLSv1.2", "TLSv1.3"] {
        let site =
            Site::start("ssl http2", &format!("ssl_protocols {version}; ssl_verify_client on;"));
        for (protocol, identity) in ERAS.into_iter().zip([IDENTITY, "--ca ca.pem --cert both.pem"])
        {
            let result = site.run(BOOK, &format!("--calls 20 --protocol {protocol} {identity}"));
            assert_all_ok(&result, 20);
        }
        assert_eq!(site.seen("tls"), [format!("{version} CN=client")].into());
        assert_eq!(site.seen("http"), ["HTTP/1.1".to_owned()].into(), "HTTP/2 is not asked for");
    }
}

#[test]
#[ignore = "needs nginx and the reference servers"]
fn a_failure_of_tls_names_its_cause() {
    let site = Site::start("ssl", "ssl_verify_client on;");
    let by_name = site.url.replace("127.0.0.1", "localhost");
    for (url, flags, cause) in [
        (&site.url, "--cert both.pem", "--ca"),
        (&site.url, "--ca ca.pem", "HTTP 400 400 No required SSL certificate was sent"),
        (&by_name, IDENTITY, "localhost"),
    ] {
        let ran = site.files.run(&format!("probe --url {url} {flags}"));
        assert!(ran.refusal().contains(cause), "{flags}: {}", ran.stderr);
    }
}

#[test]
#[ignore = "needs nginx and the reference servers"]
fn no_call_fails_when_connections_are_retired_after_a_few_requests() {
    for (listen, flags, spoken) in [
        ("", "", "HTTP/1.1"),
        ("http2", "--http2", "HTTP/2.0"),
        ("ssl http2", "--http2 --ca ca.pem", "HTTP/2.0"),
    ] {
        let site = Site::start(listen, "keepalive_requests 10;");
        for pace in ["--concurrency 100", "--rate 500", "--concurrency 4 --protocol 2025-11-25"] {
            assert_all_ok(&site.run(BOOK, &format!("--calls 100 {pace} {flags}")), 100);
        }
        assert_eq!(site.seen("http"), [spoken.to_owned()].into());
        let calls = site.log().filter(|request| request["name"] == "book").count();
        assert_eq!(calls, 2 * 100 * 3, "each modern round reaches the server once");
    }
}

#[test]
#[ignore = "needs nginx and the reference servers"]
fn large_and_compressed_replies_arrive_whole() {
    let gzip = "gzip on; gzip_types application/json text/event-stream;";
    for (listen, flags) in [("", ""), ("http2", "--http2")] {
        let site = Site::start(listen, gzip);
        for protocol in ERAS {
            let load = format!("--calls 20 --protocol {protocol} -H 'Accept-Encoding: gzip'");
            assert_all_ok(&site.run(TOOLS, &format!("{load} {flags}")), 20 * 5);
        }
        assert!(site.seen("encoding").contains("gzip"));
    }
}

struct Site {
    url: String,
    /// The certificates.
    files: Workspace,
    nginx: Nginx,
    _upstream: Listening,
}

impl Site {
    fn start(listen: &str, directives: &str) -> Self {
        let (upstream, files) = (sdk::http("rust --nodelay"), certificates());
        let (port, folder) = (upstream.port, files.0.path().display());
        let nginx = Nginx::start(&format!(
            r#"log_format json escape=json '{{"http": "$server_protocol", "name": "$http_mcp_name",'
                '"tls": "$ssl_protocol $ssl_client_s_dn", "encoding": "$sent_http_content_encoding"}}';
            server {{
                listen LISTEN {listen};
                access_log requests.log json;
                ssl_certificate "{folder}/server.pem";
                ssl_certificate_key "{folder}/server.key";
                ssl_client_certificate "{folder}/ca.pem";
                {directives}
                location / {{
                    proxy_pass http://127.0.0.1:{port};
                    proxy_http_version 1.1;
                    proxy_buffering off;
                }}
            }}"#
        ));
        let scheme = if listen.contains("ssl") { "https:" } else { "http:" };
        Self { url: nginx.url().replace("http:", scheme), files, nginx, _upstream: upstream }
    }

    #[track_caller]
    fn run(&self, scenario: &str, flags: &str) -> Value {
        run_in(&self.files, scenario, &format!("--url {} {flags}", self.url))
    }

    fn log(&self) -> impl Iterator<Item = Value> {
        let log = self.nginx.files.read("requests.log");
        let whole_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole_lines.map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<_>>().into_iter()
    }

    /// The values that one field of the log has had.
    fn seen(&self, field: &str) -> BTreeSet<String> {
        self.log().map(|request| request[field].as_str().unwrap().to_owned()).collect()
    }
}

/// An authority, and the certificates that it has issued to 127.0.0.1 and to a client.
fn certificates() -> Workspace {
    let subject = |name: &str| {
        let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        params.distinguished_name.push(DnType::CommonName, name);
        params
    };
    let mut authority = subject("authority");
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let mut files = Workspace::new().with_file("ca.pem", authority.pem());
    for name in ["server", "client"] {
        let key = KeyPair::generate().unwrap();
        let certificate = subject(name).signed_by(&key, &authority).unwrap();
        files = files.with_file(&format!("{name}.pem"), certificate.pem());
        files = files.with_file(&format!("{name}.key"), key.serialize_pem());
    }
    let both = files.read("client.pem") + &files.read("client.key");
    files.with_file("both.pem", both)
}
