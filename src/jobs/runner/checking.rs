//! The checks' part of a run.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use super::RunOptions;
use crate::base::process::Clock;
use crate::base::text::Secrets;
use crate::checks::review::{ReviewCheck, ReviewLookupResult};
use crate::checks::{self, Check, Commands, Outcome, RuleChecks, Scanned};
use crate::jobs::Project;
use crate::repo::tree::Tree;
use crate::run::{Aspect, Event, StateRecord};

/// Looks a `review` check up in the standing reviews under a data root. The other checks say what
/// is secret, and the last argument says which paths are excluded. Only a binary that is handed
/// this function links the code for reviews.
pub type ReviewLookup =
    fn(&Tree, Option<&Path>, &[&Check], &ReviewCheck, &dyn Fn(&str) -> bool) -> ReviewLookupResult;

/// A tree that has been searched for what its checks forbid, and for secrets.
pub struct Checking<'c> {
    pub(super) project: &'c Project,
    pub secrets: Secrets,
    pub(super) outcomes: Outcomes<'c>,
}

/// The outcome of each check, by rule.
pub(super) struct Outcomes<'c> {
    rules: Vec<(&'c RuleChecks, Vec<Outcome>)>,
}

/// The checks of some rules, and of one aspect or all.
#[derive(Clone, Copy)]
pub struct Chosen<'c> {
    pub rules: &'c dyn Fn(&str) -> bool,
    pub aspect: Option<Aspect>,
}

impl Chosen<'_> {
    pub const ALL: Self = Self {
        rules: &|_| true,
        aspect: None,
    };

    fn has(&self, rule: &RuleChecks, check: &Check) -> bool {
        (self.rules)(&rule.rule) && self.aspect.is_none_or(|aspect| aspect == check.aspect())
    }
}

impl<'c> Checking<'c> {
    /// Reads the tree for these rules. Every check for secrets is run too, so that a partial audit
    /// still masks them all.
    pub fn search(
        project: &'c Project,
        ids: &[&str],
        explain: bool,
        clock: &Clock,
    ) -> Result<Self> {
        let chosen: Vec<_> = ids.iter().filter_map(|id| project.checks_of(id)).collect();
        let ids: HashSet<_> = ids.iter().copied().collect();
        let others = project
            .rules()
            .filter(|rule| !ids.contains(rule.id.as_str()))
            .filter_map(|rule| project.checks_of(&rule.id));
        let for_secrets = others
            .flat_map(|rule| &rule.checks)
            .filter(|check| check.has_own_secrets());
        let all: Vec<_> = chosen
            .iter()
            .flat_map(|rule| &rule.checks)
            .chain(for_secrets)
            .collect();
        let Scanned { outcomes, secrets } = checks::scan(&project.tree, &all, explain, clock)
            .unwrap_or_else(|cutoff| Scanned::cut_off(&all, cutoff));
        let secrets = Secrets::new(secrets.iter().chain(&project.earlier_secrets))?;
        let mut outcomes = outcomes.into_iter();
        let rules = chosen
            .into_iter()
            .map(|rule| (rule, outcomes.by_ref().take(rule.checks.len()).collect()))
            .collect();
        Ok(Self {
            project,
            secrets,
            outcomes: Outcomes { rules },
        })
    }
}

impl<'c> Outcomes<'c> {
    /// The sections of the expected state that the chosen checks are about.
    pub fn sections(&self, chosen: Chosen) -> Vec<&'c str> {
        let checks = self
            .rules
            .iter()
            .flat_map(|(rule, _)| rule.checks.iter().filter(|check| chosen.has(rule, check)));
        checks.filter_map(|check| check.section()).collect()
    }

    /// Settles the chosen checks that read no files, commands among them, and returns their rules' records.
    pub async fn finish(
        &mut self,
        chosen: Chosen<'_>,
        project: &Project,
        commands: &Commands<'_>,
        state: Option<StateRecord>,
        secrets: &Secrets,
        options: &RunOptions,
    ) -> Vec<Event> {
        let mut results = Vec::new();
        for (rule, outcomes) in &mut self.rules {
            let mut ran = Vec::new();
            for (check, outcome) in rule
                .checks
                .iter()
                .zip(outcomes)
                .filter(|(check, _)| chosen.has(rule, check))
            {
                if let Some(settled) = check
                    .evaluate(&project.tree, commands, state.as_ref(), &options.advisories)
                    .await
                {
                    *outcome = settled;
                }
                if let Some(look_up) = options.reviews
                    && let Some(settled) = check.of_reviews(|review, excludes| {
                        let data_root = project.data_root.as_deref();
                        look_up(
                            &project.tree,
                            data_root,
                            &project.checks_for_secrets(),
                            review,
                            excludes,
                        )
                    })
                {
                    *outcome = settled;
                }
                ran.push((check, &*outcome));
            }
            if !ran.is_empty() {
                results.extend(rule.events(&ran, secrets));
            }
        }
        let mut events = Vec::from_iter(state.map(Event::State));
        if chosen
            .aspect
            .is_none_or(|aspect| aspect == Aspect::Commands)
        {
            events.extend(commands.records().into_iter().map(Event::Ran));
        }
        events.extend(results);
        events
    }

    /// What each check of each rule looked at.
    pub fn into_explanations(self) -> HashMap<String, Vec<Explanation>> {
        let explain = |(rule, outcomes): (&RuleChecks, Vec<Outcome>)| {
            let each = rule
                .checks
                .iter()
                .zip(outcomes)
                .map(|(check, outcome)| Explanation {
                    line: check.line,
                    summary: outcome.summary,
                    files: outcome
                        .looked_at
                        .into_iter()
                        .map(|(path, seen)| LookedAt { path, seen })
                        .collect(),
                });
            (rule.rule.clone(), each.collect())
        };
        self.rules.into_iter().map(explain).collect()
    }
}

#[derive(serde::Serialize)]
pub struct Explanation {
    /// The check's line in its spec.
    pub line: usize,
    pub summary: String,
    pub files: Vec<LookedAt>,
}

#[derive(serde::Serialize)]
pub struct LookedAt {
    pub path: String,
    pub seen: String,
}
