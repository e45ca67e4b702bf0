//! Gets patches from agents, writes them to the tree, and rolls them back if the tests fail.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::Subject;
use super::notes::Notes;
use crate::base::{digest, state_dir, text};
use crate::jobs::Project;
use crate::jobs::runner::{Runner, ScratchRun};
use crate::repo::spec::Tier;
use crate::run::{Patch, Task, Unit};

pub struct Fixer<'f> {
    pub project: &'f Project,
    pub runner: &'f Runner,
    pub notes: Notes,
}

/// What a patch does to one file.
#[derive(PartialEq)]
pub struct Rewrite {
    path: String,
    /// This is `None` for a new file.
    before: Option<String>,
    after: String,
}

pub enum Applied {
    Kept,
    RolledBack(anyhow::Error),
}

impl Fixer<'_> {
    /// Asks for the patches that the notes lack. Returns why each that is still missing is, by ID.
    pub fn propose(&mut self, findings: &[Subject]) -> Result<BTreeMap<String, String>> {
        let is_wanted = |finding: &&Subject| {
            self.notes.patch(&finding.id).is_none() && self.check_unchanged(finding).is_ok()
        };
        let wanted: Vec<_> = findings.iter().filter(is_wanted).collect();
        ensure!(
            wanted.is_empty() || self.runner.has_engine(),
            "`fix` needs a model; choose one, such as --engine claude"
        );
        let unit = |finding: &&Subject| {
            let task = Task::Fix {
                finding: finding.shown.clone(),
            };
            Unit {
                tier: Tier::Deep,
                ..Unit::new(format!("fix-{}", finding.id), task, None)
            }
        };
        let scratch = ScratchRun::new(self.project, wanted.iter().map(unit).collect())?;
        let units = &scratch.run.plan.units;
        self.runner
            .work(&scratch.run, self.project, &Vec::from_iter(units))?;

        let mut why_missing = BTreeMap::new();
        for (finding, unit) in wanted.iter().zip(units) {
            let tally = scratch.run.tally(unit).unwrap_or_default();
            if let Some(patch) = tally.patch {
                self.notes.add_patch(&finding.id, patch);
            } else {
                let said =
                    |covered| format!("the agent never called `propose_fix`, and said: {covered}");
                let why = tally
                    .stop
                    .map(|stop| stop.detail)
                    .or(tally.covered.map(said));
                why_missing.insert(finding.id.clone(), why.unwrap_or_default());
            }
        }
        self.notes.save()?;
        Ok(why_missing)
    }

    /// The finding's patch, if it has one, and what that would do to the tree as it is now.
    pub fn prepare(&self, finding: &Subject) -> Result<Option<(Patch, Vec<Rewrite>)>> {
        self.check_unchanged(finding)?;
        let Some(patch) = self.notes.patch(&finding.id) else {
            return Ok(None);
        };
        Ok(Some((patch.clone(), self.rewrites(patch)?)))
    }

    pub fn rewrites(&self, patch: &Patch) -> Result<Vec<Rewrite>> {
        let mut rewrites = BTreeMap::<&str, Rewrite>::new();
        for edit in &patch.edits {
            ensure!(
                edit.has_plain_path(),
                "the patch names a path that leaves the tree"
            );
            let edited = |text: Option<&str>| {
                let edited = edit.applied_to(text).ok();
                edited.with_context(|| {
                    format!("an earlier fix has changed those lines of {}", edit.path)
                })
            };
            if let Some(rewrite) = rewrites.get_mut(edit.path.as_str()) {
                rewrite.after = edited(Some(&rewrite.after))?;
            } else {
                let before = self.read_unchanged(&edit.path)?;
                let after = edited(before.as_deref())?;
                rewrites.insert(
                    &edit.path,
                    Rewrite {
                        path: edit.path.clone(),
                        before,
                        after,
                    },
                );
            }
        }
        Ok(rewrites.into_values().collect())
    }

    /// Writes the files, and keeps them only if the tests then pass.
    pub fn apply(&mut self, id: &str, rewrites: &[Rewrite]) -> Result<Applied> {
        let root = self.project.tree.root();
        let parents = rewrites
            .iter()
            .flat_map(|rewrite| Path::new(&rewrite.path).ancestors().skip(1));
        let new_folders: BTreeSet<_> = parents
            .map(|folder| root.join(folder))
            .filter(|folder| !folder.exists())
            .collect();
        if let Err(error) = self.write_and_test(rewrites) {
            // Every file is restored, even if an earlier one cannot be.
            let restored: Vec<_> = rewrites.iter().map(|rewrite| rewrite.undo(root)).collect();
            for folder in new_folders.iter().rev() {
                // A folder that someone has put a file in stays.
                let _ = std::fs::remove_dir(folder);
            }
            restored.into_iter().collect::<Result<()>>()?;
            return Ok(Applied::RolledBack(error));
        }
        let written = rewrites
            .iter()
            .map(|rewrite| (&rewrite.path, &rewrite.after));
        self.notes.add_applied(id, written);
        self.notes.save()?;
        Ok(Applied::Kept)
    }

    fn write_and_test(&self, rewrites: &[Rewrite]) -> Result<()> {
        for rewrite in rewrites {
            state_dir::rewrite(
                &self.project.tree.root().join(&rewrite.path),
                rewrite.after.as_bytes(),
            )?;
        }
        self.runner.run_tests(self.project)
    }

    /// An entry that a person filed may name no file.
    fn check_unchanged(&self, finding: &Subject) -> Result<()> {
        if !finding.path.is_empty() {
            self.read_unchanged(&finding.path)?;
        }
        Ok(())
    }

    /// The file's text, or `None` for a new file. It fails if someone else has changed the file.
    fn read_unchanged(&self, path: &str) -> Result<Option<String>> {
        let tree = &self.project.tree;
        let expected_hash = self.notes.expected_hash(path);
        if expected_hash.is_none() && tree.has_room_for(path) {
            return Ok(None);
        }
        let is_listed = tree
            .file(path)
            .is_some_and(|file| file.target() == file.path);
        let file = tree.root().join(path);
        if (is_listed || self.notes.has_created(path))
            && let Ok(bytes) = std::fs::read(&file)
            && !file.is_symlink()
            && expected_hash == Some(&digest::sha256(&bytes))
        {
            let text = String::from_utf8(bytes)
                .ok()
                .with_context(|| format!("{path} is not UTF-8; fix it by hand"))?;
            return Ok(Some(text));
        }
        bail!(
            "{path} has changed since the run, or git ignores it; name the finding by its key, or scan again"
        )
    }
}

impl Rewrite {
    pub fn diff(&self) -> String {
        text::patch(&self.path, self.before.as_deref(), Some(&self.after), 3)
    }

    fn undo(&self, root: &Path) -> Result<()> {
        let path = &self.path;
        let file = root.join(path);
        let before = self.before.as_deref().map(str::as_bytes);
        let now = std::fs::read(&file).ok();
        if now.as_deref() == before {
            return Ok(());
        }
        ensure!(
            now.as_deref() == Some(self.after.as_bytes()),
            "the tests fail with the fix, but {path} was edited while they ran, \
             so it is left as it is; undo the patch by hand"
        );
        let restored = match before {
            Some(bytes) => state_dir::rewrite(&file, bytes),
            None => std::fs::remove_file(&file).map_err(Into::into),
        };
        restored.with_context(|| {
            format!("a fix of {path} could not be rolled back; restore it with git")
        })
    }
}
