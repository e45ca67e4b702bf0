//! Prepares a change for a scan. The diff of each changed or deleted file is served as a file.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::walk::{self, Placed, Placement};
use crate::base::problem::Problems;
use crate::base::text;
use crate::jobs::Project;
use crate::jobs::audit::unread;
use crate::repo::config::{self, Config};
use crate::repo::tree::Revision;
use crate::repo::tree::kind::{Form, Kind};
use crate::repo::tree::{self, CONFIG_PATH, Git, Reason, Tree};
use crate::run::Diff;

const UNCHANGED: &str = "Only its mode, its line ends or a notebook's outputs have changed.\n";

/// A file as it was before the change.
enum OldFile {
    Absent,
    NotText,
    Text(String),
}

struct FileDiff {
    path: String,
    patch: String,
}

/// Gives the project the base's whole set-up, so that the change cannot narrow or steer its own
/// scan. That includes the rules, since a rule that calls a line a secret has it masked.
pub fn prepare(
    project: &mut Project,
    base: &str,
    target: &str,
    scratch: &Path,
) -> Result<(Diff, Placed)> {
    let git = project
        .tree
        .git()
        .context("--diff needs a git repository")?;
    let base = git.resolve(base).context(
        "--diff names no commit of this clone; fetch it, or check out with `fetch-depth: 0`",
    )?;
    let merge_base = git
        .merge_base(&base)
        .context("HEAD and --diff have no history in common here; fetch all of it")?;
    let config = config_at(git, &base)?;
    let base_project = export_project(git, &base, &scratch.join("base"))?;
    let tree = &project.tree;
    let earlier = Revision::new(tree, git, &merge_base);
    let mut prefix = "@diff/".to_owned();
    while tree.paths().any(|path| path.starts_with(&prefix)) {
        prefix.insert(0, '@');
    }
    let mut placed = Placed::default();
    let mut patches = Vec::new();
    let mut served = Vec::new();
    let mut secrets = Vec::new();
    for path in earlier
        .changed(tree)?
        .into_iter()
        .filter(|path| Path::new(path).starts_with(target))
    {
        let before = OldFile::of(&path, earlier.file(&path));
        let placement = if config.excludes_all_of(&path) {
            Placement::Excluded("the base's configuration excludes it")
        } else {
            place(tree, &path, &before)
        };
        if matches!(placement, Placement::Subject | Placement::Test) {
            let before = before.into_text();
            let after = new_text(tree, &path)?;
            let name = format!("{prefix}{path}");
            // A diff shows deleted lines, and lines without the context that marks them as secret.
            for text in before.iter().chain(&after) {
                secrets.extend(
                    base_project
                        .secrets_of(&path, text)
                        .into_iter()
                        .map(|secret| secret.copied_to(&name)),
                );
            }
            let [before, after] =
                [before, after].map(|text| text.map(|text| tree::as_read(&path, text.into())));
            let patch = text::patch(&path, before.as_deref(), after.as_deref(), 3);
            let copy = scratch.join(format!("diff-{}", served.len()));
            std::fs::write(&copy, if patch.is_empty() { UNCHANGED } else { &patch })?;
            patches.push(FileDiff {
                path: path.clone(),
                patch,
            });
            served.push((name, copy));
        }
        placed.add(path, placement);
    }
    project.set_up_as(base_project);
    project.earlier_secrets = secrets;
    let touched = touched(&patches, &prefix);
    project.tree.overlay(served)?;
    Ok((
        Diff {
            base,
            merge_base,
            prefix,
            touched,
        },
        placed.sorted(),
    ))
}

fn config_at(git: &Git, base: &str) -> Result<Config> {
    let mut problems = Problems::default();
    let bytes = git.file_at(base, CONFIG_PATH).unwrap_or_default();
    let config = Config::parse(&text::decode(&bytes), config::today(), &mut problems);
    problems
        .refuse_if_blocking()
        .context("the base's configuration cannot be used")?;
    Ok(config)
}

fn export_project(git: &Git, base: &str, folder: &Path) -> Result<Project> {
    git.export(base, folder)?;
    let (project, _) = Project::inspect(folder, false)?;
    ensure!(
        project.tree.root() == folder.canonicalize()?,
        "the temporary directory is inside a repository; set TMPDIR to one that is not"
    );
    Ok(project)
}

