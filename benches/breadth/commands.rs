//! What a whole command costs as its input grows.

use std::{
    io::{self, BufRead, BufReader, Write},
    process::{Command, Stdio},
};

use serde_json::json;

use crate::{
    Job, Table,
    calls::{self, ECHO, PLAIN},
};

pub fn tables() -> [Table; 4] {
    let tools = Table {
        title: "ms with the server's, by tools listed",
        sizes: &[1, 50, 500, 5_000],
        rows: vec![
            ("`probe`", |size| command(&format!("probe -- {}", server(size)))),
            ("`init`", |size| command(&format!("init -- {}", server(size)))),
            ("`run`, one call", |size| calls::run(&target(size), "calls = 1", ECHO)),
            ("`check`", |size| validating(size, "check", "")),
            ("`fuzz`, 1,000 cases", |size| validating(size, "fuzz", "1000")),
            ("`compare`, two release records", |size| Job {
                before: vec![format!("{{ours}} check --out a.json -- {}", server(size))],
                ..command("compare a.json a.json")
            }),
        ],
    };
    let rows = Table {
        title: "ms, by rows of data",
        sizes: &[10_000, 100_000, 1_000_000],
        rows: vec![
            ("CSV", |size| {
                let rows = (0..size).map(|n| format!("{n},\"Traveller, no. {n}\",Lima\n"));
                reading("rows.csv", "id,name,city\n".to_owned() + &rows.collect::<String>())
            }),
            ("JSON Lines", |size| {
                let row = |n| json!({"id": n, "name": format!("Traveller {n}"), "city": "Lima"});
                reading("rows.jsonl", (0..size).map(|n| format!("{}\n", row(n))).collect())
            }),
        ],
    };
    let cases = Table {
        title: "ms with the server's, by cases",
        sizes: &[1_000, 10_000, 100_000],
        rows: vec![("`fuzz`", |size| validating(0, "fuzz", &size.to_string()))],
    };
    let series = Table {
        title: "ms, by runs",
        sizes: &[2, 20, 200],
        rows: vec![
            ("`run --repeat`, 500 calls each", |size| repeated(size)),
            ("`compare`", |size| Job {
                library: Some("compare result.json result.json".to_owned()),
                ..after(repeated(size), "compare result.json result.json")
            }),
            ("`report`, five formats", |size| {
                after(
                    repeated(size),
                    "report result.json --html h --markdown m --junit j --csv c --hlog l",
                )
            }),
            ("`merge`", |size| {
                let shard = |n| format!("{{ours}} run load.toml --shard {n}/{size} --out {n}.json");
                let files: String = (0..size).map(|n| format!(" {n}.json")).collect();
                Job {
                    before: (0..size).map(shard).collect(),
                    library: Some(format!("merge{files}")),
                    ..after(
                        calls::run(PLAIN, &format!("calls = {}", 500 * size), ECHO),
                        &format!("merge{files}"),
                    )
                }
            }),
            ("`ab`, 500 calls a side", |size| {
                let sides = "--base {plain}/json --new {plain}/json/new";
                command(&format!("ab --tool echo --calls 500 --repeat {size} {sides}"))
            }),
            ("`capacity`, by its limit in hundreds a second", |size| {
                command(&format!("capacity {SHORT_STEPS} --max-rate {size}00 --url {{plain}}/json"))
            }),
            ("`scale` with its servers', by replicas", |size| {
                let spawn = "--spawn '{ours} serve --http {port}'";
                command(&format!("scale {SHORT_STEPS} --max-rate 1000 --replicas 1,{size} {spawn}"))
            }),
        ],
    };
    [tools, rows, cases, series]
}

const SHORT_STEPS: &str = "--tool echo --duration 200ms --warmup 0s --threshold p99<100ms";

fn command(arguments: &str) -> Job {
    Job { command: format!("{{ours}} {arguments}"), ..Job::default() }
}

fn after(first: Job, arguments: &str) -> Job {
    Job { files: first.files, before: vec![first.command], ..command(arguments) }
}

fn repeated(times: usize) -> Job {
    calls::run(PLAIN, &format!("calls = 500\nrepeat = {times}"), ECHO)
}

fn reading(name: &'static str, rows: String) -> Job {
    let call = ECHO.replace("hello", "{{rows.name}} to {{rows.city}}");
    calls::run(PLAIN, "calls = 1", &format!("[data.rows]\nfile = '{name}'\n{call}"))
        .with(name, rows)
}

fn validating(tools: usize, kind: &str, cases: &str) -> Job {
    let budget = if cases.is_empty() { String::new() } else { format!("--seed 1 --cases {cases}") };
    Job {
        files: calls::run(&target(tools), "", ECHO).files,
        library: Some(format!("{kind} load.toml {cases}")),
        ..command(&format!("{kind} {budget} -- {}", server(tools)))
    }
}

fn server(tools: usize) -> String {
    match tools {
        0 => "{ours} serve --stdio".to_owned(),
        _ => format!("{{this}} --binary {{ours}} --serve-with {tools}"),
    }
}

fn target(tools: usize) -> String {
    format!("command = '{}'", server(tools))
}

/// The reference server on stdio, listing this many more tools.
pub fn serve_with(tools: usize, binary: &str) -> io::Result<()> {
    const LIST: &str = r#""tools":[{"name":"#;
    let tool = |n| {
        let properties = json!({
            "query": {"type": "string", "description": "What to look for", "maxLength": 200},
            "limit": {"type": "integer", "minimum": 1, "maximum": 100},
        });
        let schema = json!({"type": "object", "properties": properties, "required": ["query"]});
        let description = format!("Searches collection {n}, and returns the best matches first.");
        format!(
            "{},",
            json!({"name": format!("search_{n}"), "description": description, "inputSchema": schema})
        )
    };
    let longer = LIST.replace('[', &format!("[{}", (0..tools).map(tool).collect::<String>()));
    let mut server =
        Command::new(binary).args(["serve", "--stdio"]).stdout(Stdio::piped()).spawn()?;
    for line in BufReader::new(server.stdout.take().expect("it is piped")).lines() {
        io::stdout().write_all((line?.replacen(LIST, &longer, 1) + "\n").as_bytes())?;
    }
    server.wait().map(drop)
}
