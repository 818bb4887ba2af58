use serde_json::Value;

use crate::{
    servers::each,
    support::command::{BINARY, Workspace, mcpvolley, warning},
};

/// Calls of 10 kB to a stdio server that `script` starts as `$0`.
fn soak(script: &str, code: i32) -> Value {
    let scenario =
        format!("[[call]]\ntool = 'echo'\nargs = {{ message = '{}' }}", "x".repeat(10_000));
    let server = shell_words::join(["sh", "-c", script, BINARY]);
    let line = format!(
        "run s.toml --concurrency 4 --duration 5s --threshold memory_growth<5MB --json -- {server}"
    );
    Workspace::new().with_file("s.toml", scenario).run(&line).result(code)
}

#[test]
fn a_descendant_that_keeps_every_request_fails_the_threshold() {
    let result = soak(
        "mkfifo copy; tail -n 1000000 copy > /dev/null & tee copy | \"$0\" serve --stdio --service-time 5ms",
        1,
    );
    let growth = result["resources"]["memory_growth"].as_f64().unwrap();
    assert!((8e6..14e6).contains(&growth), "{growth}");
    assert_eq!(result["thresholds"][0]["observed"], growth);
    let is_clear = result["totals"]["ok"].as_u64() > Some(1500);
    assert!(warning(&result, "memory_growth").is_some() || !is_clear, "{}", result["resources"]);
}

#[test]
fn a_sound_server_passes_it_and_shows_what_it_used() {
    let result = soak("exec \"$0\" serve --stdio --service-time 5ms", 0);
    let resources = &result["resources"];
    let [cpu_s, calls] = ["cpu_s", "calls"].map(|field| each(&resources["samples"], field));
    assert!(
        cpu_s.is_sorted() && calls.last() == result["totals"]["ok"].as_f64().as_ref(),
        "{resources}"
    );
    assert!(
        resources["cpu_per_call_us"].as_f64() > Some(0.0)
            && resources["peak_open_files"].as_u64() >= Some(3)
    );
    assert_eq!(warning(&result, "memory_growth"), None);
}

#[test]
fn a_server_at_a_url_is_sampled_only_by_its_pid() {
    let server = crate::servers::timed(1, 0);
    let line = format!(
        "run --tool echo --calls 20 --threshold memory_growth<1MB --json --url {}",
        server.url()
    );
    let blind = mcpvolley(&line).result(3);
    assert!(blind["thresholds"][0]["note"].as_str().unwrap().contains("--pid"));
    let brief = mcpvolley(&format!("{line} --pid {}", std::process::id())).result(3);
    assert!(brief["resources"]["peak_memory"].as_u64() > Some(1 << 20));
    assert!(brief["thresholds"][0]["note"].as_str().unwrap().contains("too short"));
    assert!(mcpvolley(&format!("{line} --pid 2000000000")).refusal().contains("no such process"));
}
