//! Hashes that change when a file may have.

use std::hash::{Hash, Hasher};
use std::path::Path;

use serde::Serialize;

/// Each number changes when what it stands for may have.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub struct Pulse {
    pub runs: u32,
    pub ledger: u32,
}

/// Hashes the name, the size and the time of each file in a folder.
pub fn hash_folder(folder: &Path, hasher: &mut impl Hasher) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        hash_file(&entry.path(), hasher);
    }
}

pub fn hash_file(path: &Path, hasher: &mut impl Hasher) {
    let metadata = path.metadata().ok();
    let stamp = metadata.map(|metadata| (metadata.len(), metadata.modified().ok()));
    (path, stamp).hash(hasher);
}
