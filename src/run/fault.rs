//! A finding's identity. It comes from the code and the kind of weakness, never from any wording.

use serde::{Deserialize, Serialize};

use super::Citation;
use crate::base::digest;
use crate::repo::code::Anchor;

/// What a place is to a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    /// The offending code, where the fix belongs.
    Fault,
    Source,
    Step,
    Sink,
}

/// A checked quote on a finding's path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub role: Part,
    #[serde(flatten)]
    pub at: Citation,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fault {
    /// The family of its CWE, or else the rule that it breaks, or else nothing.
    pub kind: String,
    /// A FAIL may have several offending places, or none.
    pub places: Vec<(Part, Anchor)>,
}

impl Part {
    pub fn word(self) -> &'static str {
        self.into()
    }
}

impl Fault {
    pub fn key(&self) -> String {
        let name = |at: &Anchor| format!("{}\0{}\0{}", at.path, at.definition, at.statement);
        let mut names: Vec<_> = self.offences().map(name).collect();
        names.sort();
        names.dedup();
        digest::key(&["fault", &self.kind, &names.join("\0")])
    }

    pub fn anchors(&self) -> impl Iterator<Item = &Anchor> {
        self.places.iter().map(|(_, anchor)| anchor)
    }

    pub fn offences(&self) -> impl Iterator<Item = &Anchor> {
        self.playing(Part::Fault)
    }

    /// Whether all that it objects to is a part of these faults.
    pub fn is_among(&self, known: &[&Self]) -> bool {
        self.is_among_by(known, Anchor::is_at)
    }

    /// As `is_among`, but for code that may have moved in between. No decision may rest on this.
    pub fn resembles(&self, known: &[&Self]) -> bool {
        self.is_among_by(known, Anchor::resembles)
    }

    /// Whether the other names no place but this one's sink.
    pub fn ends_at(&self, other: &Self) -> bool {
        let is_sink = |at: &Anchor| self.playing(Part::Sink).any(|sink| sink.is_at(at));
        self.kind == other.kind && !other.places.is_empty() && other.anchors().all(is_sink)
    }

    fn is_among_by(&self, known: &[&Self], is_at: Same) -> bool {
        let alike = || known.iter().filter(|known| known.kind == self.kind);
        if self.places.is_empty() {
            return alike().any(|known| known.places.is_empty());
        }
        self.offences()
            .all(|offence| alike().any(|known| self.is_seen_by(offence, known, is_at)))
    }

    /// Two routes that lack a check may share a sink, and two lines of a function may share a
    /// source as well. So one shared place is never enough, unless both blame it.
    fn is_seen_by(&self, offence: &Anchor, known: &Self, is_at: Same) -> bool {
        if known.offences().any(|blamed| is_at(blamed, offence)) {
            return true;
        }
        let has = |fault: &Self, at: &Anchor| fault.anchors().any(|own| is_at(own, at));
        if has(known, offence) && known.offences().any(|blamed| self.passes(blamed, is_at)) {
            return true;
        }
        let share = |part| {
            self.ends(part)
                .any(|own| known.ends(part).any(|other| is_at(own, other)))
        };
        if self.offences().count() > 1 || !share(Part::Sink) {
            return false;
        }
        match known.offences().find(|blamed| blamed.is_beside(offence)) {
            // What is missing has no line of its own, and is often laid at its definition's first.
            Some(blamed) => blamed.is_first() || offence.is_first(),
            // Two settings may each open one path, so each must lie on the other's.
            None => {
                share(Part::Source)
                    && known.crosses(offence)
                    && known.offences().any(|at| self.crosses(at))
            }
        }
    }

    /// Whether it starts in a definition that none of these leads through.
    pub fn has_new_source(&self, known: &[&Self]) -> bool {
        let is_known = |source: &Anchor| known.iter().any(|fault| fault.crosses(source));
        !self.playing(Part::Source).all(is_known)
    }

    fn crosses(&self, at: &Anchor) -> bool {
        self.anchors().any(|own| own.is_beside(at))
    }

    /// Its sources or its sinks. One that names no sink does its harm where it is blamed.
    fn ends(&self, part: Part) -> impl Iterator<Item = &Anchor> {
        let lacks_sink = part == Part::Sink && self.playing(part).next().is_none();
        self.playing(if lacks_sink { Part::Fault } else { part })
    }

    /// Whether its path leads through this place.
    fn passes(&self, at: &Anchor, is_at: Same) -> bool {
        let mut path = self.places.iter().filter(|(part, _)| *part != Part::Fault);
        path.any(|(_, own)| is_at(own, at))
    }

    fn playing(&self, wanted: Part) -> impl Iterator<Item = &Anchor> {
        let places = self.places.iter();
        places.filter_map(move |(part, anchor)| (*part == wanted).then_some(anchor))
    }
}

/// Whether two anchors are of one place.
type Same = fn(&Anchor, &Anchor) -> bool;
