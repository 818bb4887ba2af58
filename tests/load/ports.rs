//! This machine's lack of ports is never blamed on the target.

use std::{
    env, fs,
    process::Command,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
};

use serde_json::{Value, json};

use crate::harness::*;

const TEST: &str = "ports::no_command_blames_the_server";
/// Names the row of a test that runs in its own network namespace.
const ROW: &str = "MCPVOLLEY_ISOLATED_ROW";

#[test]
#[ignore = "needs unshare, ip and network namespaces"]
fn no_command_blames_the_server() {
    // With how many calls the server answers before the ports run out.
    let rows = pairs(&COMMANDS, &[0, 1, 2]);
    if let Ok(row) = env::var(ROW) {
        let (command, calls) = rows[row.parse::<usize>().unwrap()];
        return run_out_of_ports(command, calls);
    }
    each(rows.iter().enumerate().filter(|(_, row)| needs_a_port(row)), |(row, _)| {
        let mut isolated = Command::new("unshare");
        isolated.args(["--map-root-user", "--net"]).arg(env::current_exe().unwrap());
        isolated.args(["--ignored", "--exact", TEST]).env(ROW, row.to_string());
        let ran = Ran::from(isolated.output().unwrap());
        assert!(ran.stdout.contains("ok. 1 passed"), "{}{}", ran.stdout, ran.stderr);
    });
}

fn needs_a_port(&(command, calls): &(&str, usize)) -> bool {
    calls == 0 || !matches!((name(command), calls), ("probe", _) | ("replay", 2))
}

fn run_out_of_ports(command: &str, calls: usize) {
    let links = Command::new("ip").args(["-o", "link", "show", "up"]).output().unwrap();
    assert!(links.stdout.is_empty(), "this must be a new network namespace");
    assert!(Command::new("ip").args(["link", "set", "lo", "up"]).status().unwrap().success());
    let answered = AtomicUsize::new(0);
    let mock = Mock::modern(Http, move |request: &Request, peer: &Peer| {
        if answered.fetch_add(1, SeqCst) + 1 == calls {
            narrow_ports_to(peer.socket().unwrap().local_addr()?.port());
        }
        peer.respond(200, &format!("{JSON}Connection: close\r\n"), request.ok().to_string())
    });
    if calls == 0 {
        narrow_ports_to(mock.socket_address().port());
    }
    let json = if command == "init" { "" } else { "--json" };
    let ran = mcpvolley(&aim(
        &command.replace("--cases 10", "--cases 1000"),
        &format!("--timeout 2s {json}"),
        &mock,
    ));
    if command == "init" && calls > 0 {
        return assert!(!ran.stdout.contains("It failed"), "{ran:?}");
    }
    if calls == 0 || ran.code == Some(2) {
        return says(ran.refusal(), "this machine has no free port");
    }
    // The mock validates nothing, which is a finding of its own.
    let result: Value = ran.result(if is_load(command) { 3 } else { ran.code.unwrap() });
    says(&result["warnings"].to_string(), "no free port");
    assert_eq!(warning(&result, "not_recovered"), None);
    assert!(!result["findings"].to_string().contains("free port"), "{}", result["findings"]);
    assert_ne!(result["status"], "passed");
    if name(command) == "run" {
        let sent = mock.seen("tools/call").len();
        assert_eq!(outcomes(&result), json!({"ok": sent, "dropped": 8 - sent}));
    }
}

/// The server has that port, so none is left to connect from.
fn narrow_ports_to(port: u16) {
    fs::write("/proc/sys/net/ipv4/ip_local_port_range", format!("{port} {port}")).unwrap();
}