fn place(tree: &Tree, path: &str, before: &OldFile) -> Placement {
    if tree::is_canary_file(path) {
        return Placement::Excluded("a seed");
    }
    if let Some(missing) = tree
        .not_read()
        .iter()
        .find(|each| each.path == path && each.reason != Reason::Link)
    {
        return match missing.reason {
            Reason::Special => Placement::Uncoverable(missing.reason.words().into(), None),
            _ => walk::place_absent(missing),
        };
    }
    if let Some(file) = tree.file(path).filter(|file| file.target() == file.path) {
        return match (walk::place_file(tree, file), unread::obstacle(tree, file)) {
            // Whatever a change touches may ship, so only an asset may go unread without a doubt.
            (Placement::Uncoverable(cause, None), Some(error))
                if tree.kind(file) != Kind::Asset =>
            {
                let doubt = unread::doubt(path, &cause, error.hint());
                Placement::Uncoverable(cause, Some(doubt))
            }
            (placement, _) => placement,
        };
    }
    if tree.root().join(path).is_symlink() {
        Placement::Subject
    } else if !matches!(before, OldFile::Text(_)) {
        Placement::Excluded("it is deleted, and was not text")
    } else if tree.is_test(path) {
        Placement::Test
    } else {
        Placement::Subject
    }
}

impl OldFile {
    fn of(path: &str, bytes: Option<Vec<u8>>) -> Self {
        let Some(bytes) = bytes else {
            return Self::Absent;
        };
        let text = text::decode(&bytes);
        if Form::of(path, &bytes, &text) == Form::Text {
            Self::Text(text.into_owned())
        } else {
            Self::NotText
        }
    }

    /// The old side of its diff.
    fn into_text(self) -> Option<String> {
        match self {
            Self::Absent => None,
            Self::NotText => Some("(the old version is not text)\n".into()),
            Self::Text(text) => Some(text),
        }
    }
}

/// The new side of a file's diff. For a link, it says where the link leads.
fn new_text(tree: &Tree, path: &str) -> Result<Option<String>> {
    match std::fs::read_link(tree.root().join(path)) {
        Ok(target) => Ok(Some(format!("(a link to {})\n", tree::name_of(&target)))),
        Err(_) => Ok(tree.file(path).map(|file| tree.text(file)).transpose()?),
    }
}

/// The ranges of lines that the change adds to each file, and adds or removes in each diff. A line
/// that was only moved, as in a renamed file, is older code and does not count.
fn touched(patches: &[FileDiff], prefix: &str) -> BTreeMap<String, Vec<(usize, usize)>> {
    let signed = |sign: char| -> HashSet<_> {
        patches
            .iter()
            .flat_map(|diff| hunks(&diff.patch))
            .filter_map(|(_, line)| line.strip_prefix(sign))
            .map(str::trim)
            .collect()
    };
    let added = signed('+');
    let removed = signed('-');
    let mut touched = BTreeMap::<_, Vec<(usize, usize)>>::new();
    let mut mark = |path: String, line: usize| {
        let ranges = touched.entry(path).or_default();
        match ranges.last_mut() {
            Some((_, last)) if *last + 1 == line => *last = line,
            _ => ranges.push((line, line)),
        }
    };
    for FileDiff { path, patch } in patches {
        let mut in_file = 0;
        for (in_diff, line) in hunks(patch) {
            match line.split_at_checked(1) {
                Some(("@", header)) => in_file = first_new_line(header).unwrap_or(0),
                Some(("+", text)) if !removed.contains(text.trim()) => {
                    mark(path.clone(), in_file);
                    mark(format!("{prefix}{path}"), in_diff);
                }
                Some(("-", text)) if !added.contains(text.trim()) => {
                    mark(format!("{prefix}{path}"), in_diff)
                }
                _ => {}
            }
            in_file += usize::from(line.starts_with(['+', ' ']));
        }
    }
    touched
}

/// Reads the 7 out of `@@ -1,2 +7,3 @@`.
fn first_new_line(header: &str) -> Option<usize> {
    let range = header.split('+').nth(1)?;
    range.split([',', ' ']).next()?.parse().ok()
}

/// A patch's lines from its first hunk on, with their numbers.
fn hunks(patch: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..)
        .zip(patch.lines())
        .skip_while(|(_, line)| !line.starts_with("@@"))
}
