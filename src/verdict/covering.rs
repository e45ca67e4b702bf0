//! Holds each failure and finding to the waivers, and then to the ledger's decisions.

use std::collections::HashMap;

use super::identity::ViolationKeys;
use super::report::{FindingReport, ResultReport};
use super::triage::Decisions;
use super::violation::Violation;
use super::waivers::Waivers;
use crate::repo::config::Severity;
use crate::run::Gravity;

pub(super) struct Covering<'c, 'w> {
    waivers: &'c mut Waivers<'w>,
    decisions: &'c Decisions<'w>,
    findings: &'c mut [FindingReport],
    /// The place of each FAIL among the findings, by its ID.
    failed: HashMap<String, usize>,
    keys: ViolationKeys,
}

impl<'c, 'w> Covering<'c, 'w> {
    pub fn new(
        waivers: &'c mut Waivers<'w>,
        decisions: &'c Decisions<'w>,
        findings: &'c mut [FindingReport],
    ) -> Self {
        let failed = findings
            .iter()
            .enumerate()
            .filter(|(_, it)| it.fails.is_some());
        Self {
            failed: failed.map(|(place, it)| (it.id.clone(), place)).collect(),
            waivers,
            decisions,
            findings,
            keys: ViolationKeys::default(),
        }
    }

    pub fn cover_failure(&mut self, failure: &mut ResultReport) {
        let place = failure.finding.as_ref().and_then(|id| self.failed.get(id));
        if let Some(place) = place {
            let finding = &mut self.findings[*place];
            self.waivers.cover_failed(failure, finding);
            finding.triage = self.decisions.of_finding(finding);
            finding.waived |= finding.triage.is_some();
            failure.key = Some(finding.key.clone());
            failure.triage = finding.triage;
        } else {
            self.waivers.cover_failure(failure);
            let key = self
                .keys
                .next(&Violation::all_of(failure), &failure.summary);
            let gravity = Gravity::of(Severity::Blocker);
            failure.triage = self.decisions.of_violation(&key, gravity);
            failure.key = Some(key);
        }
        failure.waived |= failure.triage.is_some();
    }

    /// It comes last, since a waiver with `exactly` is spent on failures first.
    pub fn cover_other_findings(self) {
        for finding in self.findings.iter_mut().filter(|it| it.fails.is_none()) {
            self.waivers.cover_finding(finding);
            finding.triage = self.decisions.of_finding(finding);
            finding.waived |= finding.triage.is_some();
        }
    }
}
