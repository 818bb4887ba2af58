//! What a new user meets: the demo, every example, and the terminal.

#[path = "../support/mod.rs"]
mod support;

mod examples;
mod reader;
mod slips;
mod terminal;

use support::command::{Workspace, mcpvolley};

/// Every command that `--help` lists.
fn commands() -> Vec<String> {
    let help = mcpvolley("--help").stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let names = names.filter_map(|line| line.split_whitespace().next());
    let names: Vec<_> = names.filter(|name| *name != "help").map(str::to_owned).collect();
    assert!(names.len() >= 16, "{help}");
    names
}

#[test]
fn the_demo_runs_outside_the_checkout_and_leaves_one_page() {
    let workspace = Workspace::new();
    let ran = workspace.run("demo --out tour");
    assert_eq!(ran.code, Some(0), "{ran:?}");
    let page = workspace.read("tour/report.html");
    for kind in ["probe", "run", "check", "fuzz", "scale", "ab"] {
        assert!(ran.stdout.contains(&format!("$ mcpvolley {kind} ")), "{kind}");
    }
    assert!(page.contains("book") && page.contains("replicas"));
    assert!(!ran.stdout.contains('\x1b') && !ran.stderr.contains('\x1b'));
}
