//! Grave findings that no current statement shows. Neither asking again nor moving the code may be a way to lose one.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::hierarchy::Unit;
use super::staleness::Stray;
use super::statement::{Anchor, Finding};
use super::store::{self, Store};
use super::{Hash, Kind, Survey, UnitId};
use crate::record::Gravity;
use crate::tree::{self, File};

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
    pub resolved: Vec<Resolved>,
    /// By a grave finding's main quote, the files that had that text when it was found.
    #[serde(default)]
    pub copies: Copies,
}

pub type Copies = BTreeMap<String, BTreeSet<String>>;

/// A grave finding that a reviewer let go. It comes back if its code does.
#[derive(Clone, Serialize, Deserialize)]
pub struct Resolved {
    pub finding: Finding,
    /// Of the subject that it was last open in.
    pub subject: Hash,
    /// It was mended in a file that it quotes, not beside it.
    pub in_quoted_file: bool,
    /// The mend took the quoted code away.
    pub quote_removed: bool,
    /// The code had only left for another file. These had the same text all along, so it is in none of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_past: Option<BTreeSet<String>>,
}

/// The findings of an orphaned statement or of a review that was cut short, and those whose code has come back.
#[derive(Serialize)]
pub struct Loose {
    /// The file that holds them, from the data root.
    pub place: String,
    pub unit: UnitId,
    pub kind: Kind,
    pub is_orphan: bool,
    pub was_resolved: bool,
    /// The file that has the quoted code now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<String>,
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
        if !held.open.is_empty() || !held.resolved.is_empty() || !held.copies.is_empty() {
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
            was_resolved: false,
            moved_to: None,
            findings: said.findings.clone(),
        };
        let (mut loose, mut damaged) = (orphans.map(of_orphan).collect::<Vec<_>>(), Vec::new());
        for kind in kinds {
            let (held, more) = self.store.held(*kind)?;
            damaged.extend(more);
            for Held { unit, kind, open, resolved, .. } in held {
                let (place, now) = (place(unit, kind), self.find(&unit.to_string()).ok());
                let is_back = |each: &Resolved| match now {
                    Some(unit) => self.has_returned(each, unit),
                    None => each.quote_removed && !self.files_quoted_by(&each.finding).is_empty(),
                };
                let (back, away): (Vec<_>, Vec<_>) = resolved.into_iter().partition(is_back);
                let of = |was_resolved, moved_to, findings| Loose {
                    place: place.clone(),
                    unit,
                    kind,
                    is_orphan: now.is_none(),
                    was_resolved,
                    moved_to,
                    findings,
                };
                loose.extend([
                    of(false, None, open),
                    of(true, None, back.into_iter().map(|each| each.finding).collect()),
                ]);
                for Resolved { finding, moved_past, .. } in away {
                    let moved_to = moved_past.map(|past| &self.files_quoted_by(&finding) - &past).unwrap_or_default();
                    loose.extend(moved_to.into_iter().map(|path| of(true, Some(path), vec![finding.clone()])));
                }
            }
        }
        loose.iter_mut().for_each(|each| each.findings.retain(|finding| finding.severity >= least));
        loose.retain(|each| kinds.contains(&each.kind) && !each.findings.is_empty());
        Ok((loose, damaged))
    }

    /// `None` if nothing has changed since it was open, as when a rejected claim is given up.
    pub fn resolve(&self, finding: &Finding, then: Hash, now: Hash, copies: &Copies) -> Option<Resolved> {
        let in_quoted_file = !finding.anchors.iter().all(|anchor| self.is_as_quoted(anchor));
        let quote_removed = finding.anchors.first().is_some_and(|anchor| !self.has_quote(anchor));
        let past = main_quote(finding).and_then(|quote| copies.get(&quote)).cloned().unwrap_or_default();
        let has_moved = quote_removed && !self.files_quoted_by(finding).is_subset(&past);
        (in_quoted_file || then != now).then(|| Resolved {
            finding: finding.clone(),
            subject: then,
            in_quoted_file,
            quote_removed,
            moved_past: has_moved.then_some(past),
        })
    }

    /// What is known of these findings' quotes already, and for a new one, the files that have it today.
    pub fn copies(&self, open: &[Finding], known: &Copies) -> Copies {
        let of = |finding: &Finding| {
            let quote = main_quote(finding)?;
            let is_in_place = || finding.anchors.first().is_some_and(|anchor| self.has_quote(anchor));
            let files = known.get(&quote).cloned().or_else(|| is_in_place().then(|| self.files_quoted_by(finding)))?;
            Some((quote, files))
        };
        open.iter().filter_map(of).collect()
    }

    /// Whether what it was found in is back to the letter, so that no reviewer may let it go.
    pub fn is_as_found(&self, resolved: &Resolved, unit: &Unit) -> bool {
        match resolved.in_quoted_file {
            true => resolved.finding.anchors.iter().all(|anchor| self.is_as_quoted(anchor)),
            false => self.subject(unit).is_ok_and(|subject| subject.hash == resolved.subject),
        }
    }

    pub fn has_returned(&self, resolved: &Resolved, unit: &Unit) -> bool {
        let is_quoted_again = || resolved.finding.anchors.first().is_some_and(|anchor| self.has_quote(anchor));
        self.is_as_found(resolved, unit) || (resolved.quote_removed && is_quoted_again())
    }

    /// Those of the same extension that have its main quote.
    fn files_quoted_by(&self, finding: &Finding) -> BTreeSet<String> {
        let Some(anchor) = finding.anchors.first() else { return BTreeSet::new() };
        let is_alike = |file: &&File| Path::new(&file.path).extension() == Path::new(&anchor.path).extension();
        let holds = |file: &&File| self.sources.text(file).is_ok_and(|text| anchor.captured_excerpt.is_in(&text));
        self.sources.tree().files().par_iter().filter(is_alike).filter(holds).map(|file| file.path.clone()).collect()
    }

    fn has_quote(&self, anchor: &Anchor) -> bool {
        self.sources.text_at(&anchor.path).is_ok_and(|text| anchor.captured_excerpt.is_in(&text))
    }

    /// Whether the anchor's file is, to the letter, the one that was quoted.
    pub fn is_as_quoted(&self, anchor: &Anchor) -> bool {
        self.content(&anchor.path) == Ok(anchor.captured_excerpt.content_hash.0)
    }
}

fn main_quote(finding: &Finding) -> Option<String> {
    finding.anchors.first().map(|anchor| anchor.captured_excerpt.excerpt_hash.to_string())
}

impl Loose {
    pub fn origin(&self) -> String {
        match (&self.moved_to, self.is_orphan, self.was_resolved) {
            (Some(path), ..) => format!("code that has moved to {path}"),
            (None, true, _) => "a unit that is gone".into(),
            (None, false, true) => "code that has come back".into(),
            (None, false, false) => "a review that was cut short".into(),
        }
    }
}
