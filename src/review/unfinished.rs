//! The critical and high findings of reviews that were cut short. Asking again must not be a way to lose them.

use std::io::ErrorKind;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::statement::Finding;
use super::store::{self, Store};
use super::{Hash, Kind, UnitId};

const LANE: &str = "unfinished";

#[derive(Serialize, Deserialize)]
pub struct Unfinished {
    pub unit: UnitId,
    pub path: String,
    pub kind: Kind,
    /// Of the subject that was being reviewed.
    pub subject: Hash,
    pub findings: Vec<Finding>,
}

fn place(unit: UnitId, kind: Kind) -> String {
    format!("{LANE}/{kind}/{}.json", unit.key())
}

impl Store {
    pub fn unfinished(&self, kind: Kind) -> Result<Vec<Unfinished>> {
        let read = |path: &std::path::PathBuf| {
            let read = store::bytes_of(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            read.ok_or_else(|| anyhow!("{} is damaged; read what it found, and delete it", path.display()))
        };
        store::json_files(&self.root.join(LANE).join(kind.word()))?.iter().map(read).collect()
    }

    pub fn keep_unfinished(&self, unfinished: &Unfinished) -> Result<()> {
        self.put(&place(unfinished.unit, unfinished.kind), &serde_json::to_vec_pretty(unfinished)?)
    }

    /// Once a statement has answered for them.
    pub fn forget_unfinished(&self, unit: UnitId, kind: Kind) -> Result<()> {
        let path = self.root.join(place(unit, kind));
        let removed = std::fs::remove_file(&path).err().filter(|error| error.kind() != ErrorKind::NotFound);
        removed.map_or(Ok(()), Err).with_context(|| format!("cannot delete {}", path.display()))
    }
}
