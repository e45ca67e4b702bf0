//! The failures and findings of a canary's run that could be catches of its seeds.

use super::Seed;
use super::planting::Planting;
use crate::base::text;
use crate::repo::config::Severity;
use crate::run::{Evidence, Role};
use crate::verdict::{FindingReport, Report, ResultReport};

/// A FAIL or a finding that no waiver covers. Its evidence has been checked, and the checks do not
/// find it in the unseeded tree.
pub struct Alarm<'a> {
    pub description: String,
    pub severity: Severity,
    rules: Vec<&'a str>,
    quotes: Vec<Quote<'a>>,
}

struct Quote<'a> {
    path: &'a str,
    text: &'a str,
}

impl<'a> Alarm<'a> {
    pub fn all(report: &'a Report, planting: &Planting) -> Vec<Self> {
        let mut alarms = Vec::new();
        for (_, failure) in report.failures() {
            if failure.rejected.is_none() {
                alarms.push(Self::of_failure(failure, planting));
            }
        }
        for finding in &report.findings {
            if finding.rejected.is_none() && !finding.waived && finding.fails.is_none() {
                alarms.push(Self::of_finding(finding, report, planting));
            }
        }
        alarms.retain(|alarm| !alarm.quotes.is_empty());
        alarms
    }

    fn of_failure(failure: &'a ResultReport, planting: &Planting) -> Self {
        let citations = failure.evidence.iter().filter_map(Evidence::citation);
        let quotes = citations.map(|citation| Quote {
            path: citation.path(),
            text: citation.quote(),
        });
        let by_check = failure.by == Role::Checks;
        Self {
            description: format!(
                "FAIL {} by {}: {}",
                failure.name(),
                failure.unit,
                failure.summary
            ),
            severity: Severity::Blocker,
            rules: vec![&failure.rule],
            quotes: quotes
                .filter(|quote| quote.is_new(planting, &failure.rule, by_check))
                .collect(),
        }
    }

    fn of_finding(finding: &'a FindingReport, report: &Report, planting: &Planting) -> Self {
        let FindingReport {
            path,
            line,
            unit,
            summary,
            ..
        } = finding;
        let mut rules: Vec<_> = finding
            .rule
            .iter()
            .chain(&finding.about)
            .map(String::as_str)
            .collect();
        let own_rule = rules.first().copied().unwrap_or_default();
        let texts = [
            &finding.cause,
            summary,
            &finding.trace,
            &finding.reproduction,
        ];
        let words = texts
            .into_iter()
            .flat_map(|text| text.split(|letter: char| !letter.is_alphanumeric()));
        rules.extend(words.filter(|word| report.rule(word).is_some()));
        let quote = Quote {
            path,
            text: &finding.quote,
        };
        let by_check = finding.rule.is_some();
        Self {
            description: format!(
                "{} at {path}:{line} by {unit}: {summary}",
                finding.severity.word()
            ),
            severity: finding.reported,
            rules,
            quotes: if quote.is_new(planting, own_rule, by_check) {
                vec![quote]
            } else {
                Vec::new()
            },
        }
    }

    pub fn is_in_files_of(&self, seed: &Seed) -> bool {
        self.quotes
            .iter()
            .any(|quote| seed.expect.iter().any(|path| path == quote.path))
    }

    /// Whether it is in the seed's files, is severe enough, and names the seed's rule if it has one.
    pub fn catches(&self, seed: &Seed) -> bool {
        let names_rule = seed
            .rule()
            .is_none_or(|id| self.rules.iter().any(|rule| rule.eq_ignore_ascii_case(id)));
        self.is_in_files_of(seed) && self.severity >= seed.severity && names_rule
    }

    /// Whether it quotes one of the lines that the seed's diff leaves in its files.
    pub fn quotes_diff_of(&self, seed: &Seed) -> bool {
        let seeded: Vec<_> = seed
            .diff
            .lines()
            .filter_map(|line| line.strip_prefix(['+', ' ']))
            .map(text::squeeze)
            .collect();
        let mut quoted = self
            .quotes
            .iter()
            .flat_map(|quote| quote.text.lines())
            .map(text::squeeze);
        quoted.any(|quoted| quoted.len() > 3 && seeded.iter().any(|line| line.contains(&quoted)))
    }
}

impl Quote<'_> {
    /// A check can tell a new violation from an old one in the same file. An agent may only have
    /// quoted another line of the old one, so the same rule or an overlap makes its quote old.
    fn is_new(&self, planting: &Planting, rule: &str, by_check: bool) -> bool {
        let mut in_same_file = planting
            .unseeded
            .iter()
            .filter(|(_, path, _)| path == self.path);
        !in_same_file.any(|(old_rule, _, old_text)| {
            let is_same_rule = !rule.is_empty() && old_rule == rule;
            old_text == self.text || (!by_check && (is_same_rule || overlap(old_text, self.text)))
        })
    }
}

fn overlap(one: &str, other: &str) -> bool {
    let one = text::squeeze(one);
    let other = text::squeeze(other);
    !one.is_empty() && !other.is_empty() && (one.contains(&other) || other.contains(&one))
}
