//! Applies the maintainers' decisions in the ledger. Each covers only what they were shown.

use std::collections::HashMap;

use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::adjudicate::{self, Bench, Case};
use super::identity::FaultIndex;
use super::report::FindingReport;
use crate::repo::config::Severity;
use crate::run::{Fault, Finding, Gravity, Plan, Tally, Triage, Triaged, Unit};

pub(super) struct Decisions<'d> {
    by_key: HashMap<&'d str, &'d Triaged>,
    by_violation: HashMap<&'d str, &'d Triaged>,
    faults: FaultIndex<'d, &'d Triaged>,
}

/// The cases of these units, without those that were decided before the run and that no judge has
/// had.
pub fn cases_for_judges<'c>(
    plan: &Plan,
    tallies: impl Iterator<Item = (&'c Unit, &'c Tally)>,
    bench: &Bench,
) -> Vec<Case<'c>> {
    let decisions = Decisions::of(plan, TimeZone::UTC.to_datetime(plan.created).date());
    let is_decided = |finding: &Finding| {
        let fault = finding.fault.as_ref();
        fault.is_some_and(|fault| {
            decisions
                .of_fault(fault, Gravity::of(finding.severity))
                .is_some()
        })
    };
    let mut cases = adjudicate::cases(plan, tallies);
    cases.retain(|case| {
        let mut members = case.members.iter();
        members.any(|member| !is_decided(member.finding) || bench.has_had(&member.id))
    });
    cases
}

impl<'d> Decisions<'d> {
    pub fn of(plan: &'d Plan, today: Date) -> Self {
        let mut decisions = Self {
            by_key: HashMap::new(),
            by_violation: HashMap::new(),
            faults: FaultIndex::of([]),
        };
        for triaged in plan.triage.iter().filter(|it| it.triage.holds_on(today)) {
            decisions.by_key.insert(&triaged.key, triaged);
            for violation in &triaged.violations {
                decisions.by_violation.insert(violation, triaged);
            }
            for fault in &triaged.faults {
                decisions.faults.add(fault, triaged);
            }
        }
        decisions
    }

    pub fn of_entry(&self, key: &str, severity: Severity) -> Option<Triage> {
        let triaged = self.by_key.get(key)?;
        (severity <= triaged.gravity.severity).then_some(triaged.triage)
    }

    pub(super) fn of_violation(&self, key: &str, gravity: Gravity) -> Option<Triage> {
        covering(self.by_violation.get(key)?, gravity)
    }

    /// A FAIL may join several faults, and each must have been decided.
    fn of_fault(&self, fault: &Fault, gravity: Gravity) -> Option<Triage> {
        let mut near = self.faults.near(fault);
        near.retain(|(known, triaged)| {
            let is_overturned = triaged.triage.disposition.rests_on_the_code()
                && fault.has_new_source(&Vec::from_iter(&triaged.faults));
            known.kind == fault.kind && !gravity.exceeds(triaged.gravity) && !is_overturned
        });
        let alone = near.iter().find(|(known, _)| fault.is_among(&[known]));
        let known: Vec<_> = near.iter().map(|(known, _)| *known).collect();
        let together = near.first().filter(|_| fault.is_among(&known));
        alone.or(together).map(|(_, triaged)| triaged.triage)
    }

    pub(super) fn of_finding(&self, finding: &FindingReport) -> Option<Triage> {
        let gravity = finding.gravity();
        let Some(fault) = &finding.fault else {
            return self.of_violation(finding.violation.as_deref()?, gravity);
        };
        // An entry of version 0.1.0 has no fault, and gives its key only to what it quotes.
        let by_key = self.by_key.get(finding.key.as_str());
        match by_key.filter(|triaged| triaged.faults.is_empty()) {
            Some(triaged) => covering(triaged, gravity),
            None => self.of_fault(fault, gravity),
        }
    }
}

fn covering(triaged: &Triaged, gravity: Gravity) -> Option<Triage> {
    (!gravity.exceeds(triaged.gravity)).then_some(triaged.triage)
}
