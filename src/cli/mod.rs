//! The command line: arguments to a plan, and a result to an exit code.

mod ab;
mod baseline;
mod capacity;
mod check;
mod compare;
mod demo;
mod fuzz;
mod hosting;
mod init;
mod merge;
pub mod output;
pub mod plan;
mod probe;
mod progress;
mod replay;
mod report;
mod run;
mod scale;
mod schema;
mod serve;
mod tips;
mod validation;

use std::{borrow::Cow, io::Write, process::ExitCode};

use clap::{
    CommandFactory, Parser, Subcommand,
    error::{ContextKind, ContextValue},
};

use crate::{
    client, experiment, load, report::printable, result::Status, scenario::Secrets, validate,
};

/// The exit code of a command that could not run.
const COULD_NOT_RUN: u8 = 2;

/// Load tests and fuzzing for MCP servers, over stdio and HTTP.
#[derive(Parser)]
#[command(name = "mcpvolley", version, max_term_width = 100)]
#[command(after_help = "Examples:
  mcpvolley demo
  mcpvolley probe -- python server.py
  mcpvolley run --url http://127.0.0.1:8080/mcp --tool echo --rate 500")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Try the whole product against the built-in server
    Demo(demo::Args),
    /// Show a server's era, versions, extensions and tools
    Probe(Box<probe::Args>),
    /// Write a first scenario for a server
    Init(Box<init::Args>),
    /// Run a load test
    Run(Box<run::Args>),
    /// Find the highest rate that is sustained within the thresholds
    Capacity(Box<capacity::Args>),
    /// Find the capacity at each number of replicas
    Scale(Box<scale::Args>),
    /// Run the fixed compatibility suite, and write the release record
    Check(Box<check::Args>),
    /// Send faulty and unusual requests, and judge every answer
    Fuzz(Box<fuzz::Args>),
    /// Try the findings of a result again
    Replay(Box<replay::Args>),
    /// Judge whether one result is a regression from another
    Compare(compare::Args),
    /// Judge two live servers against each other, in alternating blocks
    Ab(Box<ab::Args>),
    /// Join the shards of one test into one result
    Merge(merge::Args),
    /// Show a saved result, or write it as HTML, Markdown, JUnit, CSV or an interval log
    Report(report::Args),
    /// Run the reference server
    Serve(serve::Args),
    /// Print a JSON Schema
    #[command(after_help = "Examples:
  mcpvolley schema scenario > scenario.schema.json")]
    Schema { of: schema::Subject },
    /// Print a completion script for a shell
    #[command(after_help = "Examples:
  mcpvolley completions bash > ~/.mcpvolley.bash   # and source that in ~/.bashrc
  mcpvolley completions zsh > _mcpvolley           # in a directory of $fpath")]
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let words: Vec<_> = words.collect();
    // A credential that is typed in the wrong place is in no plan's secrets. `--key` names a file.
    let is_key_flag = |word: &&String| word.split('=').next() == Some("--key");
    let typed =
        Secrets::among(&Vec::from_iter(words.iter().filter(|word| !is_key_flag(word)).cloned()));
    let cli = Cli::try_parse().unwrap_or_else(|mut error| {
        // clap's own tip is to put an unknown flag after `--`, which would hand it to the server.
        error.remove(ContextKind::Suggested);
        if let Some(tip) = tips::tip(&words, &error.to_string()) {
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        }
        if let (true, Cow::Owned(redacted)) = (error.use_stderr(), typed.redact(&error.to_string()))
        {
            let _ = write!(std::io::stderr(), "{redacted}");
            std::process::exit(COULD_NOT_RUN.into());
        }
        error.exit()
    });
    match execute(cli.command) {
        Ok(status) => status.exit_code().into(),
        Err(error) if is_interruption(&error) => Status::Interrupted.exit_code().into(),
        Err(error) => {
            let message = format!("{error:#}");
            let tip = tips::tip(&words, &message).map(|tip| format!("\n  tip: {tip}"));
            let message = typed.redact(&message);
            let (message, tip) = (printable(&message), tip.unwrap_or_default());
            let _ = writeln!(std::io::stderr(), "error: {message}{tip}");
            COULD_NOT_RUN.into()
        }
    }
}

/// Whether Ctrl-C came before there was anything to save.
fn is_interruption(error: &anyhow::Error) -> bool {
    let of_load = match error.downcast_ref() {
        Some(experiment::Error::Load(error)) => Some(error),
        _ => error.downcast_ref(),
    };
    matches!(of_load, Some(load::Error::Client(client::Error::Interrupted)))
        || matches!(error.downcast_ref(), Some(client::Error::Interrupted))
        || matches!(error.downcast_ref(), Some(validate::Error::Target(client::Error::Interrupted)))
}

fn execute(command: Command) -> anyhow::Result<Status> {
    match command {
        Command::Demo(args) => demo::execute(args),
        Command::Probe(args) => probe::execute(*args),
        Command::Init(args) => init::execute(*args),
        Command::Run(args) => run::execute(*args),
        Command::Capacity(args) => capacity::execute(*args),
        Command::Scale(args) => scale::execute(*args),
        Command::Ab(args) => ab::execute(*args),
        Command::Check(args) => check::execute(*args),
        Command::Fuzz(args) => fuzz::execute(*args),
        Command::Replay(args) => replay::execute(*args),
        Command::Compare(args) => compare::execute(args),
        Command::Merge(args) => merge::execute(args),
        Command::Report(args) => report::execute(args),
        Command::Schema { of } => schema::execute(of),
        Command::Serve(args) => serve::execute(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "mcpvolley", &mut script);
            output::print(&String::from_utf8(script)?).map(|()| Status::Passed)
        }
    }
}
