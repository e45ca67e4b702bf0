//! Writes examples into a check block, from texts that may serve as them.

use indexmap::IndexSet;
use serde_json::Value;

use super::{Bench, Trial};
use crate::checks::check::Check;
use crate::repo::tree::Tree;

/// A longer example would bury its rule.
const LONGEST: usize = 300;

#[derive(Default)]
pub struct Candidates<'c> {
    /// Of each pair, the first that the check fails is taken.
    pub failing: Vec<[&'c str; 2]>,
    pub passing: Vec<&'c str>,
}

impl Candidates<'_> {
    /// The block, with examples for each of its `checks` that has none. Its lines count from 1.
    pub fn added_to(&self, block: &str, checks: &[Check], tree: &Tree) -> String {
        let mut lines: Vec<_> = block.lines().map(str::to_owned).collect();
        // The last goes in first, so that the lines of the earlier checks do not move.
        for check in checks.iter().rev() {
            if !check.examples.is_empty() || check.secret {
                continue;
            }
            let Some(bench) = Bench::of(check, tree) else {
                continue;
            };
            let opening = lines
                .get(check.line.saturating_sub(1))
                .map_or("", String::as_str);
            let indent = opening.len() - opening.trim_start_matches(['-', ' ']).len();
            let opens_an_item = |index: &usize| indent > 0 && lines[*index].starts_with('-');
            let end = (check.line..lines.len())
                .find(opens_an_item)
                .unwrap_or(lines.len());
            let added = self.lines_for(&bench).into_iter();
            lines.splice(end..end, added.map(|line| " ".repeat(indent) + &line));
        }
        lines.join("\n") + "\n"
    }

    fn lines_for(&self, bench: &Bench) -> Vec<String> {
        let serving = |text: &str, wanted: Trial| {
            let text = if text.trim().contains('\n') {
                text
            } else {
                text.trim()
            };
            let is_fit = (1..=LONGEST).contains(&text.len()) && bench.run(text) == wanted;
            is_fit.then(|| Value::from(text).to_string())
        };
        let first_failing =
            |pair: &[&str; 2]| pair.iter().find_map(|text| serving(text, Trial::Fails));
        let fails: IndexSet<_> = self.failing.iter().filter_map(first_failing).collect();
        let passing = self.passing.iter();
        let passes: IndexSet<_> = passing
            .filter_map(|text| serving(text, Trial::Passes))
            .collect();
        if fails.is_empty() {
            return Vec::new();
        }
        let mut lines = vec!["examples:".to_owned()];
        for (key, texts) in [("fails", fails), ("passes", passes)] {
            if !texts.is_empty() {
                lines.push(format!("  {key}:"));
                lines.extend(texts.iter().map(|text| format!("    - {text}")));
            }
        }
        lines
    }
}
