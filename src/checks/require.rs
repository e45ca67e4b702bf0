//! `require`: every file matches.

use super::check::Kind;
use super::content::{ContentCheck, Search, WholeFile};
use super::definition::{self, Definition, EXAMPLES, FILES, Key, PRODUCT_ONLY, ValueType};
use super::outcome::{Outcome, Violation};
use crate::base::problem::FileProblems;
use crate::base::text::Secret;
use crate::repo::config::Config;
use crate::repo::document::Fields;
use crate::repo::tree::pattern::Pattern;

pub const DEFINITION: Definition = Definition {
    key: Key::new(
        "require",
        ValueType::Text,
        "A regex that every file matches.",
    ),
    other_keys: &[FILES, EXAMPLES, PRODUCT_ONLY],
    read,
};

struct Require {
    pattern: Pattern,
}

fn read(fields: &Fields, _: &Config, problems: &mut FileProblems) -> Option<Kind> {
    let regex = fields.parsed("require", problems, definition::regex);
    let require = regex.map(|regex| Require {
        pattern: Pattern::new(regex),
    });
    definition::on_files("require", require, fields, problems)
}

impl ContentCheck for Require {
    fn search(&self, search: &Search, outcome: &mut Outcome) {
        // A file may come in several windows, so `selected` remembers that one had a match.
        if outcome.selected == 0 && self.pattern.hits(search.window).next().is_some() {
            outcome.selected = 1;
        }
        search.doubt_long_matches(&self.pattern, outcome);
    }

    fn finish_file(&self, file: &WholeFile, _: bool, outcome: &mut Outcome, _: &mut Vec<Secret>) {
        if file.is_illegible() {
            return;
        }
        if outcome.selected > 0 {
            // A match stands, whatever else the search could not see.
            outcome.doubts.clear();
        } else if outcome.doubts.is_empty() {
            let message = format!("nothing in this file matches `{}`", self.pattern.source());
            outcome
                .violations
                .push(Violation::at(file.path, 1, "", message));
        }
    }
}
