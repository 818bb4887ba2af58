//! The command lines of the README, the manual and `--help`, and the scenarios that need replicas.
//! `tests/scenario` runs the other scenarios.

use std::{fs, path::PathBuf};

use crate::{
    reader::Reader,
    support::{command::mcpvolley, each},
};

fn pages(directory: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension() == Some("md".as_ref())).collect()
}

/// The code blocks of a page that are in one of these languages.
fn blocks(page: &PathBuf, languages: &[&str]) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let blocks = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let blocks = blocks.filter(|(language, _)| languages.contains(language));
    blocks.map(|(_, code)| code.to_owned()).collect()
}

/// The lines that start with our program.
fn lines(code: &str) -> Vec<String> {
    let joined = code.replace("\\\n", " ");
    let ours = joined.lines().map(str::trim).filter(|line| line.starts_with("mcpvolley "));
    ours.map(str::to_owned).collect()
}

fn lines_of(page: &PathBuf) -> Vec<String> {
    lines(&blocks(page, &["sh", "yaml"]).concat())
}

/// The demo has a test of its own, so here only its flags are read.
fn follow(lines: &[String]) {
    let reader = Reader::new();
    for line in lines {
        reader.follow(&line.replace("mcpvolley demo", "mcpvolley demo --help"));
    }
}

#[test]
fn the_commands_of_each_page_run_in_their_order() {
    let pages = [pages("docs"), vec!["README.md".into()]].concat();
    assert!(pages.iter().flat_map(lines_of).count() >= 35);
    each(pages, |page| follow(&lines_of(&page)));
}

#[test]
fn every_command_has_examples_in_its_help_and_they_run() {
    each([crate::commands(), vec![String::new()]].concat(), |command| {
        let help = mcpvolley(&format!("{command} --help")).stdout;
        let examples = lines(help.split_once("\nExamples:\n").expect("it has no examples").1);
        assert!(examples.iter().any(|line| line.starts_with(&format!("mcpvolley {command}"))));
        follow(&examples);
    });
}

#[test]
fn the_example_of_faults_has_them_happen() {
    let header = fs::read_to_string("scenarios/faults.toml").unwrap().replace("# ", "");
    let ran = Reader::new().type_in(&format!("{} --json", lines(&header)[0]));
    let result = ran.result(ran.code.filter(|code| *code < 2).unwrap_or(0));
    let faults = result["faults"].as_array().unwrap();
    assert_eq!(faults.iter().map(|one| &one["action"]).collect::<Vec<_>>(), ["restart", "stop"]);
    assert!(result["totals"]["ok"].as_u64() > Some(400), "{}", result["totals"]);
}

#[test]
fn each_fragment_of_a_scenario_outside_its_own_page_runs() {
    let others = pages("docs").into_iter().filter(|page| !page.ends_with("scenarios.md"));
    let fragments: Vec<_> = others.flat_map(|page| blocks(&page, &["toml"])).collect();
    assert!(!fragments.is_empty());
    each(fragments, |fragment| {
        let reader = Reader::new();
        fs::write(reader.here.0.path().join("fragment.toml"), fragment).unwrap();
        reader.follow("mcpvolley run fragment.toml --tool echo --replicas 2 --spawn 'node server.js --port {port}'");
    });
}

/// These record long measurements, which are not made again.
#[test]
fn every_flag_in_the_results_exists() {
    for line in pages("results").iter().flat_map(lines_of) {
        let words = shell_words::split(&line).unwrap();
        let help = mcpvolley(&format!("{} --help", words[1])).stdout;
        let own = words.iter().take_while(|word| !["--", "|", "&"].contains(&word.as_str()));
        for flag in own.filter(|word| word.starts_with("--")) {
            assert!(help.split([' ', '\n', ',']).any(|known| known == flag), "{flag} in {line}");
        }
    }
}
