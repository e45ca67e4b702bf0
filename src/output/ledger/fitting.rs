//! Keeps a sighting small enough for an issue or a comment.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexSet;

use super::Manifest;
use super::metadata::{Marks, Sighting};
use crate::run::Place;

/// The metadata must leave room in the issue for its text.
const MOST_PLACE_BYTES: usize = 12_000;
const MOST_MARK_BYTES: usize = 18_000;

/// Keeps as many places, marks and files as fit, and gives each file its hash.
pub(super) fn fit(seen: &mut Sighting, files: &Manifest) {
    let all = std::mem::take(&mut seen.places)
        .into_iter()
        .collect::<IndexSet<_>>();
    let mut room = Room(MOST_PLACE_BYTES);
    seen.places = all
        .iter()
        .filter(|place| room.take(place_bytes(place)))
        .cloned()
        .collect();
    if seen.places.len() < all.len() {
        // No waiver of a path covers an empty place, so those left out cannot be waived unseen.
        seen.places.push(Place::default());
    }
    keep_what_fits(&mut seen.marks);
    let anchored = seen
        .anchors()
        .map(|anchor| (anchor.path.clone(), String::new()));
    seen.files.extend(Vec::from_iter(anchored));
    let placed = seen.places.iter().filter_map(|place| place.path.as_ref());
    let cited = seen
        .files
        .keys()
        .filter(|path| room.take(escaped_bytes(path) + 80));
    let paths: BTreeSet<_> = placed.chain(cited).collect();
    // A rejected claim may cite a path that is not there, which has no hash to compare later.
    seen.files = paths
        .into_iter()
        .filter_map(|path| Some((path.clone(), files.get(path)?.clone())))
        .collect();
}

/// How many bytes are left for places and files.
struct Room(usize);

impl Room {
    /// Takes the bytes and returns `true`, if they fit.
    fn take(&mut self, bytes: usize) -> bool {
        let fits = bytes <= self.0;
        if fits {
            self.0 -= bytes;
        }
        fits
    }
}

/// What is left out is covered by no triage.
fn keep_what_fits(marks: &mut Marks) {
    let mut room = Room(MOST_MARK_BYTES);
    let anchor_bytes = |path: &str| escaped_bytes(path) + 180;
    let mut known = HashSet::new();
    marks.faults.retain(|fault| {
        let bytes = fault.anchors().map(|anchor| anchor_bytes(&anchor.path));
        known.insert(fault.clone())
            && room.take(bytes.sum::<usize>() + escaped_bytes(&fault.kind) + 30)
    });
    let mut known = HashSet::new();
    marks
        .code
        .retain(|anchor| known.insert(anchor.clone()) && room.take(anchor_bytes(&anchor.path)));
    marks.violations.retain(|key| room.take(key.len() + 3));
}

/// A mark may need six bytes for anything but a letter or a digit.
fn escaped_bytes(text: &str) -> usize {
    text.bytes()
        .map(|byte| if byte.is_ascii_alphanumeric() { 1 } else { 6 })
        .sum()
}

/// A place's path is written twice, the second time with its hash.
fn place_bytes(place: &Place) -> usize {
    2 * escaped_bytes(place.path.as_deref().unwrap_or("")) + escaped_bytes(&place.quote) + 120
}
