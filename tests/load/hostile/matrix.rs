//! Every attack, on each route and at each stage, against every command.

use std::time::Instant;

use regex::Regex;
use serde_json::Value;

use super::{
    contained,
    ways::{Attack, Broken, Route, possible},
};
use crate::harness::*;

/// The command's name, and the method that gets the attack.
type Row = (&'static str, Route, &'static str, Attack);

fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for (attack, route, _) in possible() {
        let opening = if route == Route::Sse { "initialize" } else { "server/discover" };
        let commands = commands(if route == Route::Pipes { Stdio } else { Http });
        for (method, command) in pairs(&[opening, "tools/list", "tools/call"], &commands) {
            let is_validation = ["check", "fuzz", "replay"].contains(&name(command));
            let sends_it = command != "probe" || method != "tools/call";
            if sends_it && !(is_validation && route == Route::Http2) {
                rows.push((name(command), route, method, attack));
            }
        }
    }
    rows
}

fn survive(rows: Vec<Row>) {
    assert!(!rows.is_empty());
    few_at_once(rows, |row @ (command, route, method, attack)| {
        let command = COMMANDS.into_iter().find(|line| name(line) == command).unwrap();
        let (server, began) = (Broken::new(route, method, attack.1), Instant::now());
        let line = server.aim(command, "--timeout 200ms --out r.json");
        let ran = contained(&server.workspace, &line);
        println!("{row:?}: exit {:?} in {:.1?}", ran.code, began.elapsed());
        assert!(ran.code != Some(0) || !is_load(command), "{ran:?}");
        if is_load(command) && ran.code != Some(2) {
            assert_counts_add_up(&saved(&server.workspace, "r.json"));
        }
    });
}

/// Wherever a result has totals.
fn assert_counts_add_up(part: &Value) {
    if part["totals"]["scheduled"].is_u64() && part["errors"].is_object() {
        outcomes(part);
    }
    part.as_object().into_iter().flat_map(|fields| fields.values()).for_each(assert_counts_add_up);
    part.as_array().into_iter().flatten().for_each(assert_counts_add_up);
}

#[test]
fn replay_does_not_take_a_finding_for_fixed_when_its_case_gets_no_answer() {
    let replay = COMMANDS.into_iter().find(|line| name(line) == "replay").unwrap();
    let ways: [(Act, bool); 3] =
        [(|r, p| p.reply(r.ok()), true), (|_, _| Ok(()), false), (|_, p| p.reset(), false)];
    each(pairs(&[Route::Plain, Route::Pipes], &ways), |(route, (act, is_fixed))| {
        let server = Broken::new(route, "tools/call", act);
        contained(&server.workspace, &server.aim(replay, "--timeout 2s --out r.json"));
        let fixed = saved(&server.workspace, "r.json")["fixed"].to_string();
        assert_eq!(fixed.contains("tools/call"), is_fixed, "{fixed}");
    });
}

#[test]
fn every_command_survives_a_broken_server() {
    let is_brief = |(_, route, _, attack): &Row| {
        attack.0 == "deep nesting" && [Route::Plain, Route::Pipes].contains(route)
    };
    survive(rows().into_iter().filter(is_brief).collect());
}

/// Rows in which each command meets each attack, and each route at each stage.
#[test]
#[ignore = "takes a minute or two"]
fn every_command_survives_each_attack_and_each_route() {
    let mut rows = rows();
    fastrand::Rng::with_seed(1).shuffle(&mut rows);
    let (mut met, mut spread) = (std::collections::HashSet::new(), Vec::new());
    for least_new in [2, 1] {
        for &row @ (command, route, method, attack) in &rows {
            let meetings =
                [format!("{command} {attack:?}"), format!("{command} {route:?} {method}")];
            if meetings.iter().filter(|one| !met.contains(*one)).count() >= least_new {
                met.extend(meetings);
                spread.push(row);
            }
        }
    }
    survive(spread);
}

/// `ROWS` is a regex that picks rows by how they print, such as `fuzz.*Tls`.
#[test]
#[ignore = "takes many minutes"]
fn the_whole_matrix() {
    let wanted = Regex::new(&std::env::var("ROWS").unwrap_or_default()).unwrap();
    survive(rows().into_iter().filter(|row| wanted.is_match(&format!("{row:?}"))).collect());
}
