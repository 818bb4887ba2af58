//! Every command and feature on growing inputs, through the command line and the library. Linux, two cores or more.
//!
//! `cargo bench --bench breadth -- [WORD...] [--series N] [--millis MS]`

mod calls;
mod commands;
mod library;
#[path = "../support/mod.rs"]
mod support;

use std::{fs, path::Path};

use anyhow::Context;
use clap::Parser;
use support::{GENERATOR_CORE, RESPONDER_CORE, process, responder, spread};

#[derive(Parser)]
struct Args {
    /// Only the rows whose table or name holds one of these
    words: Vec<String>,
    #[arg(long, default_value_t = 3)]
    series: usize,
    /// The length of each load test
    #[arg(long, default_value_t = 500)]
    millis: u64,
    /// The binary under test
    #[arg(long, default_value = env!("CARGO_BIN_EXE_mcpvolley"))]
    binary: String,
    /// Leave out the library
    #[arg(long)]
    cli_only: bool,
    #[arg(long, hide = true)]
    respond_on_stdio: bool,
    #[arg(long, hide = true, value_name = "TOOLS")]
    serve_with: Option<usize>,
    #[arg(long, hide = true, num_args = 1..)]
    library: Vec<String>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Table {
    title: &'static str,
    sizes: &'static [usize],
    rows: Vec<Row>,
}

/// A name, and the job for a size.
type Row = (&'static str, fn(usize) -> Job);

/// In each text, `{plain}`, `{tls}` and `{http2}` are the responder's origins, `{this}` is the
/// benchmark, `{ours}` is the binary and `{duration}` is `--millis`.
#[derive(Default)]
struct Job {
    files: Vec<(&'static str, String)>,
    /// Commands that make its input.
    before: Vec<String>,
    command: String,
    /// The same work, as the arguments of [`library::run`].
    library: Option<String>,
    /// Whether its cost is given in µs for each request, rather than in ms for the whole.
    is_per_request: bool,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    if args.respond_on_stdio {
        return Ok(responder::serve_stdio()?);
    }
    if let Some(tools) = args.serve_with {
        return Ok(commands::serve_with(tools, &args.binary)?);
    }
    if let [command, files @ ..] = &args.library[..] {
        return library::run(command, files);
    }
    mcpvolley::system::resources::raise_file_limit();
    let ports = responder::serve_http(RESPONDER_CORE)?;
    let is_wanted =
        |name: &str| args.words.is_empty() || args.words.iter().any(|word| name.contains(word));
    for mut table in calls::tables().into_iter().chain(commands::tables()) {
        table.rows.retain(|(name, _)| is_wanted(name) || is_wanted(table.title));
        if table.rows.is_empty() {
            continue;
        }
        let sizes: String = table.sizes.iter().map(|size| format!(" {size} |")).collect();
        println!("\n| {} |{sizes} Peak MB | Library over CLI |", table.title);
        println!("| --- |{}", " ---: |".repeat(table.sizes.len() + 2));
        for (name, job) in &table.rows {
            let cells = table.sizes.iter().map(|&size| measure(&job(size), &args, &ports));
            print_row(name, &cells.collect::<anyhow::Result<Vec<_>>>().context(*name)?);
        }
    }
    Ok(())
}

/// Medians over the series.
struct Cell {
    cli: f64,
    library: Option<f64>,
    peak_mb: f64,
}

fn measure(job: &Job, args: &Args, ports: &responder::Ports) -> anyhow::Result<Cell> {
    let directory = tempfile::tempdir()?;
    let this = std::env::current_exe()?;
    let fill = |text: &str| {
        text.replace("{plain}", &format!("http://127.0.0.1:{}", ports.plain))
            .replace("{tls}", &format!("https://127.0.0.1:{}", ports.tls))
            .replace("{http2}", &format!("http://127.0.0.1:{}", ports.http2))
            .replace("{this}", &this.to_string_lossy())
            .replace("{ours}", &args.binary)
            .replace("{duration}", &format!("{}ms", args.millis))
    };
    fs::write(directory.path().join("ca.pem"), &ports.certificate_pem)?;
    for (name, text) in &job.files {
        fs::write(directory.path().join(name), fill(text))?;
    }
    responder::answer_from(directory.path());
    let run = |line: &str| run(&fill(line), job, directory.path());
    job.before.iter().try_for_each(|line| run(line).map(drop))?;
    let library = job.library.as_ref().filter(|_| !args.cli_only);
    let (mut by_cli, mut by_library) = (Vec::new(), Vec::new());
    for _ in 0..args.series {
        by_cli.push(run(&job.command)?);
        by_library
            .extend(library.map(|line| run(&format!("{{this}} --library {line}"))).transpose()?);
    }
    let median = |runs: &[[f64; 2]], figure: usize| spread(runs.iter().map(|run| run[figure]))[1];
    Ok(Cell {
        cli: median(&by_cli, 0),
        library: library.map(|_| median(&by_library, 0)),
        peak_mb: median(&by_cli, 1),
    })
}

/// The cost of a command, and its peak memory.
fn run(line: &str, job: &Job, directory: &Path) -> anyhow::Result<[f64; 2]> {
    // A child would inherit the pinning, so the two ends of a pipe share both cores.
    let has_children = line.contains("serve")
        || job.files.iter().any(|(name, text)| *name == "load.toml" && text.contains("command ="));
    let words = shell_words::split(line)?;
    let cost = process::measure(&words, directory, (!has_children).then_some(GENERATOR_CORE))?;
    if !job.is_per_request {
        return Ok([cost.cpu_s() * 1e3, cost.peak_mb]);
    }
    if job.library.is_some() {
        cost.agreeing_result(directory)?;
    }
    Ok([cost.cpu_s() * 1e6 / cost.requests as f64, cost.peak_mb])
}

fn print_row(name: &str, cells: &[Cell]) {
    let figure = |cost: f64| format!(" {cost:.*} |", usize::from(cost < 100.0));
    let costs: String = cells.iter().map(|cell| figure(cell.cli)).collect();
    let peak_mb = spread(cells.iter().map(|cell| cell.peak_mb))[2];
    let ratios: Vec<_> = cells.iter().filter_map(|cell| Some(cell.library? / cell.cli)).collect();
    let ratio = (!ratios.is_empty()).then(|| format!("{:.2}", spread(ratios.into_iter())[1]));
    println!("| {name} |{costs} {peak_mb:.0} | {} |", ratio.unwrap_or_default());
}
