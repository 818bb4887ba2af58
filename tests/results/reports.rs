use hdrhistogram::serialization::interval_log::{IntervalLogIterator, LogEntry};
use mcpvolley::{
    protocol::ErrorClass,
    report::{self, Format},
    result::{Document, Warning},
    scenario::Shard,
};

use crate::{
    synthetic::{calls, document, run, timeline, window, with_errors},
    workspace::Workspace,
};

const HOSTILE: &str =
    "=1+1;@x <script>alert(1)</script>\x1b[2J\u{9b}\u{202e}\0\r\n| ![a](http://b/c) ]]>";

/// A run with the server's words wherever they can appear.
fn hostile() -> Document {
    let failing = with_errors(calls(HOSTILE, 1000..1100), ErrorClass::ToolError, 5);
    let mut measurement = window(1.0, vec![failing, calls("echo", 1000..1100)]);
    measurement.tally.samples.insert(ErrorClass::ToolError, HOSTILE.into());
    let mut run = run(vec![measurement], Shard::default(), &[]);
    (run.target.server, run.setup.name) = (Some(HOSTILE.into()), HOSTILE.into());
    Document { warnings: vec![Warning::new("code", HOSTILE)], ..document(run) }
}

fn with_timeouts() -> Document {
    let second =
        |n: u64| with_errors(calls("echo", 1000 * n..1000 * n + 98), ErrorClass::Timeout, 2);
    let mut measurement = timeline(1.0, (1..=3).map(second));
    measurement.tally.samples.insert(ErrorClass::Timeout, "no reply in 30s".into());
    document(run(vec![measurement], Shard::default(), &["p50<5ms", "p99<50ms"]))
}

#[test]
fn a_servers_text_stays_text_in_every_format() {
    let (here, document) = (Workspace::new(), hostile());
    here.save("a.json", &document);
    let [html, markdown, junit, csv, hlog] = Format::ALL.map(|format| format.render(&document));
    let terminal = here.run("report a.json").stdout;
    for text in [&html, &markdown, &junit, &csv, &hlog, &terminal] {
        assert!(
            !text.contains(|c: char| c == '\u{202e}' || (c.is_control() && c != '\n')),
            "{text}"
        );
    }
    assert!(!document.to_json().contains(['\x1b', '\u{9b}']));
    assert!(terminal.contains(r"<script>alert(1)</script>\u{1b}[2J"));
    for markup in [&html, &markdown, &junit] {
        assert!(markup.contains("alert(1)") && !markup.contains("<script"));
    }
    assert!(markdown.contains(r"\| !\[a\](http\://b/c)") && !markdown.contains("@x"));
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    assert!(reader.records().next().unwrap().unwrap()[1].starts_with("'=1+1;'@x"));
}

#[test]
fn the_summary_gives_the_verdict_first_and_both_latencies() {
    let summary = report::terminal(&with_timeouts());
    assert!(summary.starts_with("FAILED  run echo: Missed p99<50ms (∞), error_rate"), "{summary}");
    let row = |name| summary.lines().find(|line| line.trim_start().starts_with(name)).unwrap();
    assert!(row("latency of ok calls").ends_with("3.1 ms") && row("with timed-out").ends_with('∞'));
    assert!(row("timeout").ends_with("6  no reply in 30s"));
}

#[test]
fn colour_needs_a_terminal_or_a_request() {
    let here = Workspace::new();
    here.save("a.json", &with_timeouts());
    let coloured = |variables: &[&str]| {
        let mut command = here.command("report a.json");
        command.env_remove("NO_COLOR").envs(variables.iter().map(|name| (name, "1")));
        command.output().unwrap().stdout.contains(&0x1b)
    };
    assert!(!coloured(&[]) && coloured(&["CLICOLOR_FORCE"]));
    assert!(!coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn the_page_has_its_charts_and_nothing_to_fetch() {
    let page = Format::Html.render(&with_timeouts());
    assert_eq!(page.matches("<figure>").count(), 5);
    for forbidden in ["src=", "url(", "@import", "href=\"http", "NaN"] {
        assert!(!page.contains(forbidden), "{forbidden}");
    }
}

#[test]
fn junit_has_a_case_for_each_threshold() {
    let junit = Format::Junit.render(&with_timeouts());
    assert!(junit.contains(r#"tests="3""#) && junit.contains(r#"failures="2""#), "{junit}");
}

#[test]
fn csv_and_the_interval_log_keep_every_interval() {
    let here = Workspace::new();
    here.save("a.json", &with_timeouts());
    let ended = here.run("report a.json --csv - --hlog a.hlog");
    assert_eq!(ended.code, 0);
    assert_eq!(
        ended.stdout.lines().last(),
        Some("interval,,2,1,100,98,2,0,0,100,98,3049,3089,3097,3097,3097")
    );
    let log = here.read("a.hlog");
    let starts =
        IntervalLogIterator::new(log.as_bytes()).filter_map(|entry| match entry.unwrap() {
            LogEntry::Interval(interval) => Some(interval.start_timestamp().as_secs()),
            _ => None,
        });
    assert_eq!(starts.collect::<Vec<_>>(), [0, 1, 2]);
}
