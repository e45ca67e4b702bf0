//! What a user may write for a KEY: a key, its start, an entry's number or a finding's ID.

use std::collections::{BTreeSet, HashMap};

use crate::base::text;
use crate::output::ledger::Entry;
use crate::verdict::{Problem, Report};

/// A key may be given by this many of its first digits.
const SHORTEST_KEY: usize = 4;
const MOST_SUGGESTED: usize = 5;

/// The keys that a command can act on.
#[derive(Default)]
pub struct Keys<'k> {
    keys: BTreeSet<&'k str>,
    /// The key that each number and each ID stands for.
    aliases: HashMap<String, &'k str>,
}

/// A name fits no key, or several.
#[derive(Debug)]
pub struct Unknown(String);

impl<'k> Keys<'k> {
    pub fn of_entries(entries: &'k [Entry]) -> Self {
        let mut keys = Self::default();
        for entry in entries {
            keys.add(&entry.key, entry.issue.number.to_string());
        }
        keys
    }

    /// A run's findings, and the entries that were open for it.
    pub fn of_report(report: &'k Report) -> Self {
        let mut keys = Self::default().with_problems(&report.problems());
        for entry in &report.ledger {
            keys.add(&entry.key, entry.number.to_string());
        }
        for finding in &report.findings {
            keys.add(&finding.key, finding.id.clone());
        }
        keys
    }

    pub fn with_problems(mut self, problems: &[Problem<'k>]) -> Self {
        for problem in problems {
            self.keys.insert(problem.key());
            if let Problem::Finding(finding) = *problem {
                self.add(problem.key(), finding.id.clone());
            }
        }
        self
    }

    fn add(&mut self, key: &'k str, alias: String) {
        self.keys.insert(key);
        self.aliases.insert(alias, key);
    }

    /// The one key that this name stands for.
    pub fn find(&self, name: &str) -> Result<&'k str, Unknown> {
        let name = name.trim();
        if let Some(key) = self.aliases.get(name.trim_start_matches('#')) {
            return Ok(*key);
        }
        let name = name.to_lowercase();
        if let Some(key) = self.keys.get(name.as_str()) {
            return Ok(*key);
        }
        let all = self.keys.iter().copied();
        let mut fitting: Vec<_> = all.clone().filter(|key| key.starts_with(&name)).collect();
        let problem = match fitting[..] {
            [key] if name.len() >= SHORTEST_KEY => return Ok(key),
            [] if self.keys.is_empty() => {
                return Err(Unknown(format!(
                    "no finding has the key `{name}`, since none is open"
                )));
            }
            [] => {
                fitting = all.collect();
                fitting.sort_by_key(|key| strsim::levenshtein(key, &name));
                fitting.truncate(MOST_SUGGESTED);
                "is not the key of a finding"
            }
            _ => "is too short to name one finding",
        };
        let nearest = text::some_of(&fitting, MOST_SUGGESTED);
        Err(Unknown(format!(
            "`{name}` {problem}; the nearest are {nearest}"
        )))
    }
}

impl<'k> FromIterator<&'k str> for Keys<'k> {
    fn from_iter<I: IntoIterator<Item = &'k str>>(keys: I) -> Self {
        Self {
            keys: keys.into_iter().collect(),
            aliases: HashMap::new(),
        }
    }
}

impl std::fmt::Display for Unknown {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Unknown {}
