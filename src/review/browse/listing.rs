//! The files that may be shown and the secrets that may not, as of the last listing of the tree.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;

use super::folders::Paths;
use crate::base::text::{Secret, Secrets};
use crate::jobs::Project;
use crate::repo::tree::{CONFIG_PATH, File, Tree};

pub struct Listing {
    pub project: Project,
    /// What an agent would be served, and nothing more.
    pub paths: Paths,
    pub secrets: Arc<Secrets>,
    /// A secret that has left the tree may still be in a finding, so none is dropped.
    matched: BTreeSet<Secret>,
    /// How many files were edited, added or removed since the listing before.
    pub changed: usize,
    taken: SystemTime,
}

/// Lets a survey own a listing's tree.
pub struct ListedTree(pub Arc<Listing>);

impl std::ops::Deref for ListedTree {
    type Target = Tree;

    fn deref(&self) -> &Tree {
        self.0.tree()
    }
}

impl Listing {
    /// Reads only the files that have changed since `before`, unless the checks for secrets may
    /// have.
    pub fn take(root: &Path, before: Option<&Self>) -> Result<Self> {
        let taken = SystemTime::now();
        let (project, problems) = Project::inspect(root, false)?;
        // A spec that cannot be read may hold a check for secrets. One that breaks later loses none
        // that are known.
        if before.is_none() {
            problems.refuse_if_blocking()?;
        }
        let tree = &project.tree;
        let earlier = |file: &File| before.and_then(|before| before.tree().file(&file.path));
        let is_settled =
            |old: &&File| before.is_some_and(|before| old.cache_key(before.taken).is_some());
        let has_changed = |file: &&File| {
            earlier(file)
                .filter(is_settled)
                .is_none_or(|old| !old.is_same_version(file))
        };
        let changed: Vec<_> = tree.files().iter().filter(has_changed).collect();
        let kept = tree
            .files()
            .iter()
            .filter(|file| earlier(file).is_some())
            .count();
        let removed = before.map_or(0, |before| before.tree().files().len() - kept);
        let mut matched = before
            .map(|before| before.matched.clone())
            .unwrap_or_default();
        let has_same_setup = before.is_some_and(|before| {
            let old = setup_files(&before.project);
            let new = setup_files(&project);
            old.len() == new.len()
                && old
                    .iter()
                    .zip(new)
                    .all(|(old, new)| old.is_same_version(new))
        });
        if has_same_setup {
            matched.extend(project.secrets_in(&tree.restamped(changed.iter().copied()))?);
        } else {
            matched.extend(project.secrets_in(tree)?);
        }
        Ok(Self {
            paths: Paths::new(
                tree.visible_to_agents()
                    .into_iter()
                    .map(|file| file.path.clone())
                    .collect(),
            ),
            secrets: Arc::new(Secrets::new(&matched)?),
            changed: changed.len() + removed,
            matched,
            taken,
            project,
        })
    }

    pub fn tree(&self) -> &Tree {
        &self.project.tree
    }

    /// A tree of one file as it is now, which may be newer than the listing.
    pub fn now(&self, path: &str) -> Tree {
        let file = if self.paths.has(path) {
            self.tree().file(path)
        } else {
            None
        };
        self.tree().restamped(file)
    }

    /// The known secrets, and any that have been written to this part of the tree since it was
    /// listed.
    pub fn secrets_with(&self, part: &Tree) -> Result<Arc<Secrets>> {
        let is_known = |file: &File| {
            self.tree()
                .file(&file.path)
                .is_some_and(|listed| listed.is_same_version(file))
        };
        if part.files().iter().all(is_known) {
            return Ok(Arc::clone(&self.secrets));
        }
        Secrets::new(self.matched.iter().chain(&self.project.secrets_in(part)?)).map(Arc::new)
    }
}

fn setup_files(project: &Project) -> Vec<&File> {
    let paths = project
        .specs
        .iter()
        .map(|spec| spec.path.as_str())
        .chain([CONFIG_PATH]);
    paths.filter_map(|path| project.tree.file(path)).collect()
}
