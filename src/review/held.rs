//! Grave findings that no current statement shows. Neither asking again nor moving the code may be a way to lose one.

use std::io::ErrorKind;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::staleness::Stray;
use super::statement::{Anchor, Finding};
use super::store::{self, Store};
use super::{Hash, Kind, Survey, UnitId};
use crate::record::Gravity;
use crate::tree;

const LANE: &str = "held";

/// What is held for one unit and kind.
#[derive(Serialize, Deserialize)]
pub struct Held {
    pub unit: UnitId,
    pub kind: Kind,
    /// Of the subject that was last being reviewed.
    pub subject: Hash,
    /// From a review that was cut short.
    pub open: Vec<Finding>,
    /// These come back if their code does.
    pub resolved: Vec<Finding>,
}

/// The findings of a review that was cut short, or of an orphaned statement.
#[derive(Serialize)]
pub struct Loose {
    /// The file that holds them, from the data root.
    pub place: String,
    pub unit: UnitId,
    pub kind: Kind,
    pub is_orphan: bool,
    pub findings: Vec<Finding>,
}

pub fn place(unit: UnitId, kind: Kind) -> String {
    format!("{LANE}/{kind}/{}.json", unit.key())
}

impl Store {
    /// What can be read, and the path from the data root of each file that cannot.
    pub fn held(&self, kind: Kind) -> Result<(Vec<Held>, Vec<String>)> {
        let (mut held, mut damaged) = (Vec::new(), Vec::new());
        for path in store::json_files(&self.root.join(LANE).join(kind.word()))? {
            match store::bytes_of(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
                Some(read) => held.push(read),
                None => damaged.push(tree::name_of(path.strip_prefix(&self.root).unwrap_or(&path))),
            }
        }
        Ok((held, damaged))
    }

    pub fn hold(&self, held: &Held) -> Result<()> {
        let place = place(held.unit, held.kind);
        if !held.open.is_empty() || !held.resolved.is_empty() {
            return self.put(&place, &serde_json::to_vec_pretty(held)?);
        }
        let removed =
            std::fs::remove_file(self.root.join(&place)).err().filter(|error| error.kind() != ErrorKind::NotFound);
        removed.map_or(Ok(()), Err).with_context(|| format!("cannot delete {place} in {}", self.root.display()))
    }
}

impl Survey<'_> {
    /// Those at least this grave, and the held files that are damaged.
    pub fn loose(&self, strays: &[Stray], kinds: &[Kind], least: Gravity) -> Result<(Vec<Loose>, Vec<String>)> {
        let orphans = strays.iter().filter_map(|stray| Some((stray.path, stray.statement?)));
        let of_orphan = |(place, said): (&str, &super::statement::Statement)| Loose {
            place: place.to_owned(),
            unit: said.unit.id,
            kind: said.kind,
            is_orphan: true,
            findings: said.findings.clone(),
        };
        let (mut loose, mut damaged) = (orphans.map(of_orphan).collect::<Vec<_>>(), Vec::new());
        for kind in kinds {
            let (held, more) = self.store.held(*kind)?;
            damaged.extend(more);
            for Held { unit, kind, open, .. } in held.into_iter().filter(|held| !held.open.is_empty()) {
                let is_orphan = self.find(&unit.to_string()).is_err();
                loose.push(Loose { place: place(unit, kind), unit, kind, is_orphan, findings: open });
            }
        }
        loose.iter_mut().for_each(|each| each.findings.retain(|finding| finding.severity >= least));
        loose.retain(|each| kinds.contains(&each.kind) && !each.findings.is_empty());
        Ok((loose, damaged))
    }

    /// Whether the anchor's file is, to the letter, the one that was quoted.
    pub fn is_as_quoted(&self, anchor: &Anchor) -> bool {
        self.content(&anchor.path) == Ok(anchor.captured_excerpt.content_hash.0)
    }
}

impl Loose {
    pub fn origin(&self) -> &'static str {
        if self.is_orphan { "a unit that is gone" } else { "a review that was cut short" }
    }
}
