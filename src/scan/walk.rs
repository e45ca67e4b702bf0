//! Says of every entry under the target whether it is a subject, a test, uncoverable or excluded. None is opened blindly.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use regex::Regex;

use crate::audit::Project;
use crate::file_kind::is_test;
use crate::record::{LeftOut, Walked};
use crate::text::{self, pattern};
use crate::tree::{self, Content, File, Git, Tree};

/// One agent could not hold more beside its own work.
const LARGEST_SUBJECT: u64 = 600_000;
const LONGEST_LINE: usize = 10_000;

const TOOLING: [&str; 13] = [
    ".git",
    "node_modules",
    "target",
    ".venv",
    "__pycache__",
    "coverage",
    ".next",
    "out",
    ".gradle",
    "obj",
    "Pods",
    ".tox",
    ".mypy_cache",
];
/// A vendored package often ships nothing else.
const BUILT: [&str; 2] = ["dist", "build"];

static VENDORED: LazyLock<Regex> = pattern!(r"(?i)(?:^|/)(?:vendor|vendored|_vendor|third[_-]?party)(?:/|$)");

/// What the disk has under a target, before any of it is read.
#[derive(Default)]
pub struct Listing {
    files: Vec<String>,
    /// Those that git ignores, and that a scan serves all the same.
    pub vendored: Vec<PathBuf>,
    left_out: Walked,
}

/// The repository that a path is in, and the path from there. Vendored source is in it even where git ignores that.
pub fn locate(path: &Path) -> Result<(PathBuf, String)> {
    let real =
        path.canonicalize().with_context(|| format!("cannot open {}; name a directory to scan", path.display()))?;
    let folder = if real.is_dir() { &real } else { real.parent().unwrap_or(&real) };
    let listed = folder.ancestors().find(|above| Git::open(above).is_some()).unwrap_or(folder);
    let root = tree::find_root(listed)?;
    let target = tree::name_of(real.strip_prefix(&root)?);
    Ok((root, target))
}

/// Why a folder is never a subject, by its name alone.
fn built(folder: &str) -> Option<&'static str> {
    let name = folder.rsplit('/').next().unwrap_or(folder);
    let is_built = TOOLING.contains(&name) || (BUILT.contains(&name) && !VENDORED.is_match(folder));
    (is_built || folder == "vendor/bundle" || folder.ends_with("/vendor/bundle"))
        .then_some("build output or tooling, by its name")
}

pub fn list(root: &Path, target: &str) -> Result<Listing> {
    let (ignored, mut listing) =
        (Git::open(root).map(|git| git.ignored()).transpose()?.unwrap_or_default(), Listing::default());
    let is_ignored = |path: &str| Path::new(path).ancestors().any(|above| ignored.contains(&tree::name_of(above)));
    let mut queue = vec![root.join(target)];
    if let Some(why) = Path::new(target).ancestors().find_map(|above| built(&tree::name_of(above))) {
        listing.left_out.excluded.push(LeftOut { path: target.into(), reason: why.into() });
        queue.clear();
    }
    while let Some(real) = queue.pop() {
        let relative = real.strip_prefix(root)?.to_owned();
        let (path, kind) = (tree::name_of(&relative), real.symlink_metadata().map(|found| found.file_type()));
        let (is_folder, hidden) = (kind.as_ref().is_ok_and(|kind| kind.is_dir()), is_ignored(&path));
        let is_local_settings = path.rsplit('/').next().is_some_and(|name| name.starts_with(".env"));
        let excluded = built(&path).filter(|_| is_folder || path.ends_with(".git"));
        let excluded =
            excluded.or((hidden && (!VENDORED.is_match(&path) || is_local_settings)).then_some("git ignores it"));
        let (list, why) = match (excluded, kind) {
            (Some(_), _) if path == ".git" => continue,
            (Some(why), _) => (&mut listing.left_out.excluded, why),
            (_, Ok(kind)) if kind.is_symlink() => {
                (&mut listing.left_out.uncoverable, "a link, which is never followed")
            }
            (_, Ok(kind)) if kind.is_file() => {
                listing.vendored.extend(VENDORED.is_match(&path).then_some(relative).filter(|_| !is_local_settings));
                listing.files.push(path);
                continue;
            }
            (_, Ok(kind)) if !kind.is_dir() => (&mut listing.left_out.uncoverable, "a FIFO, a socket or a device"),
            _ => match std::fs::read_dir(&real)
                .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>())
            {
                Ok(entries) => {
                    queue.extend(entries);
                    continue;
                }
                Err(_) => (&mut listing.left_out.uncoverable, "unreadable"),
            },
        };
        list.push(LeftOut { path, reason: why.into() });
    }
    Ok(listing)
}

