//! The source keeps to the layers of `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

use crate::support::entries_under;

type Imports = BTreeMap<String, BTreeSet<String>>;

/// Each module's row in the table, from the ground up.
fn layers() -> BTreeMap<String, usize> {
    let table = include_str!("../../docs/architecture.md").split("| Layer |").nth(1).unwrap();
    let rows = table.lines().skip(2).take_while(|row| row.starts_with('|')).enumerate();
    let names = |row: &'static str| row.split('|').nth(2).unwrap().split('`').skip(1).step_by(2);
    rows.flat_map(|(layer, row)| names(row).map(move |name| (name.to_owned(), layer))).collect()
}

/// Each file under `src`: its module, how deep in that it lies, and its code without comments.
fn sources() -> Vec<(String, usize, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = entries_under(&src).into_iter().filter(|path| path.extension().is_some_and(|end| end == "rs"));
    let source = |file: std::path::PathBuf| {
        let path = file.strip_prefix(&src).unwrap().with_extension("");
        let depth = path.iter().filter(|part| *part != "mod").count();
        let text = fs::read_to_string(&file).unwrap();
        let code: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        (path.iter().next().unwrap().to_str().unwrap().to_owned(), depth, code.join("\n"))
    };
    files.map(source).filter(|(module, ..)| module != "lib").collect()
}

/// The first name of each path from the crate's root, however that root is spelt.
fn named_in(code: &str, depth: usize) -> BTreeSet<String> {
    let root = Regex::new(&format!(r"\b(?:crate::|(?:super::){{{depth}}})(?:(\w+)|\{{([^;]*)\}};)")).unwrap();
    let nested = Regex::new(r"::(?:\{[^{}]*\}|\w+)| as \w+").unwrap();
    // Within a file's own inline module, `super` is that file.
    let outer = code.split("\nmod tests {").next().unwrap();
    let names = root.captures_iter(outer).flat_map(|found| {
        let mut list = found.get(1).or(found.get(2)).unwrap().as_str().to_owned();
        while nested.is_match(&list) {
            list = nested.replace_all(&list, "").into_owned();
        }
        list.split(',').map(|name| name.trim().to_owned()).collect::<Vec<_>>()
    });
    names.collect()
}

fn imports() -> Imports {
    let (sources, mut imports) = (sources(), Imports::new());
    for (module, depth, code) in &sources {
        let is_other = |name: &String| name != module && sources.iter().any(|(known, ..)| known == name);
        imports.entry(module.clone()).or_default().extend(named_in(code, *depth).into_iter().filter(is_other));
    }
    imports
}

/// What is left once every module that leads to no cycle has been taken away.
fn in_cycles(mut imports: Imports) -> Imports {
    while let Some(leaf) = imports.keys().find(|name| imports[*name].iter().all(|used| !imports.contains_key(used))) {
        imports.remove(&leaf.clone());
    }
    imports
}

#[test]
fn a_module_imports_from_the_layers_before_its_own_or_within_it_without_a_cycle() {
    let (layers, imports) = (layers(), imports());
    let layer =
        |name: &str| layers.get(name).unwrap_or_else(|| panic!("give `{name}` a layer in docs/architecture.md"));
    for (module, used) in &imports {
        let own = layer(module);
        for name in used {
            assert!(layer(name) <= own, "`{module}` imports `{name}`, of a later layer");
        }
    }
    assert!(imports["audit"].contains("verdict"), "the imports were not found");
    assert_eq!(in_cycles(imports), Imports::new());
}

#[test]
fn judgement_touches_no_file_clock_or_variable() {
    let impure = Regex::new(r"\b(?:fs|io|env|net|process|thread|console|state_dir)::|\b(?:now|today)\(\)").unwrap();
    for (module, _, code) in sources().iter().filter(|(module, ..)| ["verdict", "adjudicate"].contains(&&**module)) {
        assert_eq!(impure.find(code).map(|found| found.as_str()), None, "in `{module}`");
    }
}

#[test]
fn every_spelling_of_an_import_and_any_cycle_is_seen() {
    let code =
        "use crate::{a, b::{self, c::{d}}, e as f};\nuse super::super::g::H;\nuse super::i;\nlet j = crate::k::l();";
    assert_eq!(Vec::from_iter(named_in(code, 2)), ["a", "b", "e", "g", "k"]);
    let imports = [("a", "b"), ("b", "a"), ("c", "d")].map(|(from, to)| (from.to_owned(), [to.to_owned()].into()));
    assert_eq!(Vec::from_iter(in_cycles(imports.into()).into_keys()), ["a", "b"]);
}
