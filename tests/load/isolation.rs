//! Tests that change the network or the files of the system, in namespaces of their own.

use std::{env, process::Command};

use crate::harness::*;

/// Tells the test binary which row to run, once it is in the namespaces.
const ROW: &str = "MCPVOLLEY_ISOLATED_ROW";

/// Runs the ignored test `name` again for each row, where it has only a loopback interface.
pub fn isolated(name: &str, rows: impl IntoIterator<Item = usize>, test: impl FnOnce(usize)) {
    if let Ok(row) = env::var(ROW) {
        let links = Command::new("ip").args(["-o", "link", "show", "up"]).output().unwrap();
        assert!(links.stdout.is_empty(), "this must be a new network namespace");
        assert!(Command::new("ip").args(["link", "set", "lo", "up"]).status().unwrap().success());
        return test(row.parse().unwrap());
    }
    each(rows, |row| {
        let mut isolated = Command::new("unshare");
        isolated.args(["--map-root-user", "--net", "--mount"]).arg(env::current_exe().unwrap());
        isolated.args(["--ignored", "--exact", name]).env(ROW, row.to_string());
        let ran = Ran::from(isolated.output().unwrap());
        assert!(ran.stdout.contains("ok. 1 passed"), "{}{}", ran.stdout, ran.stderr);
    });
}
