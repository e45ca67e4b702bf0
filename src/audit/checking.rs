//! The checks' part of a run.

use std::collections::HashMap;

use anyhow::Result;

use super::Project;
use crate::checks::{self, Commands, Outcome, RuleChecks, Scanned};
use crate::record::{Event, StateRecord};
use crate::text::Secrets;

/// The outcome of each check, by rule.
pub struct Checking<'c> {
    rules: Vec<(&'c RuleChecks, Vec<Outcome>)>,
}

impl<'c> Checking<'c> {
    /// Reads the tree for these rules. Every check for secrets is run too, so that a part of the audit masks them all.
    pub fn scan(project: &'c Project, ids: &[&str], explain: bool) -> Result<(Self, Secrets)> {
        let chosen: Vec<_> = ids.iter().filter_map(|id| project.checks_of(id)).collect();
        let others = project
            .rules()
            .filter(|rule| !ids.contains(&rule.id.as_str()))
            .filter_map(|rule| project.checks_of(&rule.id));
        let for_secrets = others.flat_map(|rule| &rule.checks).filter(|check| check.secret);
        let all: Vec<_> = chosen.iter().flat_map(|rule| &rule.checks).chain(for_secrets).collect();
        let Scanned { outcomes, secrets } = checks::scan(&project.tree, &all, explain)?;
        let mut outcomes = outcomes.into_iter();
        let rules =
            chosen.into_iter().map(|rule| (rule, outcomes.by_ref().take(rule.checks.len()).collect())).collect();
        Ok((Self { rules }, secrets))
    }

    /// The sections of the expected state that these rules are about.
    pub fn sections(&self) -> Vec<&'c str> {
        self.rules.iter().flat_map(|(rule, _)| &rule.checks).filter_map(|check| check.section()).collect()
    }

    pub fn retain(&mut self, wanted: impl Fn(&str) -> bool) {
        self.rules.retain(|(rule, _)| wanted(&rule.rule));
    }

    /// Settles the checks that read no files, commands among them, and returns every rule's records.
    pub async fn finish(
        &mut self,
        project: &Project,
        commands: &Commands<'_>,
        state: Option<StateRecord>,
        secrets: &Secrets,
    ) -> Vec<Event> {
        for (rule, outcomes) in &mut self.rules {
            for (check, outcome) in rule.checks.iter().zip(outcomes) {
                if let Some(settled) = check.evaluate(&project.tree, commands, state.as_ref()).await {
                    *outcome = settled;
                }
            }
        }
        let results = self.rules.iter().flat_map(|(rule, outcomes)| rule.events(outcomes, secrets));
        state
            .map(Event::State)
            .into_iter()
            .chain(commands.records().into_iter().map(Event::Ran))
            .chain(results)
            .collect()
    }

    /// What each check of each rule looked at.
    pub fn into_explanations(self) -> HashMap<String, Vec<Explanation>> {
        let explain = |(rule, outcomes): (&RuleChecks, Vec<Outcome>)| {
            let each = rule.checks.iter().zip(outcomes).map(|(check, outcome)| Explanation {
                line: check.line,
                summary: outcome.summary,
                files: outcome.looked_at.into_iter().map(|(path, seen)| LookedAt { path, seen }).collect(),
            });
            (rule.rule.clone(), each.collect())
        };
        self.rules.into_iter().map(explain).collect()
    }
}

#[derive(serde::Serialize)]
pub struct Explanation {
    /// Of the check, in its spec.
    pub line: usize,
    pub summary: String,
    pub files: Vec<LookedAt>,
}

#[derive(serde::Serialize)]
pub struct LookedAt {
    pub path: String,
    pub seen: String,
}
