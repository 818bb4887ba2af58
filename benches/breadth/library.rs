//! The commands that the library offers, as a program would call them.

use std::path::Path;

use anyhow::bail;
use mcpvolley::{
    CancellationToken,
    result::{self, Document, compare::Comparison},
    scenario::{Flags, Plan},
    validate::{self, Budget, Labels, Options},
};

/// Leaves a document in `result.json`, as the command line does.
pub fn run(command: &str, arguments: &[String]) -> anyhow::Result<()> {
    let plan = || Plan::new(Some(Path::new(&arguments[0])), Flags::default());
    let load = |name: &String| Document::load(Path::new(name));
    let (options, stop) = (Options::default(), CancellationToken::new());
    let document = match command {
        "run" => mcpvolley::run(&plan()?, &stop)?,
        "check" => validate::check(&plan()?.target, &options, &Labels::default(), &stop)?,
        "fuzz" => validate::fuzz(
            &plan()?.target,
            &options,
            1,
            Budget::Cases(arguments[1].parse()?),
            &stop,
        )?,
        "merge" => {
            let shards = arguments.iter().map(|name| Ok((name.clone(), load(name)?)));
            result::merge(&shards.collect::<anyhow::Result<Vec<_>>>()?, Vec::new())?
        }
        "compare" => {
            let (base, new) = (load(&arguments[0])?, load(&arguments[1])?);
            std::hint::black_box(Comparison::of_results(&base, &new, Default::default())?);
            return Ok(());
        }
        _ => bail!("the library has no {command}"),
    };
    Ok(std::fs::write("result.json", document.to_json())?)
}
