//! The command line: arguments to a plan, and a result to an exit code.

pub mod plan;
mod serve;

use std::{io::Write, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};

use crate::result::Status;

/// The exit code of a command that could not run.
const COULD_NOT_RUN: u8 = 2;

/// Load tests and fuzzing for MCP servers, over stdio and HTTP.
#[derive(Parser)]
#[command(name = "mcpvolley", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the reference server
    Serve(serve::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    match execute(Cli::parse().command) {
        Ok(status) => status.exit_code().into(),
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: {error:#}");
            COULD_NOT_RUN.into()
        }
    }
}

fn execute(command: Command) -> anyhow::Result<Status> {
    match command {
        Command::Serve(args) => serve::execute(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "mcpvolley", &mut script);
            std::io::stdout().write_all(&script)?;
            Ok(Status::Passed)
        }
    }
}
