//! `forbid`: no file matches.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use super::check::Kind;
use super::content::{ContentCheck, Search, WholeFile};
use super::definition::{
    self, Definition, EXAMPLES, FILES, Key, PRODUCT_ONLY, Presence, ValueType,
};
use super::outcome::{Message, Outcome, Violation};
use crate::base::problem::FileProblems;
use crate::base::text::{Secret, pattern};
use crate::repo::config::Config;
use crate::repo::document::Fields;
use crate::repo::tree::CONFIG_PATH;
use crate::repo::tree::pattern::Pattern;
use crate::repo::tree::search::{Hit, Window};
use crate::run::Obstacle;

pub const DEFINITION: Definition = Definition {
    key: FORBID,
    other_keys: &[FILES, UNLESS, EXAMPLES, PRODUCT_ONLY],
    read,
};

pub const FORBID: Key = Key::new(
    "forbid",
    ValueType::Text,
    "A regex that no file matches; with `query`, no string in a selected node.",
);
pub const UNLESS: Key = Key::new(
    "unless",
    ValueType::Text,
    "A regex. A match of `forbid` whose own text also matches it is let through.",
)
.with(Presence::Beside("forbid"));

const IN_A_WAIVER: &str = "; a waiver quotes what it covers, \
                           so add '!.github/failif.yml' to the check's `files`";

pub struct Forbid {
    pattern: Pattern,
    /// A match that also matches this is no violation. It stands in for look-around.
    unless: Option<Regex>,
    /// A search sees only LF, so a pattern that names CR is also tried on the raw bytes.
    raw_pattern: Option<Regex>,
}

fn read(fields: &Fields, _: &Config, problems: &mut FileProblems) -> Option<Kind> {
    let forbid = Forbid::read(fields, problems);
    definition::on_files("forbid", forbid, fields, problems)
}

impl Forbid {
    pub fn read(fields: &Fields, problems: &mut FileProblems) -> Option<Self> {
        let unless = fields.parsed("unless", problems, definition::regex);
        let regex = fields.parsed("forbid", problems, definition::regex)?;
        let raw_pattern = if names_carriage_return(regex.as_str()) {
            // Here `$` must match between a CR and its LF.
            RegexBuilder::new(regex.as_str())
                .multi_line(true)
                .build()
                .ok()
        } else {
            None
        };
        Some(Self {
            pattern: Pattern::new(regex),
            unless,
            raw_pattern,
        })
    }

    pub fn hits<'t>(&self, window: &Window<'t>) -> impl Iterator<Item = Hit<'t>> {
        self.pattern
            .hits(window)
            .filter(|hit| self.is_violation(hit))
    }

    fn is_violation(&self, hit: &Hit) -> bool {
        !self
            .unless
            .as_ref()
            .is_some_and(|unless| unless.is_match(hit.matched))
    }

    fn record_hits(&self, search: &Search, outcome: &mut Outcome) {
        for hit in self.pattern.hits(search.window) {
            // One match may take as long as the whole text, so only the clock bounds this loop.
            if search.clock.cutoff().is_some() {
                break;
            }
            if self.is_violation(&hit) {
                record(search.path, &hit, search.is_secret, outcome);
            }
            if !search.is_secret && outcome.overflow().is_some() {
                break;
            }
        }
    }
}

impl ContentCheck for Forbid {
    fn search(&self, search: &Search, outcome: &mut Outcome) {
        if search.may_match {
            self.record_hits(search, outcome);
        }
        search.doubt_long_matches(&self.pattern, outcome);
    }

    fn finish_file(
        &self,
        file: &WholeFile,
        is_secret: bool,
        outcome: &mut Outcome,
        _: &mut Vec<Secret>,
    ) {
        let Some(regex) = &self.raw_pattern else {
            return;
        };
        if !outcome.violations.is_empty() {
            return;
        }
        let path = file.path;
        let Some(bytes) = file.bytes else {
            let cause = format!("{path} is too large to be searched for a CR");
            outcome.doubts.push(Obstacle::new(
                "too-large-for-cr",
                path,
                cause,
                "subtract it from `files`",
            ));
            return;
        };
        if bytes.contains(&b'\r') {
            let text = String::from_utf8_lossy(bytes);
            for hit in Window::whole(&text)
                .hits(regex)
                .filter(|hit| self.is_violation(hit))
            {
                record(path, &hit, is_secret, outcome);
            }
        }
    }

    fn sieve_pattern(&self) -> Option<&Pattern> {
        Some(&self.pattern)
    }

    fn forbidden_in<'t>(&self, text: &'t str) -> Vec<&'t str> {
        self.hits(&Window::whole(text))
            .map(|hit| hit.matched)
            .collect()
    }
}

fn record(path: &str, hit: &Hit, is_secret: bool, outcome: &mut Outcome) {
    let is_a_waiver = path == CONFIG_PATH && hit.context.contains("match:");
    let message = Message::AfterRule(if is_a_waiver { IN_A_WAIVER } else { "" }.to_owned());
    outcome.add(path, hit.line, || Violation::of_hit(path, hit, message));
    if is_secret {
        outcome
            .secrets
            .push((path.to_owned(), hit.matched.to_owned()));
    }
}

/// A pattern that only allows for a CR, as `\r?`, `[\r\n]` and `[^\r]` do, does not name one.
fn names_carriage_return(source: &str) -> bool {
    static INCIDENTAL: LazyLock<Regex> = pattern!(r"\\\\|\\r[?*]|\[(?:\^|[^\]]*\\n)[^\]]*\]");
    static SPELLINGS: LazyLock<Regex> = pattern!(r"\r|\\r|\\[xuU](?:\{0*[dD]\}|0+[dD])");
    SPELLINGS.is_match(&INCIDENTAL.replace_all(source, ""))
}
