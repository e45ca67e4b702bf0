//! `require`: every file matches.

use regex::Regex;

use super::outcome::{Outcome, Violation};
use crate::tree::search::Window;

/// Counts a match as `selected`, since a file may come in several windows.
pub fn search(pattern: &Regex, window: &Window, outcome: &mut Outcome) {
    if outcome.selected == 0 && window.hits(pattern).next().is_some() {
        outcome.selected = 1;
    }
}

pub fn conclude(pattern: &Regex, path: &str, outcome: &mut Outcome) {
    if outcome.selected == 0 {
        outcome.violations.push(Violation::at(path, 1, "", format!("nothing in this file matches `{pattern}`")));
    }
}
