//! This machine's lack of ports is never blamed on the target.

use std::{
    fs,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
};

use serde_json::{Value, json};

use crate::{harness::*, isolation::isolated};

#[test]
#[ignore = "needs unshare, ip and network namespaces"]
fn no_command_blames_the_server() {
    // With how many calls the server answers before the ports run out.
    let rows = pairs(&COMMANDS, &[0, 1, 2]);
    let needed = (0..rows.len()).filter(|&row| needs_a_port(&rows[row]));
    isolated("ports::no_command_blames_the_server", needed, |row| {
        run_out_of_ports(rows[row].0, rows[row].1)
    });
}

fn needs_a_port(&(command, calls): &(&str, usize)) -> bool {
    calls == 0 || !matches!((name(command), calls), ("probe", _) | ("replay", 2))
}

fn run_out_of_ports(command: &str, calls: usize) {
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