/// Why no agent could read the file to its end, if none could.
pub fn obstacle(tree: &Tree, file: &File) -> Option<&'static str> {
    if file.size() > LARGEST_SUBJECT {
        return Some("too large for one agent to read, or binary");
    }
    let Ok(Content::Whole(bytes)) = tree.read(file) else { return Some("unreadable") };
    let text = text::decode(&bytes);
    if text::is_binary(&text, bytes.len()) {
        return Some("binary");
    }
    text.lines().any(|line| line.len() > LONGEST_LINE).then_some("it has a line too long to read")
}

impl Listing {
    pub fn classify(self, project: &Project) -> Walked {
        let (tree, mut walked) = (&project.tree, self.left_out);
        let visible = tree.visible_to_agents();
        let place = |path: &String| match tree.file(path) {
            None if tree.not_read().iter().any(|entry| Path::new(path).starts_with(&entry.path)) => {
                Err((false, "in a submodule"))
            }
            None => Err((true, "git ignores it")),
            Some(_) if visible.binary_search_by(|file| file.path.cmp(path)).is_err() => {
                Err((true, "a seed, or a stored run"))
            }
            Some(_) if project.config.excludes(path) => Err((true, "the configuration excludes it")),
            Some(file) => obstacle(tree, file).map_or(Ok(()), |why| Err((false, why))),
        };
        for (placed, path) in self.files.par_iter().map(place).collect::<Vec<_>>().into_iter().zip(self.files) {
            walked.add(path, placed);
        }
        walked.sorted()
    }
}

impl Walked {
    /// The error is whether it is excluded rather than uncoverable, and why.
    pub(super) fn add(&mut self, path: String, placed: Result<(), (bool, &str)>) {
        match placed {
            Ok(()) if is_test(&path) => self.tests.push(path),
            Ok(()) => self.subjects.push(path),
            Err((true, why)) => self.excluded.push(LeftOut { path, reason: why.into() }),
            Err((false, why)) => self.uncoverable.push(LeftOut { path, reason: why.into() }),
        }
    }

    pub(super) fn sorted(mut self) -> Self {
        self.subjects.sort();
        self.tests.sort();
        self.uncoverable.sort_by(|a, b| a.path.cmp(&b.path));
        self.excluded.sort_by(|a, b| a.path.cmp(&b.path));
        self
    }

    /// A report of no findings in nothing would read as a clean one.
    pub fn refuse_if_empty(&self, what: &str, is_diff: bool) -> Result<()> {
        let named = |left: &[LeftOut]| {
            text::some_of(&left.iter().map(|each| format!("{} ({})", each.path, each.reason)).collect::<Vec<_>>(), 5)
        };
        match (&self.uncoverable[..], &self.excluded[..]) {
            _ if !self.subjects.is_empty() || (is_diff && !self.tests.is_empty()) => Ok(()),
            ([_, ..], _) => {
                bail!("{what} has only uncoverable files: {}; name source that can be read", named(&self.uncoverable))
            }
            _ if !self.tests.is_empty() => {
                bail!("{what} has only tests, which are evidence and no subject; name the code that they test")
            }
            (_, [_, ..]) => bail!("{what} has only what is excluded: {}; name the source", named(&self.excluded)),
            _ => bail!("{what} is empty, so there is nothing to scan; name another"),
        }
    }
}
