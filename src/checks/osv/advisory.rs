//! One fault of one package, which several databases may each have a record of.

use std::collections::BTreeSet;

use super::lookup::Hit;
use super::package::{Name, Package};
use super::rating::Rating;
use super::record::{Affects, Record};
use crate::base::text;
use crate::repo::dependencies::Locked;

/// A record, and the entry of a lockfile that it is about.
#[derive(Clone, Copy)]
pub struct Match<'m> {
    pub locked: &'m Locked,
    pub package: &'m Package,
    pub hit: &'m Hit,
}

/// It has at least one match, and the first is of the record that was published first.
pub struct Advisory<'a> {
    matches: Vec<Match<'a>>,
}

impl<'a> Advisory<'a> {
    /// Groups the matches of one package. Each group keeps its name when a later record joins it,
    /// so that its waiver goes on holding.
    pub fn all_of(mut matches: Vec<Match<'a>>) -> Vec<Self> {
        matches.sort_by_key(|each| {
            let Record { id, published, .. } = &*each.hit.record;
            (published.is_none(), *published, id, each.locked.line)
        });
        let mut advisories = Vec::<Self>::new();
        for each in matches {
            match advisories.iter_mut().find(|it| it.takes(&each.hit.record)) {
                Some(advisory) => advisory.matches.push(each),
                None => advisories.push(Self {
                    matches: vec![each],
                }),
            }
        }
        advisories
    }

    /// Two records of one database are two faults, even if they share an alias.
    fn takes(&self, record: &Record) -> bool {
        if let Some(sibling) = self.records().find(|it| database(it) == database(record)) {
            return sibling.id == record.id;
        }
        let known = self.ids();
        ids(record).any(|id| known.contains(id))
    }

    fn records(&self) -> impl Iterator<Item = &'a Record> {
        self.matches.iter().map(|each| &*each.hit.record)
    }

    fn ids(&self) -> BTreeSet<&'a str> {
        self.records().flat_map(ids).collect()
    }

    fn name(&self) -> &Name {
        &self.matches[0].package.name
    }

    pub fn id(&self) -> &'a str {
        &self.matches[0].hit.record.id
    }

    pub fn rating(&self) -> Option<Rating> {
        self.records().filter_map(|it| it.rating(self.name())).max()
    }

    pub fn is_notice(&self) -> bool {
        self.records().all(|record| record.is_notice(self.name()))
    }

    /// The first entry that is known to be affected.
    pub fn place(&self) -> Option<&'a Locked> {
        self.certain().map(|it| it.locked).min_by_key(|it| it.line)
    }

    fn certain(&self) -> impl Iterator<Item = &Match<'a>> {
        let is_certain = |each: &&Match| each.hit.affects == Affects::Yes;
        self.matches.iter().filter(is_certain)
    }

    /// What a waiver names. It has no version, so an update that mends nothing changes nothing.
    pub fn quote(&self) -> String {
        format!("{} ({})", self.id(), self.name().text)
    }

    pub fn message(&self) -> String {
        let versions = self.certain().filter_map(|each| each.locked.version());
        let versions = Vec::from_iter(versions.collect::<BTreeSet<_>>());
        let fixes = self
            .certain()
            .filter_map(|it| it.hit.record.fixed_in(it.package));
        let fixes = Vec::from_iter(fixes.collect::<BTreeSet<_>>());
        let fix = if fixes.is_empty() {
            "no fixed version".to_owned()
        } else {
            format!("fixed in {}", text::some_of(&fixes, 4))
        };
        let rating = self.rating().map_or("unrated".into(), |it| it.to_string());
        let mut message = format!(
            "{} {} has {} ({rating}; {fix})",
            self.name().text,
            text::some_of(&versions, 4),
            self.id()
        );
        if let Some(summary) = self.records().find_map(|record| record.summary.as_ref()) {
            let summary = text::clip(&text::squeeze(summary), 200);
            message += &format!(": {}", summary.trim_end_matches('.'));
        }
        let mut aliases = self.ids();
        aliases.remove(self.id());
        if !aliases.is_empty() {
            message += &format!(
                ". Also known as {}",
                text::some_of(&Vec::from_iter(aliases), 4)
            );
        }
        message
    }
}

fn ids(record: &Record) -> impl Iterator<Item = &str> {
    record
        .aliases
        .iter()
        .chain([&record.id])
        .map(String::as_str)
}

/// An ID starts with the name of the database that gave it.
fn database(record: &Record) -> Option<&str> {
    record.id.split('-').next()
}
