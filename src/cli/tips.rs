//! Slips that new users make on a command line, looked for once it has failed.

use std::path::Path;

use clap::CommandFactory;

use super::Cli;

const SCRIPTS: [&str; 4] = [".py", ".js", ".mjs", ".ts"];

/// The likely cause of `error`, given the `words` after the program's name.
pub fn tip(words: &[String], error: &str) -> Option<&'static str> {
    let cli = Cli::command();
    let command = cli.find_subcommand(words.first()?)?;
    let is_flag = |word: &String| {
        command
            .get_arguments()
            .any(|flag| flag.get_long().is_some_and(|long| word.strip_prefix("--") == Some(long)))
    };
    let takes_target =
        command.get_arguments().any(|flag| flag.get_id() == "url" && !flag.is_hide_set());
    let mut halves = words.splitn(2, |word| word == "--");
    let (ours, servers) = (halves.next()?, halves.next().unwrap_or_default());
    let is_loose_url = |pair: &[String]| {
        !is_flag(&pair[0]) && pair[1].starts_with("http") && error.contains(&pair[1])
    };
    let has_no_path = |word: &String| url::Url::parse(word).is_ok_and(|url| url.path() == "/");
    let cannot_start = error.contains("cannot start");
    Some(match servers {
        _ if error.contains("HTTP 404") && ours.iter().any(has_no_path) => {
            "the URL has no path; most servers answer at /mcp"
        }
        _ if !takes_target => return None,
        _ if ours.windows(2).any(is_loose_url) => "a server's URL goes after --url",
        [] if error.contains("unexpected argument '") && !error.contains("argument '-") => {
            "a stdio server's command goes last, after `--`, as in: -- python server.py"
        }
        [] if missing_program(error).is_some_and(|program| program.contains(' ')) => {
            "all of that was taken as the program's name; in a host's file, \"command\" holds \
             only the program, and its arguments go in \"args\""
        }
        [one] if cannot_start && one.contains(' ') && !Path::new(one).exists() => {
            "write the command after `--` as separate words, without quotes around it"
        }
        [first, ..] if cannot_start && SCRIPTS.iter().any(|end| first.ends_with(end)) => {
            "put the script's interpreter before it, as in: -- python server.py"
        }
        _ if servers.iter().any(is_flag) => {
            "all that follows `--` goes to the server; mcpvolley's own flags go before it"
        }
        _ => return None,
    })
}

/// The program that `error` says was not found.
fn missing_program(error: &str) -> Option<&str> {
    let (program, cause) = error.split_once("cannot start ")?.1.split_once(": ")?;
    cause.starts_with("No such file").then_some(program)
}
