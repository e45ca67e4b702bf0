//! Severe findings that no current statement shows. Neither a second review nor moving the code may
//! lose one.

use std::io::ErrorKind;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::CodeUnit;
use super::moves::Copies;
use super::staleness::Stray;
use super::statement::{Anchor, Finding, Statement};
use super::store::{self, Store};
use super::{Hash, Kind, Survey, UnitId};
use crate::base::text::{Secret, Secrets};
use crate::checks::{self, Check};
use crate::repo::tree;
use crate::run::ReviewSeverity;

const FOLDER: &str = "held";

/// What is held for one unit and kind.
#[derive(Serialize, Deserialize)]
pub struct Held {
    pub unit: UnitId,
    pub kind: Kind,
    /// The hash of the subject that was last under review.
    pub subject: Hash,
    /// The findings of a review that was cut short.
    pub open: Vec<Finding>,
    pub resolved: Vec<Resolved>,
    /// The copies of the code that the statement's severe findings quote.
    #[serde(default)]
    pub copies: Copies,
}

/// A severe finding that a reviewer resolved. It comes back if its code does.
#[derive(Clone, Serialize, Deserialize)]
pub struct Resolved {
    pub finding: Finding,
    /// The hash of the subject that it was last open in.
    pub subject: Hash,
    /// The fix changed a file that the finding quotes.
    pub in_quoted_file: bool,
    /// The fix removed the quoted code.
    pub quote_removed: bool,
    /// If the code had only moved, these are its places from before the move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<Copies>,
}

/// The findings of an orphaned statement or of a review that was cut short, and those whose code
/// has come back.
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

#[derive(Default)]
pub struct LooseFindings {
    pub groups: Vec<Loose>,
    /// The held files that cannot be read, from the data root.
    pub damaged: Vec<String>,
}

/// The held files of one kind of review.
pub struct HeldFiles {
    pub held: Vec<Held>,
    /// Those that cannot be read, from the data root.
    pub damaged: Vec<String>,
}

/// The path of a unit's held file, from the data root.
pub fn place(unit: UnitId, kind: Kind) -> String {
    format!("{FOLDER}/{kind}/{}.json", unit.key())
}

impl Store {
    pub fn held(&self, kind: Kind) -> Result<HeldFiles> {
        let mut held = Vec::new();
        let mut damaged = Vec::new();
        for path in store::json_files(&self.root.join(FOLDER).join(kind.word()))? {
            match store::bytes_of(&path)
                .ok()
                .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            {
                Some(read) => held.push(read),
                None => damaged.push(tree::name_of(
                    path.strip_prefix(&self.root).unwrap_or(&path),
                )),
            }
        }
        Ok(HeldFiles { held, damaged })
    }

    /// The secrets in the code that findings quote, which may have left the tree since.
    pub fn quoted_secrets(&self, checks: &[&Check]) -> Result<Vec<Secret>> {
        let mut held = Vec::new();
        for kind in Kind::ALL {
            held.extend(self.held(kind)?.held);
        }
        let stated = self.statements().flat_map(|statement| &statement.findings);
        let held = held.iter().flat_map(|held| {
            held.resolved
                .iter()
                .map(|each| &each.finding)
                .chain(&held.open)
        });
        let anchors = stated.chain(held).flat_map(|finding| &finding.anchors);
        Ok(anchors
            .flat_map(|at| checks::secrets_in(checks, &at.path, &at.captured_excerpt.text))
            .collect())
    }

    /// Masks the statements for showing, and returns the secrets: those in the tree, and those that
    /// only a quote still has.
    pub fn mask_secrets(&mut self, in_tree: Vec<Secret>, checks: &[&Check]) -> Result<Secrets> {
        let quoted = self.quoted_secrets(checks)?;
        let secrets = Secrets::new(in_tree.iter().chain(&quoted))?;
        self.mask(&secrets);
        Ok(secrets)
    }

    pub fn hold(&self, held: &Held) -> Result<()> {
        let place = place(held.unit, held.kind);
        if !held.open.is_empty() || !held.resolved.is_empty() || !held.copies.is_empty() {
            return self.put(&place, &serde_json::to_vec_pretty(held)?);
        }
        match std::fs::remove_file(self.root.join(&place)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => {
                removed.with_context(|| format!("cannot delete {place} in {}", self.root.display()))
            }
        }
    }
}

