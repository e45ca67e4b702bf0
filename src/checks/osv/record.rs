//! A record in the OSV format, and the versions that it affects.

use std::cmp::Ordering;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::package::{Name, Package};
use super::rating::Rating;
use crate::repo::dependencies::version::Scheme;

#[derive(Deserialize)]
pub struct Record {
    pub id: String,
    pub modified: Timestamp,
    pub published: Option<Timestamp>,
    pub withdrawn: Option<String>,
    #[serde(default, deserialize_with = "or_empty")]
    pub aliases: Vec<String>,
    pub summary: Option<String>,
    #[serde(default, deserialize_with = "or_empty")]
    severity: Vec<Score>,
    #[serde(default, deserialize_with = "or_empty")]
    affected: Vec<Affected>,
    #[serde(default)]
    database_specific: Value,
}

#[derive(Deserialize)]
struct Score {
    score: String,
}

#[derive(Deserialize)]
struct Affected {
    package: Option<Named>,
    #[serde(default, deserialize_with = "or_empty")]
    severity: Vec<Score>,
    #[serde(default, deserialize_with = "or_empty")]
    ranges: Vec<Range>,
    #[serde(default, deserialize_with = "or_empty")]
    versions: Vec<String>,
    #[serde(default)]
    database_specific: Value,
}

#[derive(Deserialize)]
struct Named {
    ecosystem: String,
    name: String,
}

#[derive(Deserialize)]
struct Range {
    #[serde(rename = "type")]
    kind: String,
    events: Vec<Event>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Introduced(String),
    Fixed(String),
    LastAffected(String),
    Limit(String),
}

/// The greatest of several answers is the answer of them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Affects {
    No,
    Maybe,
    Yes,
}

/// Some databases write an empty list as null.
fn or_empty<'d, D: Deserializer<'d>, T: Deserialize<'d>>(source: D) -> Result<Vec<T>, D::Error> {
    Ok(Option::deserialize(source)?.unwrap_or_default())
}

impl Record {
    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.affected.iter().filter_map(Affected::name)
    }

    /// The ecosystem that it is about, unless it is about several.
    pub fn only_ecosystem(&self) -> Option<&str> {
        let packages = self.affected.iter().filter_map(|it| it.package.as_ref());
        let mut ecosystems = packages.map(|package| package.ecosystem.as_str());
        let first = ecosystems.next()?;
        ecosystems.all(|other| other == first).then_some(first)
    }

    pub fn affects(&self, package: &Package) -> Affects {
        let answers = self.about(&package.name).map(|affected| {
            let version = package.version.as_deref();
            version.map_or(Affects::Maybe, |it| affected.has(it, package.name.scheme()))
        });
        answers.max().unwrap_or(Affects::No)
    }

    /// The highest rating that it gives, by a word or by CVSS.
    pub fn rating(&self, name: &Name) -> Option<Rating> {
        let of_package = self.about(name).flat_map(|affected| &affected.severity);
        let scores = self.severity.iter().chain(of_package);
        let word = self.database_specific["severity"].as_str();
        scores
            .filter_map(|score| Rating::of_vector(&score.score))
            .chain(word.and_then(|word| word.parse().ok()))
            .max()
    }

    /// RustSec also has records that report no fault, such as that a crate is unmaintained.
    pub fn is_notice(&self, name: &Name) -> bool {
        let mut about = self.about(name).peekable();
        about.peek().is_some()
            && about.all(|affected| {
                let kind = affected.database_specific["informational"].as_str();
                matches!(kind, Some("unmaintained" | "notice"))
            })
    }

    /// The lowest version above this one that has the fix.
    pub fn fixed_in(&self, package: &Package) -> Option<&str> {
        let version = package.version.as_deref()?;
        let scheme = package.name.scheme();
        let ranges = self.about(&package.name).flat_map(Affected::ordered_ranges);
        let events = ranges.flat_map(|range| &range.events);
        let fixes = events.filter_map(|event| match event {
            Event::Fixed(fixed) => Some(fixed.as_str()),
            _ => None,
        });
        fixes
            .filter(|fixed| scheme.compare(fixed, version) == Some(Ordering::Greater))
            .min_by(|left, right| scheme.compare(left, right).unwrap_or(Ordering::Equal))
    }

    fn about<'r>(&'r self, name: &Name) -> impl Iterator<Item = &'r Affected> {
        let is_about = move |affected: &&Affected| affected.name().as_ref() == Some(name);
        self.affected.iter().filter(is_about)
    }
}

impl Affected {
    fn name(&self) -> Option<Name> {
        let package = self.package.as_ref()?;
        Name::new(&package.ecosystem, &package.name)
    }

    /// The other ranges are of commits.
    fn ordered_ranges(&self) -> impl Iterator<Item = &Range> {
        let is_ordered = |range: &&Range| matches!(range.kind.as_str(), "SEMVER" | "ECOSYSTEM");
        self.ranges.iter().filter(is_ordered)
    }

    fn has(&self, version: &str, scheme: Scheme) -> Affects {
        let is_same = |listed: &String| scheme.compare(listed, version) == Some(Ordering::Equal);
        if self.versions.iter().any(is_same) {
            return Affects::Yes;
        }
        let answers = self
            .ordered_ranges()
            .map(|range| match range.has(version, scheme) {
                Some(true) => Affects::Yes,
                Some(false) => Affects::No,
                None => Affects::Maybe,
            });
        let has_only_commits = self.versions.is_empty() && !self.ranges.is_empty();
        answers.max().unwrap_or(if has_only_commits {
            Affects::Maybe
        } else {
            Affects::No
        })
    }
}

impl Range {
    /// The latest event that the version has reached decides. The events may be in any order.
    /// `None` if one of them cannot be compared with it.
    fn has(&self, version: &str, scheme: Scheme) -> Option<bool> {
        let mut is_within_limits = None;
        let mut latest: Option<(&str, bool)> = None;
        for event in &self.events {
            let order = |bound: &str| scheme.compare(version, bound);
            let (bound, is_reached) = match event {
                Event::Introduced(bound) => (bound, bound == "0" || order(bound)?.is_ge()),
                Event::Fixed(bound) => (bound, order(bound)?.is_ge()),
                Event::LastAffected(bound) => (bound, order(bound)?.is_gt()),
                Event::Limit(bound) => {
                    let is_below = bound.contains('*') || order(bound)?.is_lt();
                    is_within_limits = is_within_limits.max(Some(is_below));
                    continue;
                }
            };
            if !is_reached {
                continue;
            }
            let is_later = match latest {
                None | Some(("0", true)) => true,
                Some(_) if bound == "0" => false,
                Some((known, _)) => known == bound || scheme.compare(bound, known)?.is_ge(),
            };
            if is_later {
                latest = Some((bound, matches!(event, Event::Introduced(_))));
            }
        }
        let is_open = latest.is_some_and(|(_, introduces)| introduces);
        Some(is_open && is_within_limits != Some(false))
    }
}
