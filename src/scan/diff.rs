//! A change, from local git: each changed file's diff is served as a file of its own, deletions included.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::walk;
use crate::audit::Project;
use crate::config::{self, Config};
use crate::problem::Problems;
use crate::record::{Diff, Walked};
use crate::text;
use crate::tree::{self, CONFIG_PATH};

/// Nothing that the change itself says narrows or steers its scan, so the whole set-up is the base's.
/// That includes the rules, since one that calls a line a secret has it masked.
pub fn prepare(project: &mut Project, base: &str, target: &str, scratch: &Path) -> Result<(Diff, Walked)> {
    let git = project.tree.git().context("--diff needs a git repository")?;
    let base = git
        .resolve(base)
        .context("--diff names no commit of this clone; fetch it, or check out with `fetch-depth: 0`")?;
    let merge_base =
        git.merge_base(&base).context("HEAD and --diff have no history in common here; fetch all of it")?;
    let mut problems = Problems::default();
    let settings = git.file_at(&base, CONFIG_PATH).unwrap_or_default();
    let config = Config::parse(&text::decode(&settings), config::today(), &mut problems);
    problems.refuse_if_blocking().context("the base's configuration cannot be used")?;
    let (tree, exported) = (&project.tree, scratch.join("base"));
    git.export(&base, &exported)?;
    let (as_based, _) = Project::inspect(&exported, false)?;
    ensure!(
        as_based.tree.root() == exported.canonicalize()?,
        "the temporary directory is inside a repository; set TMPDIR to one that is not"
    );
    let known: BTreeSet<_> = git.blobs(&merge_base)?.iter().map(|blob| tree::name_of(&blob.path)).collect();
    let added = tree.files().iter().filter(|file| file.target() == file.path && !known.contains(&file.path));
    let mut changed = git.differing_from(&merge_base)?;
    changed.extend(added.map(|file| file.path.clone()));
    let mut prefix = "@diff/".to_owned();
    while tree.paths().any(|path| path.starts_with(&prefix)) {
        prefix.insert(0, '@');
    }
    let (mut walked, mut patches, mut served) = (Walked::default(), Vec::new(), Vec::new());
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
            patches.push((path.clone(), patch));
            served.push((format!("{prefix}{path}"), copy));
        }
        walked.add(path, placed);
    }
    project.set_up_as(as_based);
    let touched = touched(&patches, &prefix);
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

/// The lines that the change writes, in each file, and those that it writes or removes, in each file's diff.
/// One that was only moved, as all those of a renamed file are, is older code.
fn touched(patches: &[(String, String)], prefix: &str) -> BTreeMap<String, Vec<(usize, usize)>> {
    let signed = |sign: char| -> HashSet<_> {
        patches
            .iter()
            .flat_map(|(_, patch)| hunks(patch))
            .filter_map(|(_, line)| line.strip_prefix(sign))
            .map(str::trim)
            .collect()
    };
    let (added, removed, mut touched) = (signed('+'), signed('-'), BTreeMap::<_, Vec<(usize, usize)>>::new());
    let mut mark = |path: String, line: usize| {
        let stretches = touched.entry(path).or_default();
        match stretches.last_mut() {
            Some((_, last)) if *last + 1 == line => *last = line,
            _ => stretches.push((line, line)),
        }
    };
    for (path, patch) in patches {
        let mut in_file = 0;
        for (in_diff, line) in hunks(patch) {
            match line.split_at_checked(1) {
                Some(("@", header)) => {
                    in_file = header
                        .split('+')
                        .nth(1)
                        .and_then(|range| range.split([',', ' ']).next()?.parse().ok())
                        .unwrap_or(0)
                }
                Some(("+", text)) if !removed.contains(text.trim()) => {
                    mark(path.clone(), in_file);
                    mark(format!("{prefix}{path}"), in_diff);
                }
                Some(("-", text)) if !added.contains(text.trim()) => mark(format!("{prefix}{path}"), in_diff),
                _ => {}
            }
            in_file += usize::from(line.starts_with(['+', ' ']));
        }
    }
    touched
}

/// A patch's lines from its first hunk on, with their numbers.
fn hunks(patch: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(patch.lines()).skip_while(|(_, line)| !line.starts_with("@@"))
}
