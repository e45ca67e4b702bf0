//! What a unit is told of the findings that are already in the ledger.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use crate::run::{EntryText, EntryTexts, OpenEntry, Role, Unit};

const MOST_KNOWN: usize = 100;
const MOST_OTHERS: usize = 20;

#[derive(Default)]
pub struct Filed {
    texts: EntryTexts,
    /// The keys of each rule's failures, by their file.
    failures: HashMap<String, BTreeMap<String, Vec<String>>>,
}

impl Filed {
    pub fn new(texts: EntryTexts) -> Self {
        let mut failures = HashMap::<_, BTreeMap<_, Vec<_>>>::new();
        for (key, text) in &texts {
            if let Some(known) = &text.known
                && let Some(rule) = &known.rule
            {
                let of_rule = failures.entry(rule.clone()).or_default();
                let in_file = of_rule.entry(known.path.clone()).or_default();
                in_file.push(key.clone());
            }
        }
        Self { texts, failures }
    }

    pub(super) fn text_of(&self, entry: &OpenEntry) -> &str {
        self.texts.get(&entry.key).map_or("", |texts| &texts.text)
    }

    /// The other failures of an entry's rule, which are no evidence about it. Those in its own
    /// files come first.
    pub(super) fn other_failures(&self, entry: &OpenEntry) -> Value {
        let Some(by_file) = entry.rule.as_ref().and_then(|rule| self.failures.get(rule)) else {
            return json!([]);
        };
        let paths = entry.paths();
        let near = paths.iter().filter_map(|path| by_file.get(*path));
        let elsewhere = by_file
            .iter()
            .filter(|(path, _)| !paths.contains(path.as_str()))
            .map(|(_, keys)| keys);
        near.chain(elsewhere)
            .flatten()
            .filter(|key| **key != entry.key)
            .filter_map(|key| self.texts.get(key)?.known.as_ref())
            .filter(|known| known.severity >= entry.severity)
            .take(MOST_OTHERS)
            .map(|known| json!({ "path": known.path, "quote": known.quote }))
            .collect()
    }

    /// The findings in this unit's scope, so that one that is found again keeps its identity.
    pub(super) fn known_to(&self, unit: &Unit) -> Value {
        if !matches!(unit.role(), Role::Rules | Role::Qualitative | Role::Lens) {
            return json!([]);
        }
        let scope: HashSet<_> = unit.scope.iter().map(String::as_str).collect();
        let rules = unit.rule_ids();
        let shown = |(key, texts): (&String, &EntryText)| {
            let known = texts.known.as_ref()?;
            let is_in_scope = match unit.role() {
                Role::Rules if scope.is_empty() => {
                    known.rule.as_deref().is_none_or(|id| rules.contains(&id))
                }
                Role::Lens => unit.files.contains(&known.path),
                _ => scope.contains(known.path.as_str()),
            };
            if !is_in_scope {
                return None;
            }
            let mut shown = json!(known);
            shown["key"] = key.as_str().into();
            shown["cause"] = texts.cause.as_str().into();
            shown["summary"] = texts.summary.as_str().into();
            Some(shown)
        };
        self.texts
            .iter()
            .filter_map(shown)
            .take(MOST_KNOWN)
            .collect()
    }
}
