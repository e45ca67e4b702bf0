//! Questions that the code which shows or acts on a report asks of it.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::report::{
    Conclusion, EntryReport, FindingReport, Report, ResultReport, RuleReport, Standing,
};
use crate::repo::config::Severity;
use crate::run::{Doubt, Evidence, Judging, Ruled, Stage, Status};
use crate::verdict::adjudicate::{StageReport, StageStatus};

impl Report {
    /// Each failure, with its rule if it names one.
    pub(super) fn all_failures(
        &self,
    ) -> impl Iterator<Item = (Option<&RuleReport>, &ResultReport)> {
        let placed = self
            .rules
            .iter()
            .flat_map(|rule| rule.results.iter().map(move |result| (Some(rule), result)));
        let unplaced = self.unplaced.iter().map(|result| (None, result));
        placed
            .chain(unplaced)
            .filter(|(_, result)| result.status == Status::Fail)
    }

    /// Each failure that no waiver or triage covers.
    pub fn failures(&self) -> impl Iterator<Item = (Option<&RuleReport>, &ResultReport)> {
        self.all_failures().filter(|(_, result)| !result.waived)
    }

    /// The findings of one severity that are neither waived, set aside nor merged into another.
    /// An agent's FAIL is left out, since it is among the failures.
    pub fn open_findings(&self, severity: Severity) -> impl Iterator<Item = &FindingReport> {
        let set_aside = self.set_aside();
        self.findings.iter().filter(move |finding| {
            finding.severity == severity
                && !finding.waived
                && finding.fails.is_none()
                && finding.duplicate_of.is_none()
                && !set_aside.contains(finding.id.as_str())
        })
    }

    /// The IDs of the findings that a scan sets aside, since they and all their duplicates are refuted.
    pub(super) fn set_aside(&self) -> HashSet<&str> {
        if !self.rulings_are_final() {
            return HashSet::new();
        }
        let refuted = self
            .findings
            .iter()
            .filter(|it| it.ruling == Ruled::Refuted);
        let refuted: HashMap<_, _> = refuted.map(|it| (it.id.as_str(), it)).collect();
        let is_refuted = |id: &String| refuted.contains_key(id.as_str());
        let wholly = refuted
            .iter()
            .filter(|(_, it)| it.duplicates.iter().all(is_refuted));
        wholly.map(|(id, _)| *id).collect()
    }

    /// The evidence of the FAIL that a finding is. Any other finding has none.
    pub fn evidence_of(&self, finding: &FindingReport) -> &[Evidence] {
        let rule = finding.fails.as_ref().and(finding.about.as_deref());
        let mut results = rule
            .and_then(|id| self.rule(id))
            .into_iter()
            .flat_map(|it| &it.results);
        let own = results.find(|result| result.finding.as_ref() == Some(&finding.id));
        own.map_or(&[], |result| &result.evidence)
    }

    /// By the ID of each survivor: itself, and then the findings that were merged into it.
    pub fn members_by_survivor(&self) -> HashMap<&str, Vec<&FindingReport>> {
        let mut members = HashMap::<_, Vec<_>>::new();
        for finding in &self.findings {
            let survivor = finding.survivor.as_deref().unwrap_or(&finding.id);
            members.entry(survivor).or_default().push(finding);
        }
        members
    }

    /// The open entries that an agent found to be still true.
    /// An entry whose check fails is among the failed rules instead.
    pub fn confirmed_entries(&self) -> impl Iterator<Item = &EntryReport> {
        self.ledger
            .iter()
            .filter(|entry| entry.standing == Standing::Confirmed && entry.ruling.is_some())
    }

    /// Whether nothing is in doubt and, in a scan, every judge has ruled.
    /// Clustering and probes are optional, since no finding is lost without them.
    pub fn is_complete(&self) -> bool {
        let is_unfinished = |stage: &StageReport| {
            !matches!(stage.name, Stage::Cluster | Stage::Probes)
                && matches!(stage.status, StageStatus::Incomplete | StageStatus::Blocked)
        };
        let unfinished = self.rulings_are_final() && self.stages.iter().any(is_unfinished);
        !unfinished && self.open_doubts().next().is_none()
    }

    /// Moves each finding that cites a diff to the file that changed, since only a scan has diffs.
    pub fn placed_in_files(mut self) -> Self {
        let diff = self.kind.diff();
        for finding in &mut self.findings {
            if let Some(source) = diff.and_then(|diff| diff.source_of(&finding.path)) {
                finding.path = source.to_owned();
                finding.line = 0;
            }
        }
        self
    }

    pub fn has_standing_finding(&self, least: Severity) -> bool {
        self.findings
            .iter()
            .filter(|finding| !finding.waived)
            .any(|finding| finding.severity >= least && finding.ruling != Ruled::Refuted)
    }

    pub fn rulings_are_final(&self) -> bool {
        self.kind.judging() == Judging::Final
    }

    pub fn conclusion(&self) -> Conclusion {
        match self.kind.judging() {
            Judging::Escalating => Conclusion::Verdict(self.verdict),
            Judging::Final if self.is_complete() => Conclusion::Complete,
            Judging::Final => Conclusion::Incomplete,
        }
    }

    pub fn open_doubts(&self) -> impl Iterator<Item = &Doubt> {
        self.doubts
            .iter()
            .filter(|doubt| !doubt.waived)
            .map(|doubt| &doubt.doubt)
    }

    /// The open doubts, with those that have one cause together. The cause comes before its effects.
    pub fn doubts_by_cause(&self) -> Vec<Vec<&Doubt>> {
        let mut by_cause = IndexMap::<_, Vec<_>>::new();
        for report in self.doubts.iter().filter(|doubt| !doubt.waived) {
            by_cause
                .entry(&report.cause)
                .or_default()
                .push(&report.doubt);
        }
        by_cause.into_values().collect()
    }

    pub fn rule(&self, id: &str) -> Option<&RuleReport> {
        self.rules.iter().find(|rule| rule.id == id)
    }
}
