use std::{
    io,
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    thread,
};

use mcpvolley::{
    protocol::Era,
    server::{self, Config, Handle, StateKey},
};
use serde_json::Value;

use crate::{
    servers::{each, urls},
    support::{
        command::{Workspace, mcpvolley, warning},
        serve,
    },
};

fn three(era: Era) -> [Handle; 3] {
    [era; 3].map(serve)
}

fn run(flags: &str, code: i32) -> Value {
    mcpvolley(&format!("run --calls 60 --concurrency 3 --json {flags}")).result(code)
}

/// A balancer that gives each connection to the next server. Returns its flags.
fn round_robin(servers: &[Handle]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let flags =
        format!("--new-connection-per-call --url http://{}/mcp", listener.local_addr().unwrap());
    let backends: Vec<SocketAddr> = servers.iter().map(Handle::address).collect();
    thread::spawn(move || {
        for (client, backend) in
            listener.incoming().flatten().zip(backends.iter().cycle()).take(2000)
        {
            let server = TcpStream::connect(backend).unwrap();
            let copies = (server.try_clone().unwrap(), client.try_clone().unwrap());
            for (mut from, mut to) in [(client, server), copies] {
                thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
            }
        }
    });
    flags
}

#[test]
fn each_round_goes_to_another_replica_unless_told_otherwise() {
    let state_key = StateKey::random();
    let start = |()| {
        server::spawn_http(Config { state_key: state_key.clone(), ..Config::default() }).unwrap()
    };
    for (routing, crossings) in [("spread", 120..=120), ("sticky", 0..=0), ("random", 40..=119)] {
        let servers = [(); 3].map(start);
        let result = run(&format!("--tool book --routing {routing} {}", urls(&servers)), 0);
        let crossed = result["events"]["state_crossed"].as_u64().unwrap_or(0);
        assert!(crossings.contains(&crossed), "{routing}: {crossed}");
        let served = servers.map(|server| server.counts().tool_requests as f64);
        assert_eq!(each(&result["replicas"], "requests"), served);
        assert!(routing == "random" || served == [60.0; 3], "{routing}: {served:?}");
        assert_eq!(warning(&result, "state_not_shared"), None);
    }
}

#[test]
fn a_key_for_each_process_is_diagnosed_directly_and_behind_a_balancer() {
    let servers = three(Era::Modern);
    let direct = run(&format!("--tool book {}", urls(&servers)), 1);
    assert!(warning(&direct, "state_not_shared").unwrap().starts_with("60 of 60 rounds"));
    let balanced = run(&format!("--tool book {}", round_robin(&servers)), 1);
    assert!(warning(&balanced, "state_not_shared").unwrap().contains("one shared key"));
    run(&format!("--tool book --routing sticky {}", urls(&servers)), 0);
}

#[test]
fn an_answer_that_every_replica_refuses_is_not_blamed_on_the_key() {
    let scenario = "[[call]]\ntool = 'book'\n[[answer]]\ncontent = { name = 7, confirm = 'x' }";
    let here = Workspace::new().with_file("s.toml", scenario);
    let state_key = StateKey::random();
    let start = |()| {
        server::spawn_http(Config { state_key: state_key.clone(), ..Config::default() }).unwrap()
    };
    let servers = [(); 3].map(start);
    for target in [urls(&servers), urls(&servers[..1])] {
        let result = here.run(&format!("run s.toml --calls 30 --json {target}")).result(1);
        assert_eq!(warning(&result, "state_not_shared"), None, "{}", result["samples"]);
    }
}

#[test]
fn legacy_sessions_stay_on_their_replica_and_are_diagnosed_when_they_cannot() {
    let servers = three(Era::Legacy);
    let kept = run(&format!("--tool book {}", urls(&servers)), 0);
    assert_eq!(each(&kept["replicas"], "ok"), [20.0; 3]);
    assert_eq!(warning(&kept, "needs_affinity"), None);
    for target in [format!("--no-affinity {}", urls(&servers)), round_robin(&servers)] {
        let result = run(&format!("--tool echo {target}"), 1);
        let share = result["totals"]["failed"].as_f64().unwrap() / 60.0 * 100.0;
        let message = warning(&result, "needs_affinity").unwrap();
        assert!(message.starts_with(&format!("{share:.1}% of calls")), "{share}: {message}");
    }
}

#[test]
fn task_polls_stay_on_their_replica_unless_told_otherwise() {
    let scenario = "client.tasks = true\n[[call]]\ntool = 'job'\nargs = { ms = 5 }";
    let (here, servers) = (Workspace::new().with_file("s.toml", scenario), three(Era::Modern));
    let line = format!("run s.toml --calls 9 --json {}", urls(&servers));
    assert!(here.run(&line).result(0)["totals"]["requests"].as_u64() >= Some(18));
    assert_eq!(here.run(&format!("{line} --no-affinity")).result(1)["totals"]["failed"], 9);
}
