//! Packs of rules: those that are built in, and a team's own.

pub mod vendored;

use super::{Spec, builtin};
use crate::base::problem::{ProblemKind, Problems};
use crate::base::text;
use crate::repo::config::{Config, Extension, Pack};
use crate::repo::tree::{CONFIG_PATH, Tree};

/// What the name of a built-in pack's spec starts with.
const PREFIX: &str = "packs/";

struct BuiltIn {
    name: &'static str,
    /// The extensions of the files that make it worth having.
    extensions: &'static str,
    source: &'static str,
}

macro_rules! pack {
    ($name:literal, $extensions:literal) => {
        BuiltIn {
            name: $name,
            extensions: $extensions,
            source: include_str!(concat!($name, ".md")),
        }
    };
}

const BUILT_IN: [BuiltIn; 10] = [
    pack!("c", "c cc cpp cxx"),
    pack!("csharp", "cs"),
    pack!("go", "go"),
    pack!("java", "java kt"),
    pack!("javascript", "js jsx mjs cjs ts tsx mts cts"),
    pack!("php", "php"),
    pack!("python", "py"),
    pack!("ruby", "rb"),
    pack!("rust", "rs"),
    pack!("shell", "sh bash"),
];

/// The built-in packs that the configuration names.
pub fn built_in(config: &Config, problems: &mut Problems) -> Vec<Spec> {
    let mut specs = Vec::new();
    let mut seen = Vec::new();
    for extension in &config.extends {
        let Pack::BuiltIn(name) = &extension.pack else {
            continue;
        };
        let (message, hint) = match BUILT_IN.iter().find(|pack| pack.name == name) {
            Some(pack) if !seen.contains(&name) => {
                seen.push(name);
                let spec = builtin(&format!("{PREFIX}{name}"), pack.source, problems);
                specs.push(without_skipped(spec, extension, problems));
                continue;
            }
            Some(_) => (
                format!("the pack `{name}` is named twice"),
                "remove one".into(),
            ),
            None => (
                format!("there is no built-in pack `{name}`"),
                text::suggest(name, &BUILT_IN.map(|pack| pack.name)),
            ),
        };
        problems.add(
            ProblemKind::Malformed,
            CONFIG_PATH,
            extension.line,
            message,
            hint,
        );
    }
    specs
}

/// The names of the built-in packs for the languages that the tree ships.
pub fn fitting(tree: &Tree) -> Vec<&'static str> {
    let fits = |pack: &&BuiltIn| {
        tree.files().iter().any(|file| {
            let extension = file
                .path
                .rsplit_once('.')
                .map_or("", |(_, extension)| extension);
            pack.extensions.split(' ').any(|known| known == extension) && tree.is_shipped(file)
        })
    };
    BUILT_IN.iter().filter(fits).map(|pack| pack.name).collect()
}

pub fn is_built_in(spec: &str) -> bool {
    spec.starts_with(PREFIX)
}

fn without_skipped(mut spec: Spec, extension: &Extension, problems: &mut Problems) -> Spec {
    spec.skip(&extension.skip, "the pack", problems);
    spec
}
