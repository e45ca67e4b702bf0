//! The places where a rule is broken, and whether a waiver names them.

use jiff::civil::Date;

use super::report::{FindingReport, ResultReport};
use crate::base::text;
use crate::repo::config::{Severity, Waived, Waiver};
use crate::repo::tree::Globs;
use crate::run::{Citation, Evidence, OpenEntry, Place, Role, Route};

/// One place where a rule is broken.
pub(super) struct Violation<'v> {
    pub rule: &'v str,
    pub clause: Option<&'v str>,
    pub path: Option<&'v str>,
    pub quote: &'v str,
    /// The check's summary of it.
    pub summary: &'v str,
    /// A hash of all that the quote is a part of.
    pub whole: Option<&'v str>,
    /// A hash of the statement, if the quote is only its first line.
    pub unwrapped: Option<&'v str>,
}

impl<'v> Violation<'v> {
    /// A failure has a violation for each citation, or one with no path if it cites nothing.
    pub fn all_of(failure: &'v ResultReport) -> Vec<Self> {
        let unplaced = Self {
            rule: &failure.rule,
            clause: failure.clause.as_deref(),
            path: None,
            quote: failure.evidence.first().map_or("", Evidence::quote),
            summary: if failure.by == Role::Checks {
                &failure.summary
            } else {
                ""
            },
            whole: None,
            unwrapped: None,
        };
        let cited = failure.evidence.iter().filter_map(Evidence::citation);
        let placed: Vec<_> = cited
            .map(|at| Self {
                path: Some(at.path()),
                quote: at.quote(),
                whole: at.whole(),
                unwrapped: at.unwrapped(),
                ..unplaced
            })
            .collect();
        if placed.is_empty() {
            vec![unplaced]
        } else {
            placed
        }
    }

    pub fn of_finding(finding: &'v FindingReport, rule: &'v str) -> Self {
        Self {
            rule,
            clause: None,
            path: Some(finding.path.as_str()).filter(|path| !path.is_empty()),
            quote: &finding.quote,
            summary: &finding.summary,
            whole: None,
            unwrapped: finding.at.as_ref().and_then(Citation::unwrapped),
        }
    }

    /// A hash of its name that no formatter changes.
    pub fn statement(&self) -> String {
        self.unwrapped
            .map_or_else(|| Citation::hash_of_statement(self.name()), str::to_owned)
    }

    /// The hash of each text that a waiver may name it by.
    pub fn names(&self) -> Vec<String> {
        let mut names = vec![Citation::hash_of_statement(self.name())];
        names.extend(self.unwrapped.map(str::to_owned));
        if self.whole.is_some() {
            names.push(Citation::hash_of_statement(&self.full_name()));
        }
        names
    }

    /// What sets it apart from the rule's other violations: its line, or else the check's summary.
    pub fn name(&self) -> &str {
        if self.path.is_some() && !self.quote.is_empty() {
            self.quote
        } else {
            self.summary
        }
    }

    pub fn full_name(&self) -> String {
        match self.whole {
            Some(whole) => format!("{} [whole:{whole}]", self.name()),
            None => self.name().to_owned(),
        }
    }

    pub fn is_covered_by(&self, waived: &Waived) -> bool {
        let Waived::Rule {
            rule,
            clause,
            paths,
            containing,
            exactly,
        } = waived
        else {
            return false;
        };
        let within = || match (paths, self.path) {
            (Some(paths), Some(path)) => paths.matches(path),
            (paths, path) => paths.is_none() && path.is_none(),
        };
        let is_named = |text: &str| self.names().contains(&Citation::hash_of_statement(text));
        let is_quoted = |text: &str| {
            let bare = text::without_layout(text);
            self.quote.contains(text)
                || (!bare.is_empty() && text::without_layout(self.quote).contains(&bare))
        };
        let matches = |text: &str| is_named(text) || (exactly.is_none() && is_quoted(text));
        rule == self.rule
            && clause
                .as_deref()
                .is_none_or(|clause| Some(clause) == self.clause)
            && containing.as_deref().is_none_or(matches)
            && within()
    }

    /// The narrowest waiver that would cover it.
    /// A fragment may cite another line next time, so its waiver names only the file.
    pub fn remedy(&self, by: Role) -> Waived {
        let name = self.full_name();
        let names_the_line = by == Role::Checks && !name.is_empty();
        Waived::Rule {
            rule: self.rule.to_owned(),
            clause: self.clause.map(str::to_owned),
            paths: self
                .path
                .and_then(|path| Globs::one(&Globs::literal(path)).ok()),
            containing: names_the_line.then_some(name),
            exactly: None,
        }
    }
}

/// An entry of the ledger, as a waiver must name it: by its key, or by its rule in every place
/// where it was seen.
pub struct Covered<'c> {
    key: &'c str,
    severity: Severity,
    pub(super) violations: Vec<Violation<'c>>,
}

impl<'c> Covered<'c> {
    pub fn new(
        key: &'c str,
        severity: Severity,
        rule: Option<&'c str>,
        places: &'c [Place],
    ) -> Self {
        let violation = |place: &'c Place| {
            let clause = place.clause.as_deref();
            let path = place.path.as_deref();
            Some(Violation {
                rule: rule?,
                clause,
                path,
                quote: &place.quote,
                summary: "",
                whole: None,
                unwrapped: None,
            })
        };
        Self {
            key,
            severity,
            violations: places.iter().filter_map(violation).collect(),
        }
    }

    pub fn of(entry: &'c OpenEntry) -> Self {
        // A check's waivers are applied to what the check finds today.
        let rule = if entry.route == Route::Check {
            None
        } else {
            entry.rule.as_deref()
        };
        Self::new(&entry.key, entry.severity, rule, &entry.places)
    }

    pub fn by(&self, waivers: &[Waiver], today: Date) -> bool {
        let active = waivers.iter().filter(|waiver| waiver.expires >= today);
        self.by_all(&active.map(|waiver| &waiver.covers).collect::<Vec<_>>())
    }

    pub(super) fn by_all(&self, active: &[&Waived]) -> bool {
        let is_covered =
            |violation: &Violation| active.iter().any(|waived| violation.is_covered_by(waived));
        active.iter().any(|waived| self.is_keyed_by(waived))
            || (!self.violations.is_empty() && self.violations.iter().all(is_covered))
    }

    fn is_keyed_by(&self, waived: &Waived) -> bool {
        matches!(waived, Waived::Finding { finding, severity } if finding == self.key && self.severity <= *severity)
    }

    pub(super) fn is_named_by(&self, waived: &Waived) -> bool {
        self.is_keyed_by(waived)
            || self
                .violations
                .iter()
                .any(|violation| violation.is_covered_by(waived))
    }
}
