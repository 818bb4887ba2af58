use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Command, Stdio},
    time::Duration,
};

use mcpvolley::protocol::Era;

use crate::support::{command::Workspace, serve};

const SCENARIO: &str = "[[call]]\nname = 'say \"hi\"'\ntool = 'echo'\n\n[[call]]\ntool = 'fail'\n";

/// The page, once a run that is still going has had both an ok call and a failed one.
fn scrape_a_live_run() -> String {
    let (server, workspace) =
        (serve(Era::Modern), Workspace::new().with_file("mix.toml", SCENARIO));
    let line =
        format!("run mix.toml --url {} --rate 100 --calls 6000 --prometheus 0", server.url());
    let mut run =
        workspace.command(&line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let announcement =
        BufReader::new(run.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let address =
        announcement.strip_prefix("metrics on http://").unwrap().strip_suffix("/metrics").unwrap();
    let scrape = |_| {
        std::thread::sleep(Duration::from_millis(100));
        let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
        stream.write_all(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply.split_once("\r\n\r\n").unwrap().1.to_owned()
    };
    let page =
        (0..300).map(scrape).find(|page| page.contains("tool_error") && sample(page, OK) > 0.0);
    run.kill().unwrap();
    run.wait().unwrap();
    page.unwrap()
}

const OK: &str = r#"mcpvolley_calls_total{call="say \"hi\"",outcome="ok"}"#;

fn sample(page: &str, name: &str) -> f64 {
    page.lines().find_map(|line| line.strip_prefix(name)).expect(name).trim().parse().unwrap()
}

#[test]
fn the_figures_of_a_live_run_agree_with_each_other() {
    let page = scrape_a_live_run();
    assert_eq!(
        sample(&page, r#"mcpvolley_latency_seconds_bucket{call="say \"hi\"",le="30"}"#),
        sample(&page, OK)
    );
    assert_eq!(sample(&page, r#"mcpvolley_latency_seconds_count{call="fail"}"#), 0.0);
    assert_eq!(
        sample(&page, r#"mcpvolley_errors_total{call="fail",class="tool_error"}"#),
        sample(&page, r#"mcpvolley_calls_total{call="fail",outcome="failed"}"#)
    );
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_page() {
    let mut promtool =
        Command::new("promtool").args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
    promtool.stdin.take().unwrap().write_all(scrape_a_live_run().as_bytes()).unwrap();
    assert!(promtool.wait().unwrap().success());
}
