//! Follows the code that an entry cites into the audited tree, and says whether it has really
//! changed. Code counts as unchanged unless it is known to have changed.

use std::path::Path;
use std::rc::Rc;

use super::history::{History, Then};
use crate::base::text;
use crate::output::ledger::Sighting;
use crate::repo::code::{Anchor, Body, Shape};
use crate::repo::tree::kind::{Kind, file_name};
use crate::run::{Citation, Fault, Part, Place};

/// How many files are looked in for code that has left its own.
const MOST_HOMES: usize = 500;

impl History<'_> {
    /// The fault as the audited tree has it. It is gone when every offending statement is.
    pub fn place_fault(&self, fault: &Fault, seen: &Sighting) -> Option<Fault> {
        let mut places = Vec::new();
        for (part, anchor) in &fault.places {
            places.extend(self.place(anchor, seen).map(|placed| (*part, placed)));
        }
        let has_offence = places.iter().any(|(part, _)| *part == Part::Fault);
        (has_offence || fault.places.is_empty()).then(|| Fault {
            kind: fault.kind.clone(),
            places,
        })
    }

    pub fn place(&self, anchor: &Anchor, seen: &Sighting) -> Option<Anchor> {
        if self.is_as_seen(seen, &anchor.path) {
            return Some(anchor.clone());
        }
        let in_place = self.shape_now(&anchor.path).and_then(|own| {
            let is_own = |body: &Body| body.id == anchor.definition;
            own.find(anchor)
                .or_else(|| own.find_renamed(anchor, is_own))
        });
        in_place.or_else(|| self.place_elsewhere(anchor, seen))
    }

    /// Code that was there all along is another fault that reads the same.
    fn place_elsewhere(&self, anchor: &Anchor, seen: &Sighting) -> Option<Anchor> {
        let mut found = self.homes(&anchor.path, seen).filter_map(|(path, now)| {
            let placed = now
                .find(anchor)
                .or_else(|| now.find_renamed(anchor, |_| true))?;
            let is_new = match self.shape_then(seen, &path) {
                Then::Absent => true,
                Then::Unknown => false,
                Then::Known(then) => then
                    .bodies()
                    .iter()
                    .all(|body| body.id != placed.definition),
            };
            is_new.then_some(placed)
        });
        let only = found.next()?;
        found.next().is_none().then_some(only)
    }

    /// `places` are those of the whole entry, for a sighting that has no anchors.
    pub fn has_changed(&self, seen: &Sighting, places: &[Place]) -> bool {
        let is_prose = |path: &str| {
            let file = self.tree.file(path);
            file.is_some_and(|file| self.tree.kind(file) == Kind::Documentation)
        };
        let mut anchors: Vec<_> = seen.anchors().collect();
        if anchors.iter().any(|anchor| !is_prose(&anchor.path)) {
            anchors.retain(|anchor| !is_prose(&anchor.path));
        }
        if anchors.is_empty() {
            return places
                .iter()
                .any(|place| self.has_place_changed(place, seen));
        }
        anchors
            .into_iter()
            .any(|anchor| self.has_body_changed(anchor, seen))
    }

    /// Whether a variable or a constant that the cited code takes from its file is set otherwise.
    pub fn have_values_changed(&self, seen: &Sighting) -> bool {
        seen.anchors().any(|then| {
            self.place(then, seen)
                .is_some_and(|now| now.values != then.values)
        })
    }

    fn has_body_changed(&self, anchor: &Anchor, seen: &Sighting) -> bool {
        if self.is_as_seen(seen, &anchor.path) {
            return false;
        }
        let own = self.shape_now(&anchor.path);
        let mut namesakes = own
            .iter()
            .flat_map(|own| own.bodies())
            .filter(|it| it.id == anchor.definition);
        let has_namesake = namesakes.clone().next().is_some();
        if namesakes.any(|body| body.hash == anchor.body) {
            return false;
        }
        let has_moved_to = |(path, now): (String, Rc<Shape>)| {
            let mut alike = now.bodies().iter().filter(|body| body.hash == anchor.body);
            alike.any(|body| match self.shape_then(seen, &path) {
                Then::Absent => true,
                Then::Unknown => !has_namesake,
                Then::Known(then) => !then
                    .bodies()
                    .iter()
                    .any(|old| old.id == body.id && old.hash == body.hash),
            })
        };
        !self.homes(&anchor.path, seen).any(has_moved_to)
    }

    /// An entry that was filed by hand, or by version 0.1.0, has only a path and maybe a quote.
    fn has_place_changed(&self, place: &Place, seen: &Sighting) -> bool {
        let Some(path) = place
            .path
            .as_deref()
            .filter(|path| !self.is_as_seen(seen, path))
        else {
            return false;
        };
        let mut homes = self.homes(path, seen).map(|(_, now)| now);
        match self.shape_then(seen, path) {
            Then::Known(then) => match quoted_in(&then, path, &place.quote) {
                Some(anchor) => self.has_body_changed(&anchor, seen),
                None => !homes.any(|now| now.has_same_code_as(&then)),
            },
            Then::Absent => false,
            Then::Unknown => {
                let quote = text::without_layout(place.quote.trim_end_matches('…'));
                let Some(hash) = seen.files.get(path) else {
                    return false;
                };
                if quote.is_empty() {
                    return !self.now.values().any(|now| now == hash);
                }
                !homes.any(|now| text::without_layout(now.text()).contains(&quote))
            }
        }
    }

    /// The file itself, and then those of its kind that code from it may have moved to.
    fn homes(&self, path: &str, seen: &Sighting) -> impl Iterator<Item = (String, Rc<Shape>)> {
        let changed = self.changed_since(seen);
        let knows_changes = self.knows_tree_of(seen);
        let extension = Path::new(path).extension();
        let may_hold_it = |other: &&String| {
            let is_alike = Path::new(other).extension() == extension || stem(other) == stem(path);
            is_alike && *other != path && (!knows_changes || changed.contains(*other))
        };
        let mut others: Vec<_> = self.now.keys().filter(may_hold_it).cloned().collect();
        let hash = seen.files.get(path);
        others.sort_by_key(|other| (self.now.get(other) != hash, stem(other) != stem(path)));
        others.truncate(MOST_HOMES);
        let paths = [path.to_owned()].into_iter().chain(others);
        paths.filter_map(|path| Some((path.clone(), self.shape_now(&path)?)))
    }
}

pub fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

/// The place of a quote, or of its first copy.
pub fn quoted_in(shape: &Shape, path: &str, quote: &str) -> Option<Anchor> {
    let quote = quote.trim_end_matches('…');
    let first_line = quote
        .lines()
        .next()
        .filter(|line| !line.trim().is_empty())?;
    let line = shape
        .text()
        .lines()
        .position(|line| line.contains(first_line));
    let at = Citation::of_quote(path, shape.text(), line.map(|line| line + 1), quote).ok()?;
    shape.anchor(at.line(), at.quote())
}
