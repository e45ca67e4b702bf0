//! The tree as it was in an earlier commit, in the repository and in each submodule that is checked out.

use std::collections::BTreeSet;

use anyhow::Result;

use super::paths::name_of;
use super::{Git, Tree};

pub struct Revision<'e> {
    git: &'e Git,
    commit: String,
    /// The innermost come first.
    submodules: Vec<Submodule>,
}

struct Submodule {
    /// The path ends with a slash.
    folder: String,
    git: Git,
    /// This is `None` if the submodule is new or its earlier commit was not fetched. All of its
    /// files then count as added.
    commit: Option<String>,
}

impl<'e> Revision<'e> {
    pub fn new(tree: &Tree, git: &'e Git, commit: &str) -> Self {
        let mut earlier = Self {
            git,
            commit: commit.to_owned(),
            submodules: Vec::new(),
        };
        for (path, git) in tree.submodules().collect::<Vec<_>>().into_iter().rev() {
            let pinned = earlier
                .locate(&path)
                .and_then(|(outer, commit, path)| outer.submodule_at(commit, path));
            let commit = pinned.and_then(|pinned| git.resolve(&pinned));
            earlier.submodules.insert(
                0,
                Submodule {
                    folder: format!("{path}/"),
                    git,
                    commit,
                },
            );
        }
        earlier
    }

    /// The repository that had this path, its commit, and the path within it.
    fn locate<'p>(&self, path: &'p str) -> Option<(&Git, &str, &'p str)> {
        match self
            .submodules
            .iter()
            .find_map(|inner| Some((inner, path.strip_prefix(&inner.folder)?)))
        {
            Some((inner, within)) => Some((&inner.git, inner.commit.as_deref()?, within)),
            None => Some((self.git, self.commit.as_str(), path)),
        }
    }

    pub fn file(&self, path: &str) -> Option<Vec<u8>> {
        self.locate(path)
            .and_then(|(git, commit, path)| git.file_at(commit, path))
    }

    /// The paths that have been added, edited or deleted since.
    pub fn changed(&self, tree: &Tree) -> Result<BTreeSet<String>> {
        let inner = self.submodules.iter().filter_map(|inner| {
            Some((inner.folder.as_str(), &inner.git, inner.commit.as_deref()?))
        });
        let mut known = BTreeSet::new();
        let mut changed = BTreeSet::new();
        for (folder, git, commit) in inner.chain([("", self.git, self.commit.as_str())]) {
            known.extend(
                git.blobs(commit)?
                    .iter()
                    .map(|blob| format!("{folder}{}", name_of(&blob.path))),
            );
            changed.extend(
                git.differing_from(commit)?
                    .iter()
                    .map(|path| format!("{folder}{path}")),
            );
        }
        let added = tree
            .files()
            .iter()
            .filter(|file| file.target() == file.path && !known.contains(&file.path));
        changed.extend(
            added
                .filter(|file| !file.is_log())
                .map(|file| file.path.clone()),
        );
        changed.retain(|path| {
            !self
                .submodules
                .iter()
                .any(|inner| inner.folder.strip_suffix('/') == Some(path))
        });
        Ok(changed)
    }
}