impl Survey<'_> {
    /// The loose findings of these kinds that are at least this severe.
    pub fn loose(
        &self,
        strays: &[Stray],
        kinds: &[Kind],
        least: ReviewSeverity,
    ) -> Result<LooseFindings> {
        let orphans = strays
            .iter()
            .filter_map(|stray| Some(Loose::of_orphan(stray.path, stray.statement?)));
        let mut groups: Vec<_> = orphans.collect();
        let mut damaged = Vec::new();
        for kind in kinds {
            let files = self.store.held(*kind)?;
            damaged.extend(files.damaged);
            for held in files.held {
                if !held.open.is_empty() || !held.resolved.is_empty() {
                    groups.extend(self.loose_in(held));
                }
            }
        }
        for group in &mut groups {
            group.findings.retain(|finding| finding.severity >= least);
        }
        groups.retain(|group| kinds.contains(&group.kind) && !group.findings.is_empty());
        Ok(LooseFindings { groups, damaged })
    }

    fn loose_in(
        &self,
        Held {
            unit,
            kind,
            open,
            resolved,
            ..
        }: Held,
    ) -> Vec<Loose> {
        let now = self.find(&unit.to_string()).ok();
        let is_back = |each: &Resolved| match now {
            Some(unit) => self.has_returned(each, unit),
            None => each.quote_removed && self.is_quoted_anywhere(&each.finding),
        };
        let (back, away): (Vec<_>, Vec<_>) = resolved.into_iter().partition(is_back);
        let group = |findings| Loose {
            place: place(unit, kind),
            unit,
            kind,
            is_orphan: now.is_none(),
            was_resolved: true,
            moved_to: None,
            findings,
        };
        let back = back.into_iter().map(|each| each.finding).collect();
        let mut groups = vec![
            Loose {
                was_resolved: false,
                ..group(open)
            },
            group(back),
        ];
        for Resolved {
            finding,
            moved_from,
            ..
        } in away
        {
            let Some(copies) = moved_from else { continue };
            for path in self.destinations(&finding, &copies) {
                groups.push(Loose {
                    moved_to: Some(path),
                    ..group(vec![finding.clone()])
                });
            }
        }
        groups
    }

    /// Returns `None` if nothing has changed since the finding was open, as when a rejected claim
    /// is given up.
    pub fn resolve(
        &self,
        finding: &Finding,
        then: Hash,
        now: Hash,
        copies: &Copies,
    ) -> Option<Resolved> {
        let in_quoted_file = !finding
            .anchors
            .iter()
            .all(|anchor| self.is_as_quoted(anchor));
        let quote_removed = finding
            .anchors
            .first()
            .is_some_and(|anchor| !self.has_quote(anchor));
        let has_moved = || !self.destinations(finding, copies).is_empty();
        (in_quoted_file || then != now).then(|| Resolved {
            finding: finding.clone(),
            subject: then,
            in_quoted_file,
            quote_removed,
            moved_from: has_moved().then(|| copies.clone()),
        })
    }

    /// Whether the code is exactly as it was when the finding was open, so that no reviewer may
    /// resolve it.
    pub fn is_as_found(&self, resolved: &Resolved, unit: &CodeUnit) -> bool {
        if resolved.in_quoted_file {
            resolved
                .finding
                .anchors
                .iter()
                .all(|anchor| self.is_as_quoted(anchor))
        } else {
            self.subject(unit)
                .is_ok_and(|subject| subject.hash == resolved.subject)
        }
    }

    pub fn has_returned(&self, resolved: &Resolved, unit: &CodeUnit) -> bool {
        let is_quoted_again = || {
            resolved
                .finding
                .anchors
                .first()
                .is_some_and(|anchor| self.has_quote(anchor))
        };
        self.is_as_found(resolved, unit) || (resolved.quote_removed && is_quoted_again())
    }

    fn has_quote(&self, anchor: &Anchor) -> bool {
        self.sources
            .text_at(&anchor.path)
            .is_ok_and(|text| anchor.captured_excerpt.is_in(&text))
    }

    /// Whether the anchor's file is exactly the one that was quoted.
    pub fn is_as_quoted(&self, anchor: &Anchor) -> bool {
        self.content(&anchor.path) == Ok(anchor.captured_excerpt.content_hash.0)
    }
}

impl Loose {
    fn of_orphan(place: &str, statement: &Statement) -> Self {
        Self {
            place: place.to_owned(),
            unit: statement.unit.id,
            kind: statement.kind,
            is_orphan: true,
            was_resolved: false,
            moved_to: None,
            findings: statement.findings.clone(),
        }
    }

    pub fn origin(&self) -> String {
        match (&self.moved_to, self.is_orphan, self.was_resolved) {
            (Some(path), ..) => format!("code that has moved to {path}"),
            (None, true, _) => "a unit that is gone".into(),
            (None, false, true) => "code that has come back".into(),
            (None, false, false) => "a review that was cut short".into(),
        }
    }
}
