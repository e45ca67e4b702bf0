//! Finds where a package manager has put a locked version.
//!
//! A lockfile is untrusted, so its names are used only if they are plain, and no link in the tree
//! is followed out of the folder that holds packages.

use std::path::{Path, PathBuf};

use super::package::{Ecosystem, Locked};
use super::source::{self, Source};
use crate::base::text;
use crate::repo::document;

pub fn find(root: &Path, locked: &Locked) -> Option<Source> {
    if !source::is_plain(&locked.name) || !locked.version().is_none_or(source::is_plain) {
        return None;
    }
    let mut projects = Path::new(&locked.path)
        .ancestors()
        .skip(1)
        .map(|folder| root.join(folder));
    let version = locked.version().unwrap_or_default();
    projects.find_map(|project| match locked.ecosystem {
        Ecosystem::Npm => npm(&project, locked),
        Ecosystem::Python => python(&project, locked),
        Ecosystem::Cargo => cargo(&project, &locked.name, version),
        Ecosystem::Go => go(&project, &locked.name, version),
        Ecosystem::Composer => Source::of_folder(&vendored(&project, &locked.name)?, version),
        Ecosystem::Ruby => ruby(&project, &locked.name, version),
    })
}

/// The real place of a path in `store`, unless a link takes it elsewhere.
fn within(store: &Path, path: impl AsRef<Path>) -> Option<PathBuf> {
    store
        .join(path)
        .canonicalize()
        .ok()
        .filter(|real| real.starts_with(store))
}

fn vendored(project: &Path, name: &str) -> Option<PathBuf> {
    within(&project.join("vendor"), name)
}

/// The names in a folder, sorted.
fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort();
    names
}

/// The folder that a variable names, or else its usual place in the home directory.
fn users_folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).filter(|folder| !folder.is_empty());
    let named = named.and_then(|folders| std::env::split_paths(&folders).next());
    named
        .or_else(|| Some(std::env::home_dir()?.join(under_home)))?
        .canonicalize()
        .ok()
}

fn read_in(folder: &Path, name: &str) -> Option<String> {
    source::read(&within(folder, name)?)
}

fn npm(project: &Path, locked: &Locked) -> Option<Source> {
    let store = project.join("node_modules");
    let name = &locked.name;
    let prefix = format!("{}@", name.replace('/', "+"));
    let of_pnpm = names_in(&store.join(".pnpm"))
        .into_iter()
        .filter(|folder| folder.starts_with(&prefix));
    let of_pnpm = of_pnpm.map(|folder| format!(".pnpm/{folder}/node_modules/{name}"));
    let nested = names_in(&store)
        .into_iter()
        .map(|parent| format!("{parent}/node_modules/{name}"));
    [name.clone()]
        .into_iter()
        .chain(of_pnpm)
        .chain(nested)
        .find_map(|place| {
            let folder = within(&store, place)?;
            let manifest: serde_json::Value =
                serde_json::from_str(&read_in(&folder, "package.json")?).ok()?;
            let version = manifest["version"]
                .as_str()
                .filter(|version| is_locked(locked, version))?;
            Source::of_folder(&folder, version)
        })
}

fn is_locked(locked: &Locked, version: &str) -> bool {
    locked.version().is_none_or(|wanted| wanted == version)
}

fn python(project: &Path, locked: &Locked) -> Option<Source> {
    let is_environment =
        |name: &String| name.contains("venv") || project.join(name).join("pyvenv.cfg").is_file();
    let own = names_in(project)
        .into_iter()
        .filter(is_environment)
        .map(|name| project.join(name));
    let active =
        std::env::var_os("VIRTUAL_ENV").and_then(|folder| Path::new(&folder).canonicalize().ok());
    own.chain(active).find_map(|environment| {
        let versions = names_in(&environment.join("lib")).into_iter();
        let mut places = versions
            .map(|python| format!("lib/{python}"))
            .chain(["Lib".to_owned()]);
        places.find_map(|place| {
            distribution(
                &within(&environment, format!("{place}/site-packages"))?,
                locked,
            )
        })
    })
}

/// A distribution's files are those that its `RECORD` lists, or else those of its module.
fn distribution(site: &Path, locked: &Locked) -> Option<Source> {
    names_in(site).into_iter().find_map(|folder| {
        let (name, version) = folder.strip_suffix(".dist-info")?.rsplit_once('-')?;
        if !locked.is_named(name) || !is_locked(locked, version) {
            return None;
        }
        let record = read_in(site, &format!("{folder}/RECORD")).unwrap_or_default();
        let paths = record.lines().filter_map(|row| row.split(',').next());
        let paths = paths
            .filter(|path| !path.starts_with(&folder))
            .map(str::to_owned);
        let module = Ecosystem::Python.canonical(name).replace('-', "_");
        Source::of_files(site, paths, version)
            .or_else(|| Source::of_folder(&within(site, module)?, version))
    })
}

fn cargo(project: &Path, name: &str, version: &str) -> Option<Source> {
    let versioned = format!("{name}-{version}");
    let is_that_version = |folder: &PathBuf| {
        let manifest =
            read_in(folder, "Cargo.toml").and_then(|text| document::parse(".toml", &text).ok());
        let manifest =
            manifest.and_then(|documents| documents.first().map(document::Node::to_json));
        manifest.is_some_and(|manifest| manifest["package"]["version"] == version)
    };
    let cached = || {
        let store = users_folder("CARGO_HOME", ".cargo")?
            .join("registry/src")
            .canonicalize()
            .ok()?;
        names_in(&store)
            .into_iter()
            .find_map(|registry| within(&store, format!("{registry}/{versioned}")))
    };
    let own =
        vendored(project, &versioned).or_else(|| vendored(project, name).filter(is_that_version));
    Source::of_folder(&own.or_else(cached)?, version)
}

fn go(project: &Path, module: &str, version: &str) -> Option<Source> {
    let cached = || {
        let store = match std::env::var_os("GOMODCACHE").filter(|folder| !folder.is_empty()) {
            Some(folder) => PathBuf::from(folder),
            None => users_folder("GOPATH", "go")?.join("pkg/mod"),
        };
        // The cache writes a capital as `!` and the small letter.
        let escape = |letter: char| match letter {
            'A'..='Z' => format!("!{}", letter.to_ascii_lowercase()),
            _ => letter.to_string(),
        };
        within(
            &store.canonicalize().ok()?,
            format!("{module}@{version}")
                .chars()
                .map(escape)
                .collect::<String>(),
        )
    };
    let listing = read_in(&project.join("vendor"), "modules.txt");
    let is_current = listing.is_none_or(|listing| {
        listing
            .lines()
            .any(|line| text::squeeze(line) == format!("# {module} {version}"))
    });
    Source::of_folder(
        &vendored(project, module)
            .filter(|_| is_current)
            .or_else(cached)?,
        version,
    )
}

fn ruby(project: &Path, name: &str, version: &str) -> Option<Source> {
    let mut rubies = names_in(&project.join("vendor/bundle/ruby")).into_iter();
    let folder = rubies.find_map(|ruby| {
        vendored(
            project,
            &format!("bundle/ruby/{ruby}/gems/{name}-{version}"),
        )
    })?;
    Source::of_folder(&folder, version)
}
