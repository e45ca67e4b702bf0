//! Builds the public facts from a run and a snapshot of the ledger, which are private.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::disclosure::{Disclosure, Fate};
use super::facts::{DomainFacts, Facts, LedgerFacts, OpenFacts, RunFacts, TriageCounts};
use super::summary::Summary;
use super::words::Checkout;
use crate::github::Api;
use crate::output::ledger::Draft;
use crate::output::ledger::filing::Filing;
use crate::output::ledger::snapshot::{Snapshot, SnapshotEntry};
use crate::repo::config::Severity;
use crate::run::{Disposition, DoubtCode, Plan, SCHEMA};
use crate::verdict::{DomainReport, Report, RuleStatus, Standing};

pub struct Sources<'s> {
    pub run: Option<(&'s Plan, &'s Report, Filing)>,
    /// It is `None` when no ledger is kept.
    pub snapshot: Option<Result<Snapshot>>,
    pub checkout: &'s Checkout<'s>,
    pub disclose_after: Option<Duration>,
    /// The audited repository, which knows whether a pull request was merged.
    pub api: Option<&'s Api>,
}

impl Facts {
    pub fn build(sources: &Sources) -> Self {
        let ledger = sources.ledger_facts();
        let filing = sources.filing(&ledger);
        let run = sources
            .run
            .map(|(plan, report, _)| sources.run_facts(plan, report));
        Self {
            schema: SCHEMA,
            run,
            ledger,
            filing,
        }
    }
}

