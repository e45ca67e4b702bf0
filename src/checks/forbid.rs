//! `forbid`: no file matches.

use std::sync::LazyLock;

use regex::Regex;

use super::outcome::{Outcome, Violation};
use super::parse;
use crate::document::Fields;
use crate::problem::FileProblems;
use crate::text::pattern;
use crate::tree::pattern::Pattern;
use crate::tree::search::{Hit, Window};

pub struct Forbid {
    pub(super) pattern: Pattern,
    /// Stands in for look-around: a match that also matches this is no violation.
    unless: Option<Regex>,
    /// Line ends are made LF before a search, so a pattern about CR itself needs the bytes as they are.
    pub(super) looks_for_carriage_returns: bool,
}

impl Forbid {
    pub(super) fn read(fields: &Fields, problems: &mut FileProblems) -> Option<Self> {
        let unless = fields.parsed("unless", problems, parse::regex);
        let pattern = fields.parsed("forbid", problems, parse::regex)?;
        Some(Self {
            looks_for_carriage_returns: names_carriage_return(pattern.as_str()),
            pattern: Pattern::new(pattern),
            unless,
        })
    }

    pub(super) fn hits<'t>(&self, window: &Window<'t>) -> impl Iterator<Item = Hit<'t>> {
        self.pattern.hits(window).filter(|hit| !self.unless.as_ref().is_some_and(|unless| unless.is_match(hit.matched)))
    }

    pub(super) fn search(&self, path: &str, window: &Window, is_secret: bool, outcome: &mut Outcome) {
        for hit in self.hits(window) {
            outcome.add(path, hit.line, || Violation::of_hit(path, &hit, FORBIDDEN));
            outcome.secrets.extend(is_secret.then(|| (path.to_owned(), hit.matched.to_owned())));
        }
    }
}

fn names_carriage_return(source: &str) -> bool {
    static INCIDENTAL: LazyLock<Regex> = pattern!(r"\\\\|\\r[?*]|\[[^\]]{3,}\]");
    let source = INCIDENTAL.replace_all(source, "").to_lowercase();
    source.contains("\\r") || source.contains("\\x0d") || source.contains('\r')
}

pub(super) const FORBIDDEN: &str = "this matches a forbidden pattern";
