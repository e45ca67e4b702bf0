//! The ledger's open entries, and where the code that each cites is now.

use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::listing::Listing;
use super::locked;
use super::problems::{Row, Standing, State};
use crate::base::text;
use crate::output::ledger::{Entry, Ledger, Reading};
use crate::repo::code::{Anchor, Shape};
use crate::repo::config::{self, Severity};
use crate::repo::tree::File;
use crate::run::{EntryKind, Fault, Place};

const MOST_PLACES: usize = 10;

pub struct Entries {
    pub ledger: Ledger,
    /// The ledger may be on GitHub, so showing one entry does not read all of it again.
    last: Mutex<Option<Arc<Reading>>>,
}

impl Entries {
    pub fn of(ledger: Ledger) -> Self {
        Self {
            ledger,
            last: Mutex::default(),
        }
    }

    pub fn read(&self, root: &Path) -> Result<Arc<Reading>> {
        let reading = Arc::new(match self.ledger {
            Ledger::None => Reading::default(),
            _ => Reading::of(&*self.ledger.open(root)?, &self.ledger.to_string())?,
        });
        *locked(&self.last) = Some(Arc::clone(&reading));
        Ok(reading)
    }

    /// The gravest come first, and those of one kind are together.
    pub fn list(&self, root: &Path) -> Result<Value> {
        let reading = self.read(root)?;
        let places: Vec<_> = reading.open.iter().map(Entry::places).collect();
        let mut rows: Vec<_> = reading.open.iter().zip(&places).map(row).collect();
        rows.sort_by_cached_key(|row| {
            let gravest_first = std::cmp::Reverse(row.severity);
            (gravest_first, row.theme.clone(), row.rule)
        });
        Ok(json!({ "entries": rows }))
    }

    /// `id` is that of its row.
    pub fn one(&self, listing: &Listing, id: &str) -> Result<Value> {
        let last = locked(&self.last).clone();
        let reading = last.map_or_else(|| self.read(listing.tree().root()), Ok)?;
        let mut open = reading.open.iter();
        let entry = open
            .find(|entry| entry.issue.number.to_string() == id)
            .context("that entry is no longer open; pick one from the list")?;
        let describe = |place: &Place| {
            let filed_at = place.path.as_deref()?;
            let now = locate(listing, entry, filed_at, &place.quote);
            let (path, line) = now.unzip();
            Some(json!({ "filed_at": filed_at, "quote": place.quote, "path": path, "line": line }))
        };
        let places = entry.places();
        let places: Vec<_> = places
            .iter()
            .filter_map(describe)
            .take(MOST_PLACES)
            .collect();
        Ok(json!({ "opened": entry.issue.opened, "places": places, "text": entry.findings_text() }))
    }
}

fn row<'e>((entry, places): (&'e Entry, &'e Vec<Place>)) -> Row<'e> {
    let is_failure = entry.kind == EntryKind::Failure && entry.severity == Severity::Blocker;
    let path = places.iter().find_map(|place| place.path.as_deref());
    let standing = match entry.standing_decision(config::today()) {
        Some(decision) => Standing::decided(entry, decision),
        None => Standing::of(State::Open),
    };
    Row {
        id: entry.issue.number.to_string(),
        key: &entry.key,
        label: if is_failure {
            "FAIL"
        } else {
            entry.severity.word()
        },
        severity: entry.severity,
        title: text::first_sentence(&entry.summary),
        path: path.unwrap_or_default(),
        line: 0,
        rule: entry.rule.as_deref(),
        theme: entry.cwe.map(|cwe| cwe.title()),
        change: None,
        group: None,
        standing,
    }
}

/// The path and the line that a quote has now. The line is 0 if its file no longer has it. Another
/// file is taken for a missing one only if it alone has that code.
fn locate(listing: &Listing, entry: &Entry, path: &str, quote: &str) -> Option<(String, usize)> {
    let sightings = entry.sightings.iter().rev();
    let faults = sightings.flat_map(|seen| &seen.marks.faults);
    let offences = faults.flat_map(Fault::offences);
    let anchors: Vec<_> = offences.filter(|anchor| anchor.path == path).collect();
    let quote = quote.trim_end_matches('…');
    let first_line = quote.lines().map(str::trim).find(|line| !line.is_empty());
    let line_in = |file: &File, must_be_anchored: bool| {
        let part = listing.now(&file.path);
        let text = super::documents::masked_text(listing, &part, &file.path).ok()?;
        let first_line = first_line?;
        let quoted = text.lines().position(|line| line.contains(first_line))? + 1;
        let anchored = anchored_line(&Shape::of(&file.path, text), &anchors, quote);
        anchored.or((!must_be_anchored).then_some(quoted))
    };
    let tree = listing.tree();
    if let Some(file) = tree.file(path).filter(|_| listing.paths.has(path)) {
        return Some((path.to_owned(), line_in(file, false).unwrap_or(0)));
    }
    let extension = Path::new(path).extension();
    let mut others = tree.visible_to_agents();
    others.retain(|file| Path::new(&file.path).extension() == extension);
    let mut homes = others.into_iter().filter_map(|file| {
        let line = line_in(file, !anchors.is_empty())?;
        Some((file.path.clone(), line))
    });
    let only = homes.next()?;
    homes.next().is_none().then_some(only)
}

/// Of several copies of a quote, the one that is in the definition that was cited.
fn anchored_line(shape: &Shape, anchors: &[&Anchor], quote: &str) -> Option<usize> {
    let mut placed = anchors.iter().filter_map(|anchor| shape.find(anchor));
    placed.find_map(|placed| {
        let first_line = quote.lines().next()?.trim();
        let mut lines = shape.text().lines().skip(placed.line.saturating_sub(1));
        let line = placed.line + lines.position(|line| line.contains(first_line))?;
        shape.anchor(line, quote)?.is_at(&placed).then_some(line)
    })
}
