use crate::{
    servers::{
        assert_all_gone, assert_near, each, interrupt_at, searched, spawn, timed, urls, was_calm,
    },
    support::command::{Workspace, mcpvolley, warning},
};

const QUICK: &str = "scale --tool echo --duration 600ms --json";

#[test]
fn spawned_replicas_add_up_share_the_load_and_are_gone_afterwards() {
    let here = Workspace::new();
    let line = format!("{QUICK} --replicas 3,1 {}", spawn("--service-time 20ms --workers 2"));
    let result = searched(&here.run(&line), 0);
    let points = &result["points"];
    assert_eq!(each(points, "replicas"), [1.0, 3.0]);
    assert_near(&points[0], 100.0);
    assert_near(&points[1], 300.0);
    assert_all_gone(&here, 4);
    if !was_calm(&result) {
        return;
    }
    let capacities = each(points, "capacity");
    assert!((each(points, "efficiency")[1] - capacities[1] / capacities[0] / 3.0).abs() < 1e-9);
    assert!(each(&points[1]["by_replica"], "ok").len() == 3 && each(points, "imbalance")[1] < 1.05);
}

#[test]
fn a_shared_bottleneck_is_named_as_the_knee() {
    let servers = [timed(20, 2), timed(20, 2)];
    let doors: String =
        (0..8).map(|door| format!("--url {}?door={door} ", servers[door % 2].url())).collect();
    let here = Workspace::new();
    let result = searched(&here.run(&format!("{QUICK} {doors} --replicas 2,8 --out r.json")), 0);
    assert_near(&result["points"][1], 200.0);
    if was_calm(&result) {
        assert_eq!(result["knee"], 2);
        assert!(here.run("report r.json").stdout.contains("The knee is at 2 replicas"));
    }
}

#[test]
fn a_resize_command_runs_before_each_point_and_its_failure_keeps_the_earlier_ones() {
    let (here, server) = (Workspace::new(), timed(1, 0));
    let resize = "'echo {replicas} >> sizes; [ {replicas} -lt 3 ] || { echo quota >&2; exit 1; }'";
    let line = format!(
        "{QUICK} --replicas 1,2,3 --max-rate 40 --settle 0s --resize {resize} --replica-header content-type --url {}",
        server.url()
    );
    let result = here.run(&line).result(3);
    assert_eq!(
        (here.read("sizes"), each(&result["points"], "replicas")),
        ("1\n2\n3\n".to_owned(), vec![1.0, 2.0])
    );
    // Both capacities are only the ceiling that was set, so their ratio says nothing.
    assert!(result["points"][1]["efficiency"].is_null());
    assert!(warning(&result, "curve_unfinished").unwrap().contains("quota"));
    assert!(
        warning(&result, "replica_count")
            .unwrap()
            .starts_with("With 2 replicas: 1 replica answered")
    );
}

#[test]
fn ctrl_c_saves_the_points_so_far_and_leaves_no_replica() {
    let here = Workspace::new();
    let line = format!("{QUICK} --max-rate 40 --replicas 1,2,4 {}", spawn(""));
    let result = interrupt_at(&here, &line, "2 replicas, step  1").result(130);
    assert_eq!(each(&result["points"], "replicas"), [1.0, 2.0]);
    assert_all_gone(&here, 3);
}

#[test]
fn replicas_that_have_no_source_are_refused() {
    let two = urls(&[timed(1, 0), timed(1, 0)]);
    for (flags, reason) in [
        (format!("--replicas 1,3 {two}"), "no source of 3 replicas"),
        ("-- SELF serve --stdio".to_owned(), "give --spawn"),
        (format!("--resize 'true {{replicas}}' {two}"), "the one --url"),
        (format!("--resize true {two}"), "needs {replicas}"),
        (format!("--replicas 0,1 {two}"), "not in 1.."),
    ] {
        let ran = mcpvolley(&format!("{QUICK} {flags}"));
        assert!(ran.refusal().contains(reason), "{}", ran.stderr);
    }
}
