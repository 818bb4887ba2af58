//! Three replicas on the Python SDK: each at its own URL, and behind round-robin nginx and HAProxy.

use std::process::Command;

use serde_json::Value;

use crate::{
    outcome::{assert_all_ok, brief, run},
    programs::{Listening, free_port, nginx::Nginx, sdk},
    support::command::{Workspace, warning},
};

const BOOK: &str = include_str!("scenarios/book.toml");
const ECHO: &str = "[[call]]\ntool = 'echo'";
const KEY: (&str, &str) = ("STATE_KEY", "a key that all three replicas share, of 32 bytes or more");

#[test]
#[ignore = "needs nginx, HAProxy and the reference servers"]
fn without_a_shared_key_book_fails_and_is_diagnosed() {
    for (way, result) in Site::start("python", &[]).run_each_way(BOOK) {
        assert!(result["errors"]["rpc_error"].as_u64() > Some(30), "{way}: {}", brief(&result));
        let diagnosis = warning(&result, "state_not_shared");
        assert!(
            diagnosis.is_some_and(|text| text.contains("shared key")),
            "{way}: {}",
            brief(&result)
        );
    }
}

#[test]
#[ignore = "needs nginx, HAProxy and the reference servers"]
fn with_a_shared_key_book_is_clean_although_its_rounds_cross() {
    for (way, result) in Site::start("python", &[KEY]).run_each_way(BOOK) {
        assert_all_ok(&result, 60);
        assert_eq!(warning(&result, "state_not_shared"), None, "{way}");
        if result["replicas"].as_array().unwrap().len() > 1 {
            assert!(
                result["events"]["state_crossed"].as_u64() > Some(30),
                "{way}: {}",
                result["events"]
            );
        } else {
            assert!(!way.contains("--replica-header"), "{way}: {}", result["replicas"]);
        }
    }
}

#[test]
#[ignore = "needs nginx, HAProxy and the reference servers"]
fn a_legacy_server_is_diagnosed_as_needing_affinity() {
    let site = Site::start("legacy-python", &[]);
    for (way, result) in site.run_each_way(ECHO) {
        assert!(result["totals"]["failed"].as_u64() > Some(15), "{way}: {}", brief(&result));
        assert!(warning(&result, "needs_affinity").is_some(), "{way}: {}", brief(&result));
    }
    assert_all_ok(&run(BOOK, &format!("--calls 60 {}", site.direct())), 60);
}

struct Site {
    replicas: [Listening; 3],
    nginx: Nginx,
    haproxy: Listening,
    _files: Workspace,
}

impl Site {
    fn start(server: &str, env: &[(&str, &str)]) -> Self {
        let replicas = [server; 3].map(|server| sdk::http_with_env(server, env));
        let servers =
            |line: fn(u16) -> String| replicas.iter().map(|one| line(one.port)).collect::<String>();
        // The SDK wants a loopback Host with a port, and closes idle connections after 5 s.
        let nginx = Nginx::start(&format!(
            "upstream replicas {{ {} keepalive 16; keepalive_timeout 2s; }}
             server {{ listen LISTEN; location / {{
                 proxy_pass http://replicas; proxy_http_version 1.1; proxy_buffering off;
                 proxy_set_header Host $http_host; proxy_set_header Connection '';
                 add_header X-Replica $upstream_addr always;
             }} }}",
            servers(|port| format!("server 127.0.0.1:{port};"))
        ));
        let port = free_port();
        let config = format!(
            "listen replicas\n mode http\n bind 127.0.0.1:{port}\n balance roundrobin\n maxconn 500\n \
             timeout connect 30s\n timeout client 60s\n timeout server 60s\n \
             http-response set-header X-Replica %s\n{}",
            servers(|port| format!(" server r{port} 127.0.0.1:{port}\n"))
        );
        let files = Workspace::new().with_file("haproxy.cfg", config);
        let mut command = Command::new("haproxy");
        command.args(["-db", "-n", "500", "-f", "haproxy.cfg"]).current_dir(&files.0);
        Self { haproxy: Listening::start(&mut command, port), replicas, nginx, _files: files }
    }

    fn direct(&self) -> String {
        self.replicas.iter().map(|replica| format!("--url {} ", replica.url())).collect()
    }

    /// Each way to reach the replicas, with the result of 60 calls that way.
    fn run_each_way(&self, scenario: &str) -> Vec<(String, Value)> {
        let mut ways = vec![format!("--no-affinity {}", self.direct())];
        for url in [self.nginx.url(), self.haproxy.url()] {
            ways.extend(
                ["", "--replica-header X-Replica"].map(|flag| format!("--url {url} {flag}")),
            );
        }
        let result = |way: &str| run(scenario, &format!("--calls 60 --concurrency 4 {way}"));
        ways.into_iter().map(|way| (way.clone(), result(&way))).collect()
    }
}
