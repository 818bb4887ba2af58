//! mcpvolley beside wrk, oha, k6 and h2load, and each of its features beside a plain call. Linux, two cores or more.
//!
//! `cargo bench --bench peers -- [GROUP...] [--series N] [--seconds S]`

mod cases;
mod floor;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use anyhow::Context;
use clap::Parser;
use serde_json::Value;
use support::{
    GENERATOR_CORE, RESPONDER_CORE,
    process::{self, Cost},
    responder, spread,
};

/// The first case of a group is the one that the others are set against.
const GROUPS: [(&str, &[&str]); 7] = [
    ("peers", &["plain", "wrk", "oha", "k6", "floor"]),
    ("features", &["plain", "book", "sse", "legacy", "csv", "capture"]),
    ("tls", &["tls", "oha-tls"]),
    ("http2", &["http2", "oha-http2", "h2load"]),
    ("stdio", &["stdio"]),
    ("lag", &["paced"]),
    ("memory", &["100k-calls", "1m-calls", "10k-connections", "10k-streams"]),
];

#[derive(Parser)]
struct Args {
    /// Groups, or cases joined by commas [default: every group]
    groups: Vec<String>,
    #[arg(long, default_value_t = 5)]
    series: usize,
    /// The length of each run
    #[arg(long, default_value_t = 3)]
    seconds: u64,
    /// The binary under test
    #[arg(long, default_value = env!("CARGO_BIN_EXE_mcpvolley"))]
    binary: String,
    #[arg(long, hide = true)]
    respond_on_stdio: bool,
    #[arg(long, hide = true, value_name = "PORT")]
    floor: Option<u16>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Sample {
    cost: Cost,
    /// mcpvolley's result, for its own cases.
    result: Option<Value>,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    if args.respond_on_stdio {
        return Ok(responder::serve_stdio()?);
    }
    if let Some(port) = args.floor {
        return Ok(floor::run(port, std::time::Duration::from_secs(args.seconds))?);
    }
    mcpvolley::system::resources::raise_file_limit();
    let (ports, directory) = (responder::serve_http(RESPONDER_CORE)?, tempfile::tempdir()?);
    cases::write_files(directory.path(), &ports)?;
    responder::answer_from(directory.path());
    let all = GROUPS.map(|(name, _)| name.to_owned());
    for group in if args.groups.is_empty() { &all[..] } else { &args.groups } {
        let named = GROUPS.iter().find(|(name, _)| name == group);
        let cases = named.map_or_else(|| group.split(',').collect(), |(_, cases)| cases.to_vec());
        let mut samples: Vec<Vec<Sample>> = cases.iter().map(|_| Vec::new()).collect();
        for series in 0..args.series {
            // Each series starts one case later, so that none always runs first.
            for index in (0..cases.len()).map(|index| (index + series) % cases.len()) {
                samples[index].push(sample(cases[index], &args, &ports, directory.path())?);
            }
        }
        print_table(group, &cases, &samples);
    }
    Ok(())
}

fn sample(
    case: &str,
    args: &Args,
    ports: &responder::Ports,
    directory: &Path,
) -> anyhow::Result<Sample> {
    let this = shell_words::quote(&std::env::current_exe()?.to_string_lossy()).into_owned();
    let line = cases::command(case, ports, args.seconds, &this)
        .with_context(|| format!("there is no case {case}"))?;
    let mut words = shell_words::split(&line)?;
    let is_ours = words[0] == "ours";
    if is_ours {
        words.splice(..1, [&args.binary, "run", "--out", "result.json"].map(str::to_owned));
    }
    // A child would inherit the pinning, so the two ends of a pipe share both cores.
    let cost = process::measure(&words, directory, (case != "stdio").then_some(GENERATOR_CORE))?;
    if !is_ours {
        return Ok(Sample { cost, result: None });
    }
    let result = cost.agreeing_result(directory).context(case.to_owned())?;
    Ok(Sample { cost, result: Some(result) })
}

fn print_table(group: &str, cases: &[&str], samples: &[Vec<Sample>]) {
    let cpu = |sample: &Sample| sample.cost.cpu_s() * 1e6 / sample.cost.requests as f64;
    let user = |sample: &Sample| sample.cost.user_s * 1e6 / sample.cost.requests as f64;
    println!(
        "\n| {group} | CPU µs per request | of which user | CPU over {} (range) | user alone | peak MB | ok/s | lag p50 µs |",
        cases[0]
    );
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |");
    for (case, runs) in cases.iter().zip(samples) {
        let of = |figure: &dyn Fn(&Sample) -> f64| spread(runs.iter().map(figure))[1];
        let ratio = |figure: &dyn Fn(&Sample) -> f64| {
            spread(runs.iter().zip(&samples[0]).map(|(run, first)| figure(run) / figure(first)))
        };
        let reported = |pointer: &str| match runs
            .iter()
            .map(|run| run.result.as_ref()?.pointer(pointer)?.as_f64())
            .collect::<Option<Vec<_>>>()
        {
            Some(figures) => format!("{:.0}", spread(figures.into_iter())[1]),
            None => String::new(),
        };
        let [least, median, most] = ratio(&cpu);
        println!(
            "| {case} | {:.2} | {:.2} | {median:.2} ({least:.2} to {most:.2}) | {:.2} | {:.0} | {} | {} |",
            of(&cpu),
            of(&user),
            ratio(&user)[1],
            of(&|sample| sample.cost.peak_mb),
            reported("/throughput"),
            reported("/lag_us/p50"),
        );
    }
}
