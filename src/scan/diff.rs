//! A change, from local git: each changed file's diff is served as a file of its own, deletions included.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};

use super::walk;
use crate::audit::Project;
use crate::config::{self, Config};
use crate::problem::Problems;
use crate::record::{Diff, Walked};
use crate::text;
use crate::tree::{self, CONFIG_PATH};

/// Nothing that the change itself says narrows or steers its scan, so the configuration is the base's.
pub fn prepare(project: &mut Project, base: &str, target: &str, scratch: &Path) -> Result<(Diff, Walked)> {
    let git = project.tree.git().context("--diff needs a git repository")?;
    let base = git
        .resolve(base)
        .context("--diff names no commit of this clone; fetch it, or check out with `fetch-depth: 0`")?;
    let merge_base =
        git.merge_base(&base).context("HEAD and --diff have no history in common here; fetch all of it")?;
    let at_base =
        |path: &str| git.file_at(&base, path).map(|bytes| text::decode(&bytes).into_owned()).unwrap_or_default();
    let mut problems = Problems::default();
    let config = Config::parse(&at_base(CONFIG_PATH), config::today(), &mut problems);
    problems.refuse_if_blocking().context("the base's configuration cannot be used")?;
    let (preamble, tree) = (at_base("audit-prompts/_preamble.md"), &project.tree);
    let known: BTreeSet<_> = git.blobs(&merge_base)?.iter().map(|blob| tree::name_of(&blob.path)).collect();
    let added = tree.files().iter().filter(|file| file.target() == file.path && !known.contains(&file.path));
    let mut changed = git.differing_from(&merge_base)?;
    changed.extend(added.map(|file| file.path.clone()));
    let mut prefix = "@diff/".to_owned();
    while tree.paths().any(|path| path.starts_with(&prefix)) {
        prefix.insert(0, '@');
    }
    let (mut walked, mut touched, mut served) = (Walked::default(), BTreeMap::new(), Vec::new());
    for path in changed.into_iter().filter(|path| Path::new(path).starts_with(target)) {
        let file = tree.file(&path).filter(|file| file.target() == file.path);
        let is_there = tree.root().join(&path).symlink_metadata().is_ok_and(|found| !found.is_dir());
        let before = git.file_at(&merge_base, &path);
        let placed = match file {
            _ if config.excludes(&path) => Err((true, "the base's configuration excludes it")),
            _ if tree::is_of_pool(&path) => Err((true, "a seed")),
            None if is_there || before.is_none() => Err((false, "a link or a submodule, which is never followed")),
            None => Ok(()),
            Some(file) => walk::obstacle(tree, file).map_or(Ok(()), |why| Err((false, why))),
        };
        if placed.is_ok() {
            let before = before.map(|bytes| readable(&bytes));
            let after = file.map(|file| tree.text(file)).transpose()?;
            let copy = scratch.join(format!("diff-{}", served.len()));
            let patch = text::patch(&path, before.as_deref(), after.as_deref(), 3);
            std::fs::write(
                &copy,
                if patch.is_empty() { "Only its mode or its line ends have changed.\n" } else { &patch },
            )?;
            touched.insert(
                path.clone(),
                stretches(before.as_deref().unwrap_or_default(), after.as_deref().unwrap_or_default()),
            );
            touched.insert(format!("{prefix}{path}"), marked_lines(&patch));
            served.push((format!("{prefix}{path}"), copy));
        }
        walked.add(path, placed);
    }
    (project.config, project.domains.preamble) = (config, preamble);
    project.tree.overlay(served)?;
    Ok((Diff { base, merge_base, prefix, touched }, walked.sorted()))
}

/// The old version, in a form that can be read to its end. What it was matters less than what has replaced it.
fn readable(bytes: &[u8]) -> String {
    let text = text::decode(bytes);
    if text::is_binary(&text, bytes.len()) || bytes.len() > 400_000 {
        return "(the old version is binary, or too large to show)\n".into();
    }
    text.split_inclusive('\n')
        .map(|line| if line.len() > 4000 { text::clip(line, 4000) + "\n" } else { line.into() })
        .collect()
}

/// The lines of a patch that add or remove one. Its context is code that the change did not touch.
fn marked_lines(patch: &str) -> Vec<(usize, usize)> {
    (1..).zip(patch.lines()).filter(|(_, line)| line.starts_with(['+', '-'])).map(|(at, _)| (at, at)).collect()
}

/// Where lines were only removed, the lines on either side stand for them.
fn stretches(before: &str, after: &str) -> Vec<(usize, usize)> {
    let diff = similar::TextDiff::from_lines(before, after);
    let changes =
        diff.ops().iter().filter(|change| change.tag() != similar::DiffTag::Equal).map(|change| change.new_range());
    changes
        .map(|lines| if lines.is_empty() { (lines.start, lines.start + 1) } else { (lines.start + 1, lines.end) })
        .collect()
}
