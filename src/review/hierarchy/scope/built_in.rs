//! What is out of scope for its name alone, unless an `include` says otherwise.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::Ruling;
use crate::review::hierarchy::folder_of;
use crate::review::hierarchy::paths::{child, ends_with, name_of};
use crate::tree::Tree;

const OUTPUT: &str = "build output";
const PACKAGES: &str = "a package cache";
const SETTINGS: &str = "review settings or a statement";

/// A folder that is left out whole.
#[derive(Clone, Copy)]
pub struct BuiltIn {
    /// Of its path.
    pub length: usize,
    reason: &'static str,
    /// Nothing but its name says that a tool wrote it.
    pub may_be_source: bool,
}

/// What lies beside a folder, which tells whose it is.
pub struct Neighbours<'t> {
    tree: &'t Tree,
    msbuild_folders: OnceCell<HashSet<&'t str>>,
}

impl<'t> Neighbours<'t> {
    pub fn new(tree: &'t Tree) -> Self {
        Self { tree, msbuild_folders: OnceCell::new() }
    }

    fn has(&self, folder: &str, names: &[&str]) -> bool {
        names.iter().any(|name| self.tree.file(&child(folder, name)).is_some())
    }

    fn has_msbuild_project(&self, folder: &str) -> bool {
        let projects =
            self.tree.files().iter().filter(|file| ends_with(&file.path, &[".csproj", ".fsproj", ".vbproj"]));
        self.msbuild_folders.get_or_init(|| projects.map(|file| folder_of(&file.path)).collect()).contains(folder)
    }
}

pub fn of_folder(path: &str, above: Option<BuiltIn>, neighbours: &Neighbours) -> Option<BuiltIn> {
    let parent = folder_of(path);
    let beside = |names: &[&str]| neighbours.has(parent, names);
    let (reason, may_be_source) = match name_of(path) {
        _ if above.is_some() => return above,
        ".quality" => (SETTINGS, false),
        "node_modules" | "bower_components" | ".pnpm-store" | ".nuget" | ".gradle" | ".venv" | ".tox" => {
            (PACKAGES, false)
        }
        "venv" if neighbours.has(path, &["pyvenv.cfg"]) => (PACKAGES, false),
        "vendor" if beside(&["go.mod", "composer.json"]) => (PACKAGES, false),
        "__pycache__" | ".angular" => (OUTPUT, false),
        "target" if beside(&["Cargo.toml", "pom.xml"]) => (OUTPUT, false),
        "dist" | "out-tsc" if beside(&["angular.json", "package.json", "pyproject.toml", "setup.py"]) => {
            (OUTPUT, false)
        }
        "bin" | "obj" if neighbours.has_msbuild_project(parent) => ("MSBuild generated output", false),
        "bin" if name_of(parent) == "src" && neighbours.has(folder_of(parent), &["Cargo.toml"]) => return None,
        "bin" | "obj" => (OUTPUT, true),
        _ => return None,
    };
    Some(BuiltIn { length: path.len(), reason, may_be_source })
}

pub fn ruling(path: &str, folder: Option<BuiltIn>) -> Option<Ruling> {
    const GENERATED: [&str; 12] = [
        ".g.cs",
        ".g.i.cs",
        ".designer.cs",
        ".generated.cs",
        ".generated.ts",
        ".ngfactory.ts",
        ".ngtypecheck.ts",
        ".min.js",
        ".min.css",
        ".pb.go",
        "_pb2.py",
        "_pb2_grpc.py",
    ];
    let name = name_of(path);
    match folder {
        _ if name.ends_with(".json") && name.contains(".review-meta.") => Some(Ruling::Withheld(SETTINGS)),
        Some(folder) if folder.reason == SETTINGS => Some(Ruling::Withheld(SETTINGS)),
        // Crates keep their programs in folders called `bin`, and no compiler writes Rust there.
        Some(folder) if folder.may_be_source && name.ends_with(".rs") => None,
        Some(folder) => Some(Ruling::ExcludedFolder(folder.length, folder.reason)),
        None if ends_with(name, &GENERATED) => Some(Ruling::Excluded("named as generated source".into())),
        None if is_lock_file(name) => Some(Ruling::Excluded("a package manager's lock file".into())),
        None => None,
    }
}

fn is_lock_file(name: &str) -> bool {
    matches!(name, "package-lock.json" | "packages.lock.json" | "pnpm-lock.yaml" | "go.sum")
        || matches!(name.strip_suffix(".lock"), Some("Cargo" | "yarn" | "poetry" | "uv" | "Gemfile" | "composer"))
}

/// Whether the name is that of a program's text, rather than of prose, data or settings.
pub fn is_source(path: &str) -> bool {
    const LANGUAGES: &str = "bash c cc cjs clj cpp cs cshtml cts cxx dart erl ex exs fs go groovy h hpp hs java js jsx \
        kt kts lua m mjs ml mm mts php pl pm ps1 py r razor rb rs scala sh sql svelte swift tf ts tsx vb vue zig";
    let extension = name_of(path).rsplit_once('.').map(|(_, extension)| extension);
    extension.is_some_and(|extension| LANGUAGES.split(' ').any(|known| known.eq_ignore_ascii_case(extension)))
}
