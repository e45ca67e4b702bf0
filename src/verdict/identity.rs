//! Gives each finding and each violation its key.

use std::collections::{HashMap, HashSet};

use super::report::FindingReport;
use super::violation::Violation;
use crate::base::{digest, text};
use crate::run::{Fault, OpenEntry, Plan};

/// Faults by the statements that they name, so that none is compared with all the others.
pub(super) struct FaultIndex<'f, T> {
    by_statement: HashMap<&'f str, Vec<(&'f Fault, T)>>,
}

impl<'f, T: Copy> FaultIndex<'f, T> {
    pub fn of(faults: impl IntoIterator<Item = (&'f Fault, T)>) -> Self {
        let mut index = Self {
            by_statement: HashMap::new(),
        };
        for (fault, owner) in faults {
            index.add(fault, owner);
        }
        index
    }

    pub fn add(&mut self, fault: &'f Fault, owner: T) {
        for name in names(fault) {
            self.by_statement
                .entry(name)
                .or_default()
                .push((fault, owner));
        }
    }

    /// The faults that share a statement or a definition's body with this one. Some come twice.
    pub fn near(&self, fault: &Fault) -> Vec<(&'f Fault, T)> {
        let lists = names(fault)
            .into_iter()
            .filter_map(|name| self.by_statement.get(name));
        lists.flatten().copied().collect()
    }
}

/// A fault with no place is known by its kind.
fn names(fault: &Fault) -> indexmap::IndexSet<&str> {
    if fault.places.is_empty() {
        return [fault.kind.as_str()].into();
    }
    let anchors = fault.anchors();
    anchors
        .flat_map(|anchor| [anchor.statement.as_str(), anchor.body.as_str()])
        .collect()
}

/// A finding that is on file keeps its entry's key, wherever it has moved or is now seen from.
pub(super) fn take_keys_of_entries(plan: &Plan, findings: &mut [FindingReport]) {
    let open = plan.entries.iter().map(|entry| (&entry.key, &entry.faults));
    let triaged = plan.triage.iter().map(|it| (&it.key, &it.faults));
    let filed = open
        .chain(triaged)
        .flat_map(|(key, faults)| faults.iter().map(move |fault| (fault, (key, faults))));
    let filed = FaultIndex::of(filed);
    let unanchored: HashMap<_, _> = plan
        .entries
        .iter()
        .filter(|entry| entry.faults.is_empty())
        .map(|entry| (&entry.key, entry))
        .collect();
    let shared = shared_loose_keys(findings);
    for finding in findings {
        let Some(fault) = &finding.fault else {
            continue;
        };
        let near = filed.near(fault).into_iter().map(|(_, entry)| entry);
        let holding = near.filter(|(_, faults)| fault.is_among(&Vec::from_iter(*faults)));
        let own = holding
            .map(|(key, _)| key)
            .min_by_key(|key| **key != finding.key);
        let mut loose = finding
            .loose_keys
            .iter()
            .filter(|key| !shared.contains(*key));
        let quoted = || {
            loose.find(|key| {
                unanchored
                    .get(key)
                    .is_some_and(|entry| quotes(entry, finding))
            })
        };
        if let Some(key) = own.or_else(quoted).cloned() {
            finding.key = key;
        }
    }
}

/// The loose keys that several findings have.
fn shared_loose_keys(findings: &[FindingReport]) -> HashSet<String> {
    let mut owners = HashMap::new();
    let mut shared = HashSet::new();
    for finding in findings {
        for key in &finding.loose_keys {
            if *owners.entry(key).or_insert(&finding.key) != &finding.key {
                shared.insert(key.clone());
            }
        }
    }
    shared
}

fn quotes(entry: &OpenEntry, finding: &FindingReport) -> bool {
    let own = text::without_layout(&finding.quote);
    entry.places.iter().any(|place| {
        let filed = text::without_layout(&place.quote);
        !filed.is_empty() && (filed.contains(&own) || own.contains(&filed))
    })
}

/// Violations that read the same are told apart by their order.
#[derive(Default)]
pub(super) struct ViolationKeys(HashMap<String, usize>);

impl ViolationKeys {
    /// `summary` names a violation that has no quote.
    pub fn next(&mut self, violations: &[Violation], summary: &str) -> String {
        let mut parts = vec!["violation".to_owned()];
        for violation in violations {
            let statement = violation.statement();
            parts.extend([
                violation.rule.to_owned(),
                violation.clause.unwrap_or_default().to_owned(),
                violation.path.unwrap_or_default().to_owned(),
                violation.whole.map_or(statement, str::to_owned),
            ]);
            if violation.quote.is_empty() {
                parts.push(summary.to_owned());
            }
        }
        let name = parts.join("\0");
        let earlier = self.0.entry(name.clone()).or_default();
        *earlier += 1;
        digest::key(&[&name, &earlier.to_string()])
    }
}
