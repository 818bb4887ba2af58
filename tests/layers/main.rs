//! Each module of the crate uses only those above it in the table of `docs/architecture.md`.

mod circles;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

fn layers() -> Vec<String> {
    let page = fs::read_to_string("docs/architecture.md").unwrap();
    let names = page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("/`"));
    names.map(|(name, _)| name.to_owned()).filter(|name| name != "src").collect()
}

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path())
}

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match path.is_dir() {
        true => entries(&path).flat_map(sources).collect(),
        false => Vec::from_iter(Some(path).filter(|path| path.extension() == Some("rs".as_ref()))),
    }
}

/// What a file names in the crate's root, which is `depth` modules above its own.
fn roots(source: &str, depth: usize) -> BTreeSet<String> {
    // The `super` of unit tests is the file itself.
    let (product, tests) = source.split_once("\nmod tests {").unwrap_or((source, ""));
    // The documented paths of the library, which need not follow the layers.
    let mut parts = product.split("#[doc(inline)]\npub use ");
    let first = parts.next().unwrap_or_default();
    let product = parts.fold(first.to_owned(), |kept, part| kept + part.split_once(';').unwrap().1);
    let source = product.replace(&"super::".repeat(depth), "crate::") + tests;
    let code: String =
        source.lines().flat_map(|line| [line.split("//").next().unwrap(), " "]).collect();
    let first_word = |text: &str| -> String {
        text.trim_start().chars().take_while(|c| c.is_alphanumeric() || "_*".contains(*c)).collect()
    };
    let mut names = BTreeSet::new();
    for path in code.split("crate::").skip(1) {
        names.insert(first_word(path));
        let mut nesting = 0;
        for (at, character) in path.char_indices() {
            nesting += i32::from(character == '{') - i32::from(character == '}');
            match (nesting, character) {
                (..=0, _) => break,
                (1, '{' | ',') => drop(names.insert(first_word(&path[at + 1..]))),
                _ => {}
            }
        }
    }
    names.remove("");
    names
}

#[test]
fn every_way_to_name_a_module_is_read() {
    let source = "use crate::{\n a::{x, y},\n b,\n};\nuse super::{z, super::w};\n\
        fn f() { crate::c::g(1, h); super::super::d::g() } // crate::e";
    assert_eq!(Vec::from_iter(roots(source, 2)), ["a", "b", "c", "d"]);
}

#[test]
fn the_table_lists_every_module() {
    let modules = entries(Path::new("src")).map(|path| path.file_stem().unwrap().to_owned());
    let listed = layers().into_iter().chain(["lib", "main"].map(String::from));
    assert_eq!(BTreeSet::from_iter(modules), listed.map(Into::into).collect());
}

#[test]
fn no_module_uses_one_below_it() {
    let (layers, mut violations) = (layers(), Vec::new());
    for (place, layer) in layers.iter().enumerate() {
        for file in sources(Path::new("src").join(layer)) {
            let depth = file.iter().count() - 1 - usize::from(file.ends_with("mod.rs"));
            let used = roots(&fs::read_to_string(&file).unwrap(), depth);
            let below = used.into_iter().filter(|name| !layers[..=place].contains(name));
            violations.extend(below.map(|name| format!("{} uses {name}", file.display())));
        }
    }
    assert_eq!(violations, [""; 0]);
}
