//! The outlines of earlier runs. Losing them costs only time.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bytes::Bytes;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::outline::{Outline, Stored};
use crate::base::state_dir;

/// Another release may parse differently.
const PREFIX: &str = concat!("outlines-3-", env!("CARGO_PKG_VERSION"));

/// A large cache is several files, so that they load side by side.
const OUTLINES_PER_PART: usize = 5000;

pub type Key = [u8; 16];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Keys {
    /// A hash of the file's path and metadata, which finds it without reading it.
    pub stamp: Option<Key>,
    /// A hash of its language and its text.
    pub content: Key,
}

pub struct Cache {
    folder: Option<PathBuf>,
    entries: Vec<(Keys, Outline)>,
    by_stamp: HashMap<Key, usize>,
    /// It is needed only when a file has changed.
    by_content: OnceLock<HashMap<Key, usize>>,
}

impl Cache {
    pub fn open(root: &Path) -> Self {
        let name = format!("code-map/{}", state_dir::name_for(&root.to_string_lossy()));
        let folder = state_dir::folder(&name).ok();
        let parts: Vec<_> = folder.iter().flat_map(|folder| parts(folder, 0)).collect();
        let entries: Vec<_> = parts
            .par_iter()
            .filter_map(|part| read_part(part))
            .flatten_iter()
            .collect();
        let mut by_stamp = HashMap::with_capacity(entries.len());
        for (index, (keys, _)) in entries.iter().enumerate() {
            by_stamp.extend(keys.stamp.map(|stamp| (stamp, index)));
        }
        Self {
            folder,
            entries,
            by_stamp,
            by_content: OnceLock::new(),
        }
    }

    pub fn with_stamp(&self, stamp: &Key) -> Option<&(Keys, Outline)> {
        Some(&self.entries[*self.by_stamp.get(stamp)?])
    }

    pub fn with_content(&self, content: &Key) -> Option<&Outline> {
        let by_content = self.by_content.get_or_init(|| {
            let contents = self.entries.iter().map(|(keys, _)| keys.content);
            contents.zip(0..).collect()
        });
        Some(&self.entries[*by_content.get(content)?].1)
    }

    pub fn save(&self, outlines: &[(Keys, &Outline)]) -> Option<()> {
        let folder = self.folder.as_ref()?;
        let chunks = outlines.par_chunks(OUTLINES_PER_PART);
        let surplus: Vec<_> = parts(folder, chunks.len()).collect();
        chunks
            .enumerate()
            .try_for_each(|(number, chunk)| write_part(&part(folder, number), chunk))?;
        surplus
            .iter()
            .try_for_each(|part| std::fs::remove_file(part).ok())
    }
}

fn part(folder: &Path, number: usize) -> PathBuf {
    folder.join(format!("{PREFIX}-{number}"))
}

/// The parts that are there, from this number on.
fn parts(folder: &Path, first: usize) -> impl Iterator<Item = PathBuf> {
    (first..)
        .map(move |number| part(folder, number))
        .take_while(|part| part.exists())
}

fn read_part(path: &Path) -> Option<Vec<(Keys, Outline)>> {
    let bytes = Bytes::from(state_dir::read_summed(path)?);
    let stored: Vec<(Keys, Stored)> = postcard::from_bytes(&bytes).ok()?;
    let entries = stored
        .into_iter()
        .map(|(keys, stored)| (keys, stored.within(&bytes)));
    Some(entries.collect())
}

fn write_part(path: &Path, outlines: &[(Keys, &Outline)]) -> Option<()> {
    let stored: Vec<_> = outlines
        .iter()
        .map(|(keys, outline)| (keys, outline.stored()))
        .collect();
    state_dir::write_summed(path, postcard::to_stdvec(&stored).ok()?).ok()
}
