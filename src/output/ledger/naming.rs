//! Finds a repository's local ledger, wherever the repository is moved or checked out.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::Result;

use crate::base::{digest, state_dir};
use crate::repo::tree::Git;

/// Each file here is named after a sign of a repository, and holds the name of its ledger.
const SIGNS: &str = "ledger-names";

pub(super) struct Naming {
    /// The repository's signs, the surest first.
    signs: Vec<String>,
    name: String,
}

impl Naming {
    pub fn of(root: &Path) -> Result<Self> {
        let signs = signs(root);
        let folder = state_dir::path()?.join(SIGNS);
        let noted = |sign: &String| std::fs::read_to_string(folder.join(sign)).ok();
        let is_name =
            |name: &String| name.len() == 12 && name.bytes().all(|it| it.is_ascii_hexdigit());
        let name = signs.iter().filter_map(noted).find(is_name);
        Ok(Self {
            name: name.unwrap_or_else(|| signs[0].clone()),
            signs,
        })
    }

    pub fn path(&self) -> Result<PathBuf> {
        path_of(&self.name)
    }

    /// Lets each of the repository's signs lead to this ledger from now on.
    pub fn note(&self) -> Result<()> {
        let folder = state_dir::folder(SIGNS)?;
        for note in self.signs.iter().map(|sign| folder.join(sign)) {
            if !note.exists() {
                state_dir::write(&note, self.name.as_bytes())?;
            }
        }
        Ok(())
    }
}

/// Where version 0.1.0 kept the ledger of this path.
pub(super) fn released_path(root: &Path) -> Result<PathBuf> {
    path_of(&state_dir::name_for(&root.to_string_lossy()))
}

fn path_of(name: &str) -> Result<PathBuf> {
    Ok(state_dir::path()?.join(format!("ledgers/{name}.jsonl")))
}

/// The folder that holds the history stays the same through moves, work trees and rewritten
/// commits. The first commit stays the same through copies and clones. There is always one sign.
fn signs(root: &Path) -> Vec<String> {
    let git = Git::open(root);
    let prefix = git
        .as_ref()
        .and_then(|git| git.prefix().ok())
        .unwrap_or_default();
    let history = git.as_ref().and_then(Git::common_folder);
    let mut signs = Vec::new();
    if let Some(birth) = history.as_deref().and_then(birth_of) {
        signs.push(digest::key(&["history", &birth, &prefix]));
    }
    if let Some(git) = &git {
        // Two projects may have grown from one starter, and then only their origins differ.
        let origin = git.origin().unwrap_or_default();
        let first = git.first_commit();
        signs.extend(first.map(|commit| digest::key(&["commit", &commit, &origin, &prefix])));
        // A shallow clone has another first commit.
        if !origin.is_empty() {
            signs.push(digest::key(&["origin", &origin, &prefix]));
        }
    }
    // The root itself outlasts `git init`.
    signs.extend(birth_of(root).map(|birth| digest::key(&["root folder", &birth])));
    if signs.is_empty() {
        signs.push(digest::key(&["path", &root.to_string_lossy()]));
    }
    signs
}

/// A system gives a deleted folder's number to a new one, so the time that it was made counts too.
fn birth_of(folder: &Path) -> Option<String> {
    let metadata = folder.metadata().ok()?;
    let made = metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    #[cfg(unix)]
    let number = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(not(unix))]
    let number = 0;
    Some(format!("{number} {}", made.as_nanos()))
}
