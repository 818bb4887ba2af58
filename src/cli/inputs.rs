//! The files that a command and its server read, which no output may overwrite.

use std::path::{Path, PathBuf};

use crate::{
    scenario::Plan,
    targets::{Address, Program, Target},
};

pub fn of_plan(plan: &Plan) -> Vec<PathBuf> {
    [&of_target(&plan.target), plan.workload.files()].concat()
}

pub fn of_target(target: &Target) -> Vec<PathBuf> {
    let mut files = target.files.clone();
    if let Address::Stdio(program) = &target.address {
        files.extend(of_program(program));
    }
    files
}

/// Each file that a command or its variables name: the program, its script, its settings.
pub fn of_program(program: &Program) -> Vec<PathBuf> {
    let directory = program.cwd.as_deref().unwrap_or(Path::new(""));
    let mut words: Vec<_> = program.env.iter().map(|(_, value)| value.clone()).collect();
    for word in &program.words {
        words.push(word.clone());
        // A word may be a whole line for a shell, in which `;` and its like need no space.
        let line = word.replace([';', '&', '|', '(', ')', '<', '>'], " ");
        words.extend(shell_words::split(&line).unwrap_or_default());
    }
    let mut names = Vec::new();
    for word in words {
        let value = word.split_once('=').map_or(&*word, |(_, value)| value);
        // `python -m app.server` and `uvicorn app.server:app` name app/server.py.
        let module = value.split(':').next().unwrap_or_default().replace('.', "/");
        names.extend([module + ".py", format!("{value}.js"), value.to_owned()]);
        names.push(word);
    }
    let mut files: Vec<_> = names.iter().map(|name| directory.join(name)).collect();
    let own_path =
        program.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.into());
    if let (Some(path), Some(name)) = (own_path.or(std::env::var_os("PATH")), program.words.first())
    {
        files.extend(std::env::split_paths(&path).map(|directory| directory.join(name)));
    }
    files.retain(|file| file.is_file());
    files
}
