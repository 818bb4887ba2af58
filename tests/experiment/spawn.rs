use crate::{
    servers::{assert_all_gone, each, spawn},
    support::command::{Workspace, mcpvolley, warning},
};

#[test]
fn replicas_get_their_environment_and_outnumbered_cores_are_a_warning() {
    let (here, count) = (Workspace::new(), std::thread::available_parallelism().unwrap().get());
    let key = "a-key-that-every-replica-shares-0123456789";
    let line = format!("run --tool book --calls 300 --json --replicas {count} --env KEY={key}");
    let ran = here.run(&format!("{line} {}", spawn("--state-key-env KEY")));
    let result = ran.result(0);
    assert_eq!(each(&result["replicas"], "ok").iter().sum::<f64>(), 300.0);
    assert!(warning(&result, "shared_cores").is_some() && !ran.stdout.contains(key));
    assert_all_gone(&here, count);
}

#[test]
fn a_replica_that_cannot_start_says_why_without_its_secrets() {
    let ran = mcpvolley(
        "run --tool echo --env TOKEN=hunter2-hunter2 --spawn 'echo \"bad $TOKEN for {port}\" >&2; exit 7'",
    );
    assert!(
        ran.refusal().contains("exit status: 7") && ran.stderr.contains("bad $TOKEN for"),
        "{ran:?}"
    );
}

#[test]
fn a_replica_that_never_listens_is_ended() {
    let here = Workspace::new();
    let ran =
        here.run("run --tool echo --ready-timeout 2s --spawn 'echo $$ > pids; exec sleep {port}'");
    assert!(ran.refusal().contains("did not answer on 127.0.0.1:"), "{ran:?}");
    assert_all_gone(&here, 1);
}

#[test]
fn flags_that_cannot_work_together_are_refused() {
    for (flags, reason) in [
        ("--spawn server", "needs {port}"),
        ("--spawn 'server {port}' --url http://127.0.0.1:1/mcp", "cannot be used with"),
        ("--replicas 2 -- SELF serve --stdio", "--spawn"),
    ] {
        let ran = mcpvolley(&format!("run --tool echo {flags}"));
        assert!(ran.refusal().contains(reason), "{}", ran.stderr);
    }
}
