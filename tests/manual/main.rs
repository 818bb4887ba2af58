//! The demo, and the command lines that the README and the manual show.

#[path = "../support/mod.rs"]
mod support;

use std::{fs, path::Path};

use mcpvolley::Era;
use support::command::{BINARY, Workspace, mcpvolley};

/// The arguments of each `mcpvolley` command in a page's shell blocks, up to any pipe or redirection.
fn commands(page: &Path) -> Vec<Vec<String>> {
    let text = fs::read_to_string(page).unwrap().replace("\\\n", " ");
    let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let lines =
        blocks.flat_map(str::lines).filter_map(|line| line.trim().strip_prefix("mcpvolley "));
    let is_argument = |word: &String| !word.starts_with(['|', '>', '<', '&']);
    lines
        .map(|line| shell_words::split(line).unwrap().into_iter().take_while(is_argument).collect())
        .collect()
}

#[test]
fn the_demo_runs_outside_the_checkout_and_leaves_one_page() {
    let workspace = Workspace::new();
    let ran = workspace.run("demo --out tour");
    assert_eq!(ran.code, Some(0), "{ran:?}");
    let page = workspace.read("tour/report.html");
    for kind in ["probe", "run", "check", "fuzz", "scale", "ab"] {
        assert!(ran.stdout.contains(&format!("$ mcpvolley {kind} ")), "{kind}");
    }
    assert!(page.contains("book") && page.contains("replicas"));
}

#[test]
fn the_commands_of_the_readme_run_with_the_reference_server_in_place_of_the_readers() {
    let (server, workspace) = (support::serve(Era::Dual), Workspace::new());
    let commands = commands(Path::new("README.md"));
    assert!(commands.len() >= 6);
    for words in commands {
        let shorter = match &*words[0] {
            "run" | "scale" | "ab" | "fuzz" => "--duration 200ms",
            _ => "",
        };
        let serve = format!("{} serve", shell_words::quote(BINARY).replace('\'', "\""));
        let line = format!("{} {shorter} {}", words[0], shell_words::join(&words[1..]))
            .replace("--tool search", "--tool echo")
            .replace("http://127.0.0.1:8080/mcp", &server.url())
            .replace(
                "python server.py --port {port}",
                &format!("{serve} --http {{port}} --service-time 20ms --workers 2"),
            )
            .replace("python old/server.py", "python server.py")
            .replace("python new/server.py", "python server.py")
            .replace("python server.py", &format!("{serve} --stdio"));
        let ran = workspace.run(&line);
        // A busy machine may miss a threshold, but every command gets as far as a verdict.
        assert!(matches!(ran.code, Some(0 | 1 | 3)), "{line}: {ran:?}");
    }
    workspace.run("run load.toml --calls 20 --json").result(0);
}

#[test]
fn every_flag_in_the_manual_exists() {
    let pages =
        ["docs", "results"].into_iter().flat_map(|directory| fs::read_dir(directory).unwrap());
    let pages = pages
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension() == Some("md".as_ref()));
    let all: Vec<_> = pages.flat_map(|page| commands(&page)).collect();
    assert!(all.len() >= 20);
    for words in all {
        let help = mcpvolley(&format!("{} --help", words[0]));
        assert_eq!(help.code, Some(0), "{words:?}");
        for flag in
            words.iter().take_while(|word| *word != "--").filter(|word| word.starts_with("--"))
        {
            assert!(
                help.stdout.split([' ', '\n', ',']).any(|known| known == flag),
                "{flag} in {words:?}"
            );
        }
    }
}
