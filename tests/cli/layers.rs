//! The source keeps to the order of modules that the architecture page gives.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex_automata::meta::Regex;
use walkdir::WalkDir;

use crate::support::in_project;

/// The modules that a file names after `prefix`, leaving out its comments and its tests.
fn named_in(file: &Path, prefix: &str) -> BTreeSet<String> {
    let text = fs::read_to_string(file).unwrap();
    let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
    let code = lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
    let paths = Regex::new(&format!(r"\b{prefix}::[a-z_]+")).unwrap();
    paths.find_iter(&code).map(|path| code[path.range()][prefix.len() + 2..].to_owned()).collect()
}

#[test]
fn a_module_uses_only_those_before_it() {
    let page = fs::read_to_string(in_project("docs/architecture.md")).unwrap();
    let cells = page.lines().filter_map(|line| line.strip_prefix("| `")?.split('|').next());
    let order: Vec<_> = cells.flat_map(|cell| cell.split('`').step_by(2)).collect();
    let source = in_project("src");
    let mut seen = BTreeSet::new();
    for file in WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path()) {
        let path = file.strip_prefix(&source).unwrap().to_str().unwrap();
        let module = path.split(['/', '\\', '.']).next().unwrap();
        // The generator runs in the build script, where `crate` is another crate.
        let is_apart = ["test", "simulation", "generate"].iter().any(|word| path.contains(word));
        if is_apart || ["lib", "main"].contains(&module) || file.extension().is_none_or(|kind| kind != "rs") {
            continue;
        }
        let place =
            order.iter().position(|known| *known == module).unwrap_or_else(|| panic!("{module} is not on the page"));
        for used in named_in(&file, "crate") {
            assert!(order[..=place].contains(&used.as_str()), "{path} uses {used}, which comes after {module}");
        }
        seen.insert(module.to_owned());
    }
    assert_eq!(seen, order.into_iter().map(String::from).collect());
}

#[test]
fn the_files_of_a_folder_form_no_circle() {
    let all = WalkDir::new(in_project("src")).into_iter().map(|entry| entry.unwrap().into_path());
    let files = all.filter(|file| file.extension().is_some_and(|kind| kind == "rs") && !file.ends_with("mod.rs"));
    let uses = |file: PathBuf| {
        let siblings = named_in(&file, "super").into_iter().map(|name| file.with_file_name(name + ".rs"));
        (file.clone(), siblings.collect::<Vec<_>>())
    };
    let mut left: BTreeMap<_, _> = files.map(uses).collect();
    assert!(left[&in_project("src/ledger/writer.rs")].contains(&in_project("src/ledger/store.rs")));
    while let Some(free) = left.keys().find(|file| left[*file].iter().all(|used| !left.contains_key(used))).cloned() {
        left.remove(&free);
    }
    assert!(left.is_empty(), "{:?}", left.keys());
}
