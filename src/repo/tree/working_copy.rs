//! A copy of the tree that a generator can run in: with its history and its installed packages.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail};

use super::{Tree, git};
use crate::base::process::Clock;

/// Where package managers install. What a build leaves elsewhere stays behind, since a generator
/// that finds its stamps or its cache may do nothing.
const INSTALLED: [&str; 12] = [
    "node_modules",
    "bower_components",
    ".yarn",
    ".pnp.cjs",
    ".pnp.loader.mjs",
    ".pnp.data.json",
    "__pypackages__",
    ".bundle",
    "vendor",
    "deps",
    "Pods",
    ".dart_tool/package_config.json",
];

pub struct WorkingCopy {
    /// The copy of the tree's root. It lies as deep in `scratch` as the root does in its repository.
    pub root: PathBuf,
    scratch: tempfile::TempDir,
    /// The installed files and folders that are no part of the tree, by their paths from the root.
    installed: HashSet<PathBuf>,
}

/// Copies files from one folder to the same places in another.
struct Copier<'c> {
    from: &'c Path,
    to: &'c Path,
    clock: &'c Clock,
}

impl WorkingCopy {
    /// Packages are copied and never linked, so that nothing the generator does reaches the tree.
    pub fn of(tree: &Tree, clock: &Clock) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let top = tree.git().and(git::top_level(tree.root()));
        let copier = Copier {
            from: top.unwrap_or(tree.root()),
            to: &scratch.path().canonicalize()?,
            clock,
        };
        let root = copier.place_of(tree.root());
        fs::create_dir_all(&root)?;
        tree.copy_to(&root)?;
        if let Some(top) = top {
            share_history(top, copier.to);
        }
        let mut installed = HashSet::new();
        for place in installations(tree, copier.from) {
            let is_foreign = !copier.place_of(&place).exists();
            let copied = copier.copy_missing(&place)?;
            for path in if is_foreign { vec![place] } else { copied } {
                installed.extend(path.strip_prefix(tree.root()).map(Path::to_owned));
            }
        }
        Ok(Self {
            root,
            scratch,
            installed,
        })
    }

    /// The files that the copy has now, apart from the installed ones. It ends the copy's history,
    /// which would hide the files of a submodule.
    pub fn paths(&self) -> Result<Vec<String>> {
        let history = self.scratch.path().join(".git");
        if history.exists() {
            fs::remove_dir_all(history)?;
        }
        let copy = Tree::open(self.root.clone(), false)?;
        let paths = copy.files().iter().map(|file| file.path.clone());
        let is_installed = |path: &str| {
            Path::new(path)
                .ancestors()
                .any(|it| self.installed.contains(it))
        };
        Ok(paths.filter(|path| !is_installed(path)).collect())
    }
}

/// What is installed beside any file of the tree, or above its root, where workspaces hoist it.
fn installations(tree: &Tree, top: &Path) -> Vec<PathBuf> {
    let of_files = tree.files().iter().map(|file| Path::new(&file.path));
    let within: BTreeSet<_> = of_files.flat_map(|it| it.ancestors().skip(1)).collect();
    let within = within.into_iter().map(|folder| tree.root().join(folder));
    let above = tree.root().ancestors().skip(1);
    let above = above.take_while(|folder| folder.starts_with(top));
    let mut places = Vec::new();
    for folder in within.chain(above.map(Path::to_owned)) {
        let named = INSTALLED.iter().map(|name| folder.join(name));
        places.extend(named.filter(|place| place.exists()));
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|it| !it.is_file()));
        places.extend(
            folders
                .map(|it| it.path())
                .filter(|it| is_virtual_environment(it)),
        );
    }
    places
}

fn is_virtual_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

impl Copier<'_> {
    /// A path that is not under `from` stays as it is.
    fn place_of(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(self.from) {
            Ok(relative) => self.to.components().chain(relative.components()).collect(),
            Err(_) => path.to_owned(),
        }
    }

    /// Copies what the copy lacks at or below this place, and returns the paths of the originals.
    fn copy_missing(&self, place: &Path) -> Result<Vec<PathBuf>> {
        let is_python = is_virtual_environment(place);
        let mut copied = Vec::new();
        let mut pending = vec![place.to_owned()];
        while let Some(path) = pending.pop() {
            if let Some(cutoff) = self.clock.cutoff() {
                bail!("copying {}", cutoff.explanation());
            }
            let copy = self.place_of(&path);
            let kind = path.symlink_metadata()?.file_type();
            if kind.is_dir() {
                if !copy.is_symlink() && !path.ends_with(".cache") && !path.ends_with(".git") {
                    fs::create_dir_all(&copy)?;
                    for entry in fs::read_dir(&path)? {
                        pending.push(entry?.path());
                    }
                }
            } else if copy.symlink_metadata().is_err() && (kind.is_file() || kind.is_symlink()) {
                self.copy_one(&path, &copy, is_python)
                    .with_context(|| format!("cannot copy {}", path.display()))?;
                copied.push(path);
            }
        }
        Ok(copied)
    }

    fn copy_one(&self, path: &Path, copy: &Path, is_python: bool) -> Result<()> {
        fs::create_dir_all(copy.parent().unwrap_or(self.to))?;
        // A link to one of the project's own packages must lead to the copy of that package.
        #[cfg(unix)]
        if path.is_symlink() {
            let written = fs::read_link(path)?;
            let target = path.canonicalize().unwrap_or(written);
            return Ok(std::os::unix::fs::symlink(self.place_of(&target), copy)?);
        }
        fs::copy(path, copy)?;
        if is_python
            && may_name_the_project(path)
            && let Ok(text) = fs::read_to_string(copy)
        {
            let from = regex::escape(&self.from.to_string_lossy());
            let whole_path = regex::Regex::new(&format!(r"{from}($|[^\w.-])"))?;
            let moved = |found: &regex::Captures| format!("{}{}", self.to.display(), &found[1]);
            if let std::borrow::Cow::Owned(text) = whole_path.replace_all(&text, moved) {
                fs::write(copy, text)?;
            }
        }
        Ok(())
    }
}

/// Python writes absolute paths into an environment's scripts, and into its editable installs.
fn may_name_the_project(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".pth")
        || name.starts_with("__editable__")
        || path.parent().is_some_and(|folder| folder.ends_with("bin"))
}

/// Makes the copy a repository that borrows the objects of the real one. Where git cannot, the copy
/// has none, and only a generator that needs one fails.
fn share_history(top: &Path, copy: &Path) {
    let source = top.to_string_lossy();
    let steps: [&[&str]; 4] = [
        &[
            "-c",
            "clone.defaultRemoteName=origin",
            "clone",
            "--mirror",
            "--shared",
            "--template=",
            "--",
            &source,
            ".git",
        ],
        &["--git-dir=.git", "config", "core.bare", "false"],
        // Without a remote, nothing can be pushed back.
        &[
            "--git-dir=.git",
            "config",
            "--remove-section",
            "remote.origin",
        ],
        &["--git-dir=.git", "read-tree", "HEAD"],
    ];
    let succeeds = |step: &&[&str]| {
        let mut command = git::anywhere();
        command.current_dir(copy).args(*step);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        command.status().is_ok_and(|status| status.success())
    };
    if !steps.iter().all(succeeds) {
        // There may be nothing to remove.
        let _ = fs::remove_dir_all(copy.join(".git"));
    }
}