impl Sources<'_> {
    /// A ledger forgets nothing. So a snapshot that lacks a key which the run read or filed is
    /// either old or of another ledger.
    fn snapshot_lacks(&self, key: &str) -> bool {
        matches!(&self.snapshot, Some(Ok(snapshot)) if !snapshot.holds(key))
    }

    fn ledger_facts(&self) -> LedgerFacts {
        let plan = self.run.map(|(plan, ..)| plan);
        let was_kept = plan.is_some_and(|plan| {
            !plan.entries.is_empty()
                || plan
                    .doubts
                    .iter()
                    .any(|doubt| doubt.code == DoubtCode::UnreadableLedger)
        });
        let lacks_an_entry = plan.is_some_and(|plan| {
            plan.entries
                .iter()
                .any(|entry| self.snapshot_lacks(&entry.key))
        });
        match &self.snapshot {
            Some(Ok(snapshot)) if !lacks_an_entry => self.snapshot_facts(snapshot),
            None if !was_kept => LedgerFacts::NotKept,
            _ => LedgerFacts::Unreadable,
        }
    }

    fn filing(&self, ledger: &LedgerFacts) -> Filing {
        let Some((plan, report, filing)) = self.run else {
            return Filing::Done;
        };
        let lacks_a_draft = || {
            Draft::all_of(plan, report)
                .iter()
                .any(|draft| self.snapshot_lacks(draft.key()))
        };
        match filing {
            Filing::NotTried if matches!(ledger, LedgerFacts::NotKept) => Filing::Done,
            Filing::Done if lacks_a_draft() => Filing::NotTried,
            _ => filing,
        }
    }

    fn run_facts(&self, plan: &Plan, report: &Report) -> RunFacts {
        let mut failed = BTreeMap::new();
        let failed_rules = report
            .rules
            .iter()
            .filter(|rule| rule.status == RuleStatus::Fail);
        for section in failed_rules.filter_map(|rule| self.checkout.section_of(&rule.id)) {
            *failed.entry(section).or_default() += 1;
        }
        let all_ran_afresh = report
            .units
            .iter()
            .all(|unit| unit.finished && !unit.reused);
        RunFacts {
            created: plan.created,
            summary: Summary::of(report),
            full: plan.kind.covers_all_rules() && plan.part.is_none() && all_ran_afresh,
            unbound: plan.ledger.is_none() && self.snapshot.is_some(),
            domains: report
                .domains
                .iter()
                .map(|domain| self.domain_facts(report, domain))
                .collect(),
            failed: failed.into_iter().collect(),
        }
    }

    fn domain_facts(&self, report: &Report, domain: &DomainReport) -> DomainFacts {
        let is_here = |name: &Option<String>| name.as_ref() == Some(&domain.name);
        let rules = |status| {
            report
                .rules
                .iter()
                .filter(|rule| rule.domain == domain.name && rule.status == status)
                .count()
        };
        let findings = |severity| {
            report
                .open_findings(severity)
                .filter(|finding| is_here(&finding.domain))
                .count()
        };
        let unplaced = report
            .unplaced
            .iter()
            .filter(|result| is_here(&result.domain))
            .count();
        DomainFacts {
            name: self.checkout.domain(&domain.name),
            verdict: domain.verdict,
            failed: rules(RuleStatus::Fail) + unplaced,
            undecided: rules(RuleStatus::Missing) + rules(RuleStatus::Unverifiable),
            blockers: findings(Severity::Blocker),
            warnings: findings(Severity::Warning),
            doubts: report
                .doubts
                .iter()
                .filter(|doubt| !doubt.waived && is_here(&doubt.domain))
                .count(),
        }
    }

    fn snapshot_facts(&self, snapshot: &Snapshot) -> LedgerFacts {
        let waived_keys = self.keys_with(Standing::Waived);
        let cleared_keys = self.keys_with(Standing::Cleared);
        let open_entries: Vec<_> = snapshot
            .entries
            .iter()
            .filter(|entry| entry.closed.is_none())
            .collect();
        let mut open = Vec::new();
        let mut disclosures = Vec::new();
        let mut deferred = 0;
        let mut triaged = TriageCounts::default();
        // Another entry with the same key is the same finding.
        let withheld = snapshot.entries.iter().filter(|entry| entry.withheld);
        let withheld: HashSet<_> = withheld.filter_map(|entry| entry.key.as_deref()).collect();
        for entry in &snapshot.entries {
            if let Some(disposition) = entry.triage {
                *match disposition {
                    Disposition::Accepted => &mut triaged.accepted,
                    Disposition::ByDesign => &mut triaged.by_design,
                    Disposition::FalsePositive => &mut triaged.false_positive,
                } += 1;
                continue;
            }
            let is_among =
                |keys: &HashSet<&str>| entry.key.as_deref().is_some_and(|key| keys.contains(key));
            let waived = entry.waived || is_among(&waived_keys);
            let is_withheld = entry.withheld || is_among(&withheld);
            let due = if waived || is_withheld {
                None
            } else {
                self.end_of_embargo(entry)
            };
            if entry.closed.is_none() {
                open.push(OpenFacts {
                    kind: entry.kind,
                    severity: entry.severity,
                    opened: entry.opened,
                    due,
                    waived,
                });
            }
            let is_due = due.is_some_and(|due| due <= snapshot.taken);
            if is_due || (!is_withheld && is_closed_without_twin(entry, &open_entries)) {
                match Disclosure::of(entry, is_among(&cleared_keys), self.checkout, self.api) {
                    // A dismissed finding is still in the code.
                    Some(disclosure)
                        if disclosure.fate == Fate::Dismissed && self.disclose_after.is_none() => {}
                    Some(disclosure) => disclosures.push(disclosure),
                    None => deferred += 1,
                }
            }
        }
        LedgerFacts::Read {
            open,
            disclosures,
            deferred,
            triaged,
        }
    }

    /// The keys of the entries that have this standing in the run.
    fn keys_with(&self, standing: Standing) -> HashSet<&str> {
        let entries = self.run.iter().flat_map(|(_, report, _)| &report.ledger);
        entries
            .filter(|entry| entry.standing == standing)
            .map(|entry| entry.key.as_str())
            .collect()
    }

    fn end_of_embargo(&self, entry: &SnapshotEntry) -> Option<Timestamp> {
        let start = entry.raised.unwrap_or(entry.opened);
        start.checked_add(self.disclose_after?).ok()
    }
}

/// Closing one of two entries with the same key must not disclose the other.
fn is_closed_without_twin(entry: &SnapshotEntry, open_entries: &[&SnapshotEntry]) -> bool {
    let Some(closed) = entry.closed else {
        return false;
    };
    let is_twin = |other: &&SnapshotEntry| other.key == entry.key && other.opened < closed.at;
    entry.key.is_none() || !open_entries.iter().any(is_twin)
}
