//! The command line: arguments to a plan, and a result to an exit code.

mod ab;
mod baseline;
mod capacity;
mod check;
mod compare;
mod demo;
mod errors;
mod fuzz;
mod hosting;
mod init;
mod inputs;
mod merge;
pub mod output;
mod overwrite;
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

use std::process::ExitCode;

use clap::{
    CommandFactory, Parser, Subcommand,
    error::{ContextKind, ErrorKind},
};

use crate::{client, experiment, input::Secrets, load, result::Status, validate};

const HELP_FOR_NO_COMMAND: ErrorKind = ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;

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
    let secrets = Secrets::default();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() || help.kind() == HELP_FOR_NO_COMMAND => help.exit(),
        Err(mut error) => {
            // clap's own tip is to put an unknown flag after `--`, which would hand it to the server.
            error.remove(ContextKind::Suggested);
            return errors::report(error.to_string().trim_start_matches("error: "), &secrets);
        }
    };
    match execute(cli.command, &secrets) {
        Ok(status) => status.exit_code().into(),
        Err(error) if is_interruption(&error) => Status::Interrupted.exit_code().into(),
        Err(error) => errors::report(&format!("{error:#}"), &secrets),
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

/// The command adds each secret that it meets to `secrets`.
fn execute(command: Command, secrets: &Secrets) -> anyhow::Result<Status> {
    match command {
        Command::Demo(args) => demo::execute(args),
        Command::Probe(args) => probe::execute(*args, secrets),
        Command::Init(args) => init::execute(*args, secrets),
        Command::Run(args) => run::execute(*args, secrets),
        Command::Capacity(args) => capacity::execute(*args, secrets),
        Command::Scale(args) => scale::execute(*args, secrets),
        Command::Ab(args) => ab::execute(*args, secrets),
        Command::Check(args) => check::execute(*args, secrets),
        Command::Fuzz(args) => fuzz::execute(*args, secrets),
        Command::Replay(args) => replay::execute(*args, secrets),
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
