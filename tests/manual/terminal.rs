//! Colour, and completion.

use std::{
    fs::File,
    io::Read,
    os::fd::FromRawFd,
    process::{Command, Stdio},
    ptr::null_mut,
};

use mcpvolley::Era;
use regex::Regex;

use crate::support::{
    command::{Ran, Workspace, mcpvolley},
    each, serve,
};

/// Each command at its briefest, with whether a terminal shows it in colour. The demo only runs these.
const LINES: [(&str, bool); 17] = [
    ("probe --url URL", true),
    ("init --url URL", false),
    ("run --tool echo --rate 20 --duration 600ms --url URL", true),
    ("capacity --tool echo --max-rate 50 --duration 200ms --url URL", true),
    ("scale --tool echo --max-rate 50 --duration 200ms --replicas 1 --url URL", true),
    ("check --protocol 2025-03-26 --url URL", true),
    ("fuzz --cases 10 --url URL", true),
    ("replay SAVED/fuzz.json --url URL", true),
    ("compare SAVED/run.json SAVED/run.json", true),
    ("ab --tool echo --calls 5 --repeat 2 --base URL --new URL", true),
    ("merge shard.json", true),
    ("report SAVED/scale.json", true),
    ("serve --stdio", false),
    ("schema result", false),
    ("completions bash", false),
    ("run --help", true),
    ("run --mistake", true),
];

/// All that the command writes to a terminal.
fn on_terminal(mut command: Command) -> String {
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: the pointers are valid or may be null, and nothing else owns the new descriptors.
    let [mut ours, theirs] = unsafe {
        assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null_mut(), null_mut()), 0);
        [ours, theirs].map(|fd| File::from_raw_fd(fd))
    };
    let mut child = command.stdout(theirs.try_clone().unwrap()).stderr(theirs).spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // On Linux, the end of a terminal's output is an error.
    let _ = ours.read_to_end(&mut shown);
    child.wait().unwrap();
    String::from_utf8(shown).unwrap()
}

#[test]
fn only_a_terminal_gets_colour_and_not_with_no_color() {
    for command in crate::commands().iter().filter(|command| *command != "demo") {
        assert!(LINES.iter().any(|(line, _)| line.starts_with(command)), "{command}");
    }
    let (server, style) = (serve(Era::Dual), Regex::new(r"\x1b\[[\d;]*m").unwrap());
    let shard =
        mcpvolley(&format!("run --tool echo --calls 5 --shard 0/1 --json --url {}", server.url()));
    let saved = shell_words::quote(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/results/format-1"));
    let workspace = Workspace::new().with_file("shard.json", shard.stdout);
    for (line, is_coloured) in LINES {
        let command = |no_color: &str| {
            let mut command =
                workspace.command(&line.replace("URL", &server.url()).replace("SAVED", &saved));
            command.env_remove("CLICOLOR").env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
            command.envs([("TERM", "xterm"), (no_color, "1")]).stdin(Stdio::null());
            command
        };
        let piped = Ran::from(command("UNUSED").output().unwrap());
        assert_eq!(piped.code == Some(2), line.contains("mistake"), "{line}: {piped:?}");
        assert!(!(piped.stdout + &piped.stderr).contains(['\x1b', '\r']), "{line}");
        assert_eq!(style.is_match(&on_terminal(command("UNUSED"))), is_coloured, "{line}");
        assert_eq!(style.find(&on_terminal(command("NO_COLOR"))), None, "{line}");
    }
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let workspace = Workspace::new().with_file("script", mcpvolley("completions bash").stdout);
    let rows = [("capa", "capacity"), ("run --thresh", "--threshold"), ("schema sc", "scenario")];
    each(rows, |(typed, completed)| {
        let script = format!(
            r#"source ./script; COMP_WORDS=(mcpvolley {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            [[ $(complete -p mcpvolley) =~ -F\ ([^ ]+) ]]
            "${{BASH_REMATCH[1]}}" mcpvolley "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"
            echo "${{COMPREPLY[@]}}""#
        );
        let ran = Command::new("bash").args(["-c", &script]).current_dir(&workspace.0).output();
        let ran = Ran::from(ran.unwrap());
        assert_eq!((ran.stdout.trim(), &*ran.stderr), (completed, ""));
    });
}
