//! `mcpvolley demo`: real command lines, one after another, against the built-in server.

use std::{fs, path::PathBuf};

use anyhow::Context;
use clap::Parser;

use super::{Cli, output};
use crate::{
    input::Secrets,
    report,
    result::{Status, write_atomically},
    server,
    system::signals::interruption,
};

struct Stop {
    name: &'static str,
    title: &'static str,
    /// `{url}` is the built-in server, and `{self}` this program.
    line: &'static str,
    /// Whether a failure is the product's, and not a regression that was planted or the noise of a busy machine.
    must_pass: bool,
}

const TOUR: [Stop; 7] = [
    Stop {
        name: "probe",
        title: "What does the server speak?",
        line: "probe --url {url}",
        must_pass: true,
    },
    Stop {
        name: "http",
        title: "How fast is it, with every reply checked?",
        line: "run --url {url} --tool echo --concurrency 64 --duration 2s",
        must_pass: true,
    },
    Stop {
        name: "stdio",
        title: "A three-round elicitation flow, at a fixed rate over stdio",
        line: "run --tool book --rate 500 --duration 2s -- {self} serve --stdio",
        must_pass: true,
    },
    Stop {
        name: "check",
        title: "Is it compatible?",
        line: "check --url {url} --tool book",
        must_pass: true,
    },
    Stop {
        name: "fuzz",
        title: "Does it validate versions, headers and metadata?",
        line: "fuzz --url {url} --tool book --cases 10000",
        must_pass: true,
    },
    Stop {
        name: "scale",
        title: "Does it scale out? Each replica here can serve 400 calls a second",
        line: "scale --tool echo --replicas 1,2,4 --duration 500ms \
               --spawn \"{self} serve --http {port} --service-time 10ms --workers 4\"",
        must_pass: false,
    },
    Stop {
        name: "ab",
        title: "Did a change make it slower? This one did, by a quarter",
        line: "ab --tool echo --duration 200ms --repeat 6 \
               --base \"{self} serve --stdio --service-time 8ms\" \
               --new \"{self} serve --stdio --service-time 10ms\"",
        must_pass: false,
    },
];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvolley demo
  mcpvolley demo --out tour")]
pub struct Args {
    /// Save the results and the report in this directory [default: a new one under results/runs/]
    #[arg(long, value_name = "DIRECTORY")]
    out: Option<PathBuf>,
}

pub fn execute(args: Args) -> anyhow::Result<Status> {
    let directory = args
        .out
        .unwrap_or_else(|| PathBuf::from(output::DEFAULT_DIRECTORY).join(output::stem("demo")));
    fs::create_dir_all(&directory).with_context(|| output::cannot_write(&directory))?;
    let program = std::env::current_exe()?.to_string_lossy().into_owned();
    let (server, interrupted) = (server::spawn_http(server::Config::default())?, interruption()?);
    let (mut status, mut documents) = (Status::Passed, Vec::new());
    for (number, stop) in TOUR.iter().enumerate() {
        if interrupted.is_cancelled() {
            return Ok(Status::Interrupted);
        }
        let line = stop.line.replace("{url}", &server.url());
        let shown = line.replace("{self}", "mcpvolley");
        output::print(&format!(
            "\n[{}/{}] {}\n$ mcpvolley {shown}\n\n",
            number + 1,
            TOUR.len(),
            stop.title
        ))?;
        let words = shell_words::split(&line)?.into_iter().map(|word| match &*word {
            "{self}" => program.clone(),
            _ => word.replace("{self}", &shell_words::quote(&program)),
        });
        let file = directory.join(stop.name).with_extension("json");
        let mut words: Vec<_> = words.collect();
        words.splice(1..1, ["--out".to_owned(), file.to_string_lossy().into_owned()]);
        let ended = super::execute(
            Cli::try_parse_from(std::iter::once(program.clone()).chain(words))?.command,
            &Secrets::default(),
        )?;
        if stop.must_pass || ended == Status::Interrupted {
            status = status.max(ended);
        }
        documents.push(output::load(&file)?);
    }
    let page = directory.join("report.html");
    write_atomically(&page, report::page(&documents).as_bytes())
        .with_context(|| output::cannot_write(&page))?;
    output::print(&format!("\nAll of it, with charts: {}\n", page.display()))?;
    Ok(status)
}
