//! A host name with several addresses. The test has a hosts file and a network of its own.

use std::{fs, net::SocketAddr, process::Command};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{harness::*, isolation::isolated};

const PORT: u16 = 8080;

#[test]
#[ignore = "needs unshare, ip and network namespaces"]
fn load_goes_to_every_address_of_a_name() {
    isolated("addresses::load_goes_to_every_address_of_a_name", 0..5, |row| {
        let hosts = Workspace::new().with_file("hosts", "").0;
        let mut mount = Command::new("mount");
        mount.arg("--bind").arg(hosts.path().join("hosts")).arg("/etc/hosts");
        assert!(mount.status().unwrap().success());
        [in_equal_parts, with_sessions, but_not_to_a_dead_one, as_the_name_changes, of_one_family]
            [row]();
    });
}

fn name_has(addresses: &[&str]) {
    let lines = addresses.iter().map(|address| format!("{address} servers.test\n"));
    fs::write("/etc/hosts", lines.collect::<String>()).unwrap();
}

fn target() -> String {
    format!("--url http://servers.test:{PORT}/mcp")
}

fn server(ip: &str, script: Act) -> Mock {
    Mock::at(SocketAddr::new(ip.parse().unwrap(), PORT), script)
}

const MODERN_SERVER: Act = |request, peer| peer.be_modern(request);
const THREE: [&str; 3] = ["127.0.0.1", "127.0.0.2", "127.0.0.3"];

/// The ok calls of each replica, by the end of its name.
fn split(result: &Value) -> Value {
    let replicas = result["replicas"].as_array().unwrap().iter();
    let last_word = |name: &Value| name.as_str().unwrap().rsplit(' ').next().unwrap().to_owned();
    replicas.map(|replica| (last_word(&replica["name"]), replica["ok"].clone())).collect()
}

fn in_equal_parts() {
    name_has(&THREE);
    for pace in ["--concurrency 1", "--concurrency 6 --threads 2", "--rate 500"] {
        let servers = THREE.map(|ip| server(ip, MODERN_SERVER));
        let result = ended(load(&format!("--calls 60 {pace}"), &target()), json!({"ok": 60}));
        assert_eq!(split(&result), json!({THREE[0]: 20, THREE[1]: 20, THREE[2]: 20}));
        assert_eq!(servers.each_ref().map(|server| server.seen("tools/call").len()), [20; 3]);
        drop(servers);
        eventually(|| {
            THREE.iter().all(|&ip| std::net::TcpStream::connect((ip, PORT)).is_err()).then_some(())
        });
    }
}

fn with_sessions() {
    name_has(&THREE);
    let servers = THREE.map(|ip| server(ip, |request, peer| peer.be_legacy(request)));
    ended(load("--calls 60 --concurrency 6", &target()), json!({"ok": 60}));
    for server in &servers {
        let sessions = |method| {
            let seen = server.seen(method);
            seen.iter()
                .map(|one| one.header("mcp-session-id").unwrap().to_owned())
                .collect::<Vec<_>>()
        };
        let (own, used) = (sessions("notifications/initialized"), sessions("tools/call"));
        assert!(!used.is_empty() && used.iter().all(|session| own.contains(session)));
    }
}

fn but_not_to_a_dead_one() {
    name_has(&THREE);
    let _servers = [THREE[1], THREE[2]].map(|ip| server(ip, MODERN_SERVER));
    let result = ended(load("--calls 60 --concurrency 1", &target()), json!({"ok": 60}));
    assert_eq!(split(&result), json!({THREE[0]: 0, THREE[1]: 30, THREE[2]: 30}));
    warns(&result, "address_unreachable", THREE[0]);
}

fn as_the_name_changes() {
    name_has(&THREE[..2]);
    let [gone, kept, added] = THREE.map(|ip| server(ip, MODERN_SERVER));
    let line = format!("run --json --tool echo --rate 50 --duration 1h {}", target());
    let workspace = Workspace::new();
    let running = Running::start(&workspace, &line);
    gone.await_seen("tools/call", 1);
    name_has(&THREE[1..]);
    added.await_seen("tools/call", 5);
    let [gone_before, kept_before] = [&gone, &kept].map(|server| server.seen("tools/call").len());
    kept.await_seen("tools/call", kept_before + 5);
    running.signal(Signal::INT);
    assert_eq!(running.wait().result(130)["totals"]["failed"], 0);
    assert_eq!(gone.seen("tools/call").len(), gone_before);
}

/// As with `localhost`, which is one server whichever family it listens on.
fn of_one_family() {
    name_has(&["::1", THREE[0]]);
    let _server = server(THREE[0], MODERN_SERVER);
    let result = ended(load("--calls 20", &target()), json!({"ok": 20}));
    assert_eq!(split(&result), json!({"http://servers.test:8080/mcp": 20}));
    assert_eq!(warning(&result, "address_unreachable"), None);
}
