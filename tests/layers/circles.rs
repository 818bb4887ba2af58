//! No two files of one folder use each other, directly or through others. A folder inside it counts as one file.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use crate::sources;

/// From the crate's root, as in `load::pacer::closed`.
type Path = Vec<String>;
type Graph = BTreeMap<Path, BTreeSet<Path>>;

/// The paths in one `use` tree, such as `a::{b, c::d}`.
fn expand(tree: &str) -> Vec<String> {
    let Some((prefix, rest)) = tree.split_once('{') else { return vec![tree.trim().to_owned()] };
    let mut depth = 0;
    let branches = rest[..rest.rfind('}').unwrap()].split(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    });
    let paths = branches.filter(|branch| !branch.trim().is_empty()).flat_map(expand);
    paths.map(|path| format!("{}{path}", prefix.trim())).collect()
}

/// What a module imports or re-exports, outside its functions and its tests.
fn imports(module: &[String], source: &str) -> Vec<Path> {
    let statements = ["\nuse ", "\npub use ", "\npub(crate) use ", "\npub(super) use "];
    let trees = statements.into_iter().flat_map(|start| source.split(start).skip(1));
    let absolute = |written: String| {
        let mut path = module.to_vec();
        for segment in written.split("::") {
            match segment {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "self" => {}
                name => path.push(name.to_owned()),
            }
        }
        path
    };
    trees.flat_map(|tree| expand(tree.split(';').next().unwrap())).map(absolute).collect()
}

/// The module that defines `item`, behind any re-exports.
fn home(item: &[String], modules: &BTreeMap<Path, Vec<Path>>) -> Path {
    let length =
        (0..=item.len()).rfind(|&length| modules.contains_key(&item[..length])).unwrap_or(0);
    let (module, name) = (&item[..length], item.get(length));
    let mut passed_on = modules.get(module).into_iter().flatten();
    match passed_on.find(|import| {
        name.is_some() && import.last() == name && !import.starts_with(&item[..=length])
    }) {
        Some(import) => home(import, modules),
        None => module.to_vec(),
    }
}

/// Each module that leads back to itself through its siblings.
fn in_circles(sources: impl IntoIterator<Item = (Path, String)>) -> Vec<String> {
    let modules: BTreeMap<_, _> = sources
        .into_iter()
        .map(|(module, source)| (module.clone(), imports(&module, &source)))
        .collect();
    let mut graph = Graph::new();
    for (user, imports) in &modules {
        for used in imports.iter().map(|import| home(import, &modules)) {
            let shared = user.iter().zip(&used).take_while(|(a, b)| a == b).count();
            // The crate's own modules have the stricter order of the table.
            if shared > 0 && shared < user.len().min(used.len()) {
                graph.entry(user[..=shared].to_vec()).or_default().insert(used[..=shared].to_vec());
            }
        }
    }
    let leads_back = |start: &&Path| {
        let (mut seen, mut open) = (BTreeSet::new(), vec![*start]);
        while let Some(module) = open.pop() {
            open.extend(graph.get(module).into_iter().flatten().filter(|&next| seen.insert(next)));
        }
        seen.contains(start)
    };
    graph.keys().filter(leads_back).map(|module| module.join("::")).collect()
}

#[test]
fn a_circle_is_found_through_folders_and_re_exports() {
    let circles =
        |last: &str| {
            let files = [
                ("m", "\npub use a::A;"),
                ("m::a", "\nuse super::{b::{inner::B, C}, d::D};"),
                ("m::b", ""),
                ("m::b::inner", last),
                ("m::d", "\nuse std::fmt;"),
            ];
            in_circles(files.map(|(name, source)| {
                (name.split("::").map(String::from).collect(), source.into())
            }))
        };
    assert_eq!(circles("\nuse crate::m::A;"), ["m::a", "m::b"]);
    assert_eq!(circles("\nuse crate::m::d::D;"), [""; 0]);
}

#[test]
fn no_files_of_a_folder_use_each_other() {
    let modules = sources("src".into()).into_iter().map(|file| {
        let name = file.with_extension("");
        let parts = name.iter().skip(1).map(|part| part.to_str().unwrap().to_owned());
        (parts.filter(|part| part != "mod").collect(), fs::read_to_string(file).unwrap())
    });
    assert_eq!(in_circles(modules), [""; 0], "move what they share to a file of its own");
}
