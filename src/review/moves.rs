//! Tells code that was fixed from code that only moved, by the definitions that hold what a finding
//! quotes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Survey;
use super::statement::{Anchor, Finding};
use crate::repo::code::{self, Shape};
use crate::repo::tree::File;
use crate::run::evidence::Quote;

/// Where each quote stood while its finding was open. Sound code may have the same text, so only a
/// new place matters.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Copies(BTreeMap<String, Homes>);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Homes {
    /// The finding's own place. Without one, any place in its file will do.
    own: Option<code::Anchor>,
    /// The path and the definition of each other copy.
    others: BTreeSet<(String, String)>,
    /// Version 0.1.0 noted only the files that had a copy.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    by_file: BTreeMap<String, usize>,
}

/// A place that has a quote today, and the shape of its file.
struct Quoted<'s> {
    at: code::Anchor,
    shape: &'s Shape,
}

impl Copies {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn of(&self, anchor: &Anchor) -> Homes {
        self.0.get(&key(anchor)).cloned().unwrap_or_default()
    }
}

impl Homes {
    /// A function that has only been given another name is still the finding's own.
    fn is_own(&self, copy: &Quoted, anchor: &Anchor) -> bool {
        let Some(own) = &self.own else {
            return copy.at.path == anchor.path;
        };
        let is_renamed = || {
            copy.at.path == own.path
                && !self.had(&copy.at)
                && copy
                    .shape
                    .bodies()
                    .iter()
                    .all(|body| body.id != own.definition)
        };
        copy.at.is_beside(own) || is_renamed()
    }

    /// The definitions of the other copies that have left their places.
    fn others_not_in(&self, now: &[Quoted]) -> Vec<&str> {
        let is_there = |(path, definition): &&(String, String)| {
            now.iter()
                .any(|copy| copy.at.path == *path && copy.at.definition == *definition)
        };
        let left = self.others.iter().filter(|other| !is_there(other));
        left.map(|(_, definition)| definition.as_str()).collect()
    }

    /// Whether this is one of the other copies that have `left`. Each accounts for only one.
    fn has_come_from(&self, left: &mut Vec<&str>, at: &code::Anchor) -> bool {
        let differs = self.own.as_ref().is_some_and(|own| own.body != at.body);
        let place = left
            .iter()
            .position(|definition| differs && *definition == at.definition);
        place.map(|place| left.remove(place)).is_some()
    }

    fn had(&self, at: &code::Anchor) -> bool {
        self.by_file.contains_key(&at.path)
            || self
                .others
                .contains(&(at.path.clone(), at.definition.clone()))
    }
}

impl Survey<'_> {
    /// Notes the places of each quote. A quote that has left its place keeps those that it had.
    pub fn copies(&self, open: &[Finding], known: &Copies) -> Copies {
        let anchors: Vec<_> = open.iter().flat_map(|finding| &finding.anchors).collect();
        let shapes = self.shapes_quoting(&anchors);
        let homes = |anchor: &Anchor| {
            let then = known.of(anchor);
            let now = copies_of(anchor, &shapes);
            let in_place = now.iter().filter(|copy| then.is_own(copy, anchor));
            let nearest =
                in_place.min_by_key(|copy| copy.at.line.abs_diff(anchor.range.start.line));
            let Some(own) = nearest else { return then };
            let others = now.iter().filter(|copy| !copy.at.is_beside(&own.at));
            Homes {
                own: Some(own.at.clone()),
                others: others
                    .map(|copy| (copy.at.path.clone(), copy.at.definition.clone()))
                    .collect(),
                by_file: BTreeMap::new(),
            }
        };
        Copies(
            anchors
                .into_iter()
                .map(|anchor| (key(anchor), homes(anchor)))
                .collect(),
        )
    }

    /// The files that a finding's code has moved to. There are none if it is in place, or if any of
    /// it was deleted.
    pub(super) fn destinations(&self, finding: &Finding, copies: &Copies) -> BTreeSet<String> {
        let shapes = self.shapes_quoting(&Vec::from_iter(&finding.anchors));
        let mut destinations = BTreeSet::new();
        for anchor in &finding.anchors {
            let then = copies.of(anchor);
            let mut now = copies_of(anchor, &shapes);
            if now.iter().any(|copy| then.is_own(copy, anchor)) {
                continue;
            }
            let mut left = then.others_not_in(&now);
            now.retain(|copy| !then.had(&copy.at) && !then.has_come_from(&mut left, &copy.at));
            if now.is_empty() {
                return BTreeSet::new();
            }
            destinations.extend(now.into_iter().map(|copy| copy.at.path));
        }
        destinations
    }

    pub(super) fn is_quoted_anywhere(&self, finding: &Finding) -> bool {
        let main = Vec::from_iter(finding.anchors.first());
        !self.shapes_quoting(&main).is_empty()
    }

    /// The shape of each file that has any of the quotes. Each file is read once.
    fn shapes_quoting(&self, anchors: &[&Anchor]) -> Vec<Shape> {
        let shape = |file: &File| {
            let mut alike = anchors
                .iter()
                .filter(|anchor| is_alike(&file.path, anchor))
                .peekable();
            alike.peek()?;
            let text = self.sources.text(file).ok()?;
            let is_quoted = alike.any(|anchor| anchor.captured_excerpt.is_in(&text));
            is_quoted.then(|| Shape::of(&file.path, text))
        };
        self.sources
            .tree()
            .files()
            .par_iter()
            .filter_map(shape)
            .collect()
    }
}

fn copies_of<'s>(anchor: &Anchor, shapes: &'s [Shape]) -> Vec<Quoted<'s>> {
    let excerpt = &anchor.captured_excerpt;
    let shown = excerpt.longest_shown();
    let mut copies = Vec::new();
    for shape in shapes
        .iter()
        .filter(|it| is_alike(it.path(), anchor) && excerpt.is_in(it.text()))
    {
        let places = Quote::lines_with(shape.text(), shown).into_iter();
        let places = places.filter_map(|line| shape.anchor(line, shown));
        copies.extend(places.map(|at| Quoted { at, shape }));
    }
    copies
}

/// Code moves only to a file of the same extension.
fn is_alike(path: &str, anchor: &Anchor) -> bool {
    Path::new(path).extension() == Path::new(&anchor.path).extension()
}

fn key(anchor: &Anchor) -> String {
    format!("{} {}", anchor.captured_excerpt.excerpt_hash, anchor.path)
}
