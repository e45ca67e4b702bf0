//! The checks of one rule.

use super::advisories::Advisories;
use super::check::{Check, Kind};
use super::examples;
use super::outcome::{Outcome, Reporting};
use super::parse;
use super::review::ReviewCheck;
use super::run::Run;
use super::wiring::{Flaw, WiringCheck};
use crate::base::problem::{FileProblems, Problems};
use crate::base::text::{self, Secrets};
use crate::repo::config::Config;
use crate::repo::spec::Rule;
use crate::repo::spec::packs::vendored;
use crate::repo::tree::Tree;
use crate::run::{Answer, Aspect, Event, Item, Status};

/// The checks of one rule, which must all hold.
pub struct RuleChecks {
    pub rule: String,
    /// What the rule forbids, in its own words.
    wording: String,
    pub checks: Vec<Check>,
    /// These decide nothing, and list what an agent must answer for.
    pub sites: Vec<Check>,
    /// Whether an agent is asked as well, as it is with `judge: true` or `sites`.
    pub judge: bool,
}

impl RuleChecks {
    /// Returns `None` for a rule that only an agent can decide.
    pub fn of(rule: &Rule, config: &Config, problems: &mut Problems) -> Option<Self> {
        let is_pinned = rule.pinned_to_commands(config);
        if rule.checks.is_empty() && !is_pinned {
            return None;
        }
        let mut all = Self {
            rule: rule.id.clone(),
            wording: wording_of(rule),
            checks: Vec::new(),
            sites: Vec::new(),
            judge: false,
        };
        for block in &rule.checks {
            let block = parse::block(block, config, &mut problems.of(&rule.spec));
            all.checks.extend(block.checks);
            all.judge |= block.asks_agent;
        }
        if is_pinned {
            for name in &rule.pins {
                all.checks
                    .push(Check::new(Kind::standalone(Run::in_tree(name)), rule.line));
            }
        }
        if rule.spec.starts_with(vendored::FOLDER) {
            all.refuse_commands(&mut problems.of(&rule.spec));
        }
        all.apply_exclusions(rule, config);
        let lists_sites = |check: &mut Check| matches!(check.kind, Kind::Sites { .. });
        all.sites = all.checks.extract_if(.., lists_sites).collect();
        all.judge |= !all.sites.is_empty();
        Some(all)
    }

    pub fn of_wiring(rule: &Rule, flaws: &[Flaw]) -> Self {
        let check = Check::new(
            Kind::standalone(WiringCheck::of(&rule.id, flaws)),
            rule.line,
        );
        Self {
            rule: rule.id.clone(),
            wording: wording_of(rule),
            checks: vec![check],
            sites: Vec::new(),
            judge: false,
        }
    }

    /// Whoever writes a pack does not choose what runs in the repositories that take it.
    fn refuse_commands(&self, problems: &mut FileProblems) {
        for check in &self.checks {
            if check.aspect() == Aspect::Commands {
                let message = format!("{} is from a pack, and so cannot run a command", self.rule);
                let hint = "list it under the pack's `skip`, and write it in a spec of your own";
                problems.malformed(check.line, message, hint);
            }
        }
    }

    fn apply_exclusions(&mut self, rule: &Rule, config: &Config) {
        let excused: Vec<_> = config
            .exclude
            .iter()
            .map(|exclusion| exclusion.paths.clone())
            .collect();
        let mut excluded = if rule.builtin {
            excused.clone()
        } else {
            Vec::new()
        };
        excluded.extend(config.exclusions_of(&rule.id).cloned());
        for check in &mut self.checks {
            check.excluded = excluded.clone();
            check.excused = excused.clone();
            check.builtin_in = rule.builtin.then(|| rule.spec.clone());
        }
    }

    /// Reports each check that does not suit its files, or that does not treat its examples as stated.
    pub fn try_out(&self, tree: &Tree, problems: &mut FileProblems) {
        for check in &self.checks {
            let Kind::Content { files, test } = &check.kind else {
                continue;
            };
            let mut paths = tree.matching(files).map(|file| file.path.as_str());
            match test.mistake(&mut paths) {
                Some(mistake) => problems.malformed(mistake.line, mistake.message, mistake.hint),
                None => examples::report(check, tree, problems),
            }
        }
    }

    pub fn needs_network(&self) -> bool {
        self.checks.iter().any(|check| check.section().is_some())
    }

    pub fn reads_advisories(&self) -> bool {
        self.checks
            .iter()
            .any(|check| check.downcast::<Advisories>().is_some())
    }

    pub fn reads_reviews(&self) -> bool {
        self.checks
            .iter()
            .any(|check| check.downcast::<ReviewCheck>().is_some())
    }

    /// The rule's records, from the outcome of each of its checks that was run.
    pub fn events(&self, outcomes: &[(&Check, &Outcome)], secrets: &Secrets) -> Vec<Event> {
        let mut events = Vec::new();
        for (check, outcome) in outcomes {
            events.extend(outcome.events(Reporting {
                rule: &self.rule,
                wording: &self.wording,
                severity: check.severity,
                is_secret: check.secret,
                secrets,
            }));
        }
        if !events.iter().any(|event| matches!(event, Event::Result(_))) {
            let summaries: Vec<_> = outcomes
                .iter()
                .map(|(_, outcome)| outcome.summary.as_str())
                .collect();
            let item = Item::whole(&self.rule);
            let answer = Answer::new(item, Status::Pass, summaries.join("; "), Vec::new());
            events.push(Event::Result(answer));
        }
        events
    }
}

fn wording_of(rule: &Rule) -> String {
    text::first_sentence(&rule.text)
}
