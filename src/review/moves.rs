//! Tells code that was mended from code that only moved, by counting the copies of what a finding quotes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Survey;
use super::hierarchy::Unit;
use super::statement::{Anchor, Finding};
use crate::text::Lines;
use crate::tree::File;

/// Where each quote stood while its finding was open. Sound code may have the same text, so only a change tells.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Copies(BTreeMap<String, Counts>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Counts {
    by_file: BTreeMap<String, usize>,
    in_function: usize,
}

impl Copies {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn of(&self, anchor: &Anchor) -> Counts {
        let uncounted = || Counts { by_file: [(anchor.path.clone(), 1)].into(), in_function: 0 };
        self.0.get(&key(anchor)).cloned().unwrap_or_else(uncounted)
    }
}

impl Counts {
    fn in_file(&self, path: &str) -> usize {
        self.by_file.get(path).copied().unwrap_or(0)
    }

    fn total(&self) -> usize {
        self.by_file.values().sum()
    }

    fn has_left(&self, path: &str, then: &Self) -> bool {
        self.in_file(path) < then.in_file(path) || self.in_function < then.in_function
    }
}

impl Survey<'_> {
    /// Today's counts, but for a quote that has left its place, which keeps the known ones.
    pub fn copies(&self, open: &[Finding], unit: &Unit, known: &Copies) -> Copies {
        let of = |anchor: &Anchor| {
            let (now, then) = (self.count(anchor, Some(unit)), known.of(anchor));
            (key(anchor), if now.has_left(&anchor.path, &then) { then } else { now })
        };
        Copies(open.iter().flat_map(|finding| &finding.anchors).map(of).collect())
    }

    /// The files that its code has gone to. There are none if it is in its place, or if any of it is gone for good.
    pub(super) fn destinations(&self, finding: &Finding, unit: Option<&Unit>, copies: &Copies) -> BTreeSet<String> {
        let mut destinations = BTreeSet::new();
        for anchor in &finding.anchors {
            let (now, then) = (self.count(anchor, unit), copies.of(anchor));
            if now.total() < then.total() {
                return BTreeSet::new();
            }
            if now.has_left(&anchor.path, &then) {
                let gained: Vec<_> = now.by_file.keys().filter(|path| now.in_file(path) > then.in_file(path)).collect();
                destinations.extend(if gained.is_empty() { vec![&anchor.path] } else { gained }.into_iter().cloned());
            }
        }
        destinations
    }

    pub(super) fn is_quoted_anywhere(&self, finding: &Finding) -> bool {
        finding.anchors.first().is_some_and(|anchor| self.count(anchor, None).total() > 0)
    }

    /// In the files of the same extension.
    fn count(&self, anchor: &Anchor, unit: Option<&Unit>) -> Counts {
        let excerpt = &anchor.captured_excerpt;
        let is_alike = |file: &&File| Path::new(&file.path).extension() == Path::new(&anchor.path).extension();
        let counted = |file: &File| Some((file.path.clone(), excerpt.count_in(&self.sources.text(file).ok()?)));
        let by_file = self.sources.tree().files().par_iter().filter(is_alike).filter_map(counted);
        let in_function = unit.and_then(|unit| {
            let (symbol, text) = (unit.symbol.as_ref()?, self.sources.text_at(&unit.path).ok()?);
            Some(excerpt.count_in(Lines::new(&text).span(symbol.first_line, symbol.last_line)))
        });
        Counts { by_file: by_file.filter(|(_, count)| *count > 0).collect(), in_function: in_function.unwrap_or(0) }
    }
}

fn key(anchor: &Anchor) -> String {
    format!("{} {}", anchor.captured_excerpt.excerpt_hash, anchor.path)
}
