//! The judged run. As JSON, this is `report.json`; every other format is rendered from it.

use serde::{Deserialize, Serialize};

use crate::adjudicate::{Judgement, StageReport, StageStatus};
use crate::config::{Severity, Waived, Waiver};
use crate::record::{BudgetRecord, Doubt, EntryKind, Evidence, Job, Role, Ruled, Ruling, Stage, Status, Stop, Usage};
use crate::tree::NotRead;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub schema: u32,
    pub verdict: Verdict,
    pub job: Job,
    pub commit: Option<String>,
    pub gate_eligible: bool,
    pub not_eligible: Vec<String>,
    pub part: Option<String>,
    pub baseline_only: bool,
    pub left_out: Vec<String>,
    /// The run's directory, when it has one.
    pub run: Option<String>,
    pub root: String,
    /// GitHub's settings, clause by clause.
    pub state: Option<crate::record::StateRecord>,
    /// To the set-up, since the last audit that passed.
    pub changes: Option<crate::record::Changes>,
    /// Every agent's unit was reused.
    pub skipped: bool,
    /// When the oldest reused answer was given.
    pub descends_from: Option<jiff::Timestamp>,
    pub budget: Option<BudgetRecord>,
    pub rules: Vec<RuleReport>,
    /// Failures that name no rule of the plan. They fail the run all the same.
    pub unplaced: Vec<ResultReport>,
    pub findings: Vec<FindingReport>,
    /// The ledger's open entries.
    pub ledger: Vec<EntryReport>,
    pub doubts: Vec<DoubtReport>,
    pub waivers: Vec<WaiverReport>,
    pub domains: Vec<DomainReport>,
    pub units: Vec<UnitReport>,
    pub stages: Vec<StageReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scan: Option<crate::record::ScanPlan>,
    #[serde(skip)]
    pub clean: bool,
    /// The tests that a scan ran first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<crate::record::CommandRecord>,
    pub never_read: Vec<String>,
    pub not_read: Vec<NotRead>,
    pub drift: Vec<String>,
    pub usage: Usage,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum RuleStatus {
    Pass,
    Waived,
    Unverifiable,
    Missing,
    Fail,
}

#[derive(Debug, Serialize)]
pub struct RuleReport {
    pub id: String,
    pub status: RuleStatus,
    pub decided_by: &'static str,
    pub domain: String,
    pub spec: String,
    pub heading: String,
    pub line: usize,
    pub text: String,
    /// Of the results that gave the rule its status.
    pub evidence: Vec<Evidence>,
    pub results: Vec<ResultReport>,
}

#[derive(Debug, Serialize)]
pub struct ResultReport {
    pub rule: String,
    pub clause: Option<String>,
    pub status: Status,
    pub by: Role,
    pub unit: String,
    pub domain: Option<String>,
    pub summary: String,
    pub evidence: Vec<Evidence>,
    /// Why its form or evidence was not accepted.
    pub rejected: Option<String>,
    pub waived: bool,
    /// The narrowest waivers that would cover it.
    #[serde(skip)]
    pub remedies: Vec<Waived>,
}

#[derive(Debug, Serialize)]
pub struct FindingReport {
    /// Unique in its run.
    pub id: String,
    pub key: String,
    /// No judge changes it.
    #[serde(rename = "severity")]
    pub reported: Severity,
    /// What it counts as, once the judges have rated it.
    #[serde(rename = "effective_severity")]
    pub severity: Severity,
    pub path: String,
    pub line: usize,
    pub quote: String,
    pub cause: String,
    pub summary: String,
    pub trace: String,
    pub reproduction: String,
    /// A check's finding is CONFIRMED by being computed. An agent's is UNPROVEN until judges rule on it.
    pub ruling: Ruled,
    pub judgement: Option<Judgement>,
    /// The key of the finding that it was merged into.
    pub duplicate_of: Option<String>,
    /// The ID of that finding, and in that finding, the IDs of those that were merged into it.
    pub survivor: Option<String>,
    pub duplicates: Vec<String>,
    /// How many units found it, or one of its duplicates.
    pub found_by: usize,
    pub theme: Option<String>,
    pub rule: Option<String>,
    /// The rule that an agent says it bears on.
    pub about: Option<String>,
    pub unit: String,
    pub domain: Option<String>,
    pub rejected: Option<String>,
    pub waived: bool,
    #[serde(skip)]
    pub key_of_words: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct EntryReport {
    pub key: String,
    pub number: u64,
    pub kind: EntryKind,
    pub severity: Severity,
    pub rule: Option<String>,
    pub domain: Option<String>,
    pub standing: Standing,
    pub ruling: Option<Ruling>,
}

/// Of an open entry, for one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Standing {
    Confirmed,
    Uncleared,
    Cleared,
    Waived,
    /// It does not bind this run.
    Open,
}

#[derive(Debug, Serialize)]
pub struct DoubtReport {
    #[serde(flatten)]
    pub doubt: Doubt,
    pub domain: Option<String>,
    pub waived: bool,
}

#[derive(Debug, Serialize)]
pub struct WaiverReport {
    #[serde(flatten)]
    pub waiver: Waiver,
    pub state: WaiverState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum WaiverState {
    Used,
    Unused,
    Expired,
    /// It is about something that this run did not look at.
    OutOfScope,
}

#[derive(Debug, Serialize)]
pub struct DomainReport {
    pub name: String,
    pub verdict: Verdict,
    pub usage: Usage,
}

#[derive(Debug, Serialize)]
pub struct UnitReport {
    pub id: String,
    pub role: Role,
    pub domain: Option<String>,
    pub qualitative: bool,
    #[serde(skip)]
    pub round: usize,
    #[serde(skip)]
    pub dry: bool,
    /// In a scan: it gave no sign of having looked.
    pub not_audited: bool,
    pub finished: bool,
    /// It is unfinished, or left something unsettled.
    pub in_doubt: bool,
    pub stop: Option<Stop>,
    pub covered: Option<String>,
    pub reused: bool,
    /// Why an agent was asked.
    pub why: Option<String>,
    pub model: Option<String>,
    pub usage: Usage,
}

impl Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::Fail => "FAIL",
            Self::Inconclusive => "INCONCLUSIVE",
        }
    }
}

impl RuleStatus {
    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::Waived => "WAIVED",
            Self::Unverifiable => "UNVERIFIABLE",
            Self::Missing => "MISSING",
            Self::Fail => "FAIL",
        }
    }
}

impl ResultReport {
    pub fn is_open_failure(&self) -> bool {
        self.status == Status::Fail && !self.waived
    }

    /// `S2` or `S2.a`.
    pub fn name(&self) -> String {
        self.clause.as_ref().map_or_else(|| self.rule.clone(), |clause| format!("{}.{clause}", self.rule))
    }
}

impl FindingReport {
    pub fn remedy(&self) -> Waived {
        Waived::Finding { finding: self.key.clone(), severity: self.severity }
    }
}

impl EntryReport {
    pub fn remedy(&self) -> Waived {
        Waived::Finding { finding: self.key.clone(), severity: self.severity }
    }
}

impl Report {
    /// Each failure that no waiver covers, with its rule if it names one.
    pub fn failures(&self) -> impl Iterator<Item = (Option<&RuleReport>, &ResultReport)> {
        let placed = self.rules.iter().flat_map(|rule| rule.results.iter().map(move |result| (Some(rule), result)));
        placed.chain(self.unplaced.iter().map(|result| (None, result))).filter(|(_, result)| result.is_open_failure())
    }

    /// The findings of one severity that are neither waived nor merged into another.
    pub fn open_findings(&self, severity: Severity) -> impl Iterator<Item = &FindingReport> {
        let is_refuted =
            |id: &String| self.findings.iter().any(|finding| finding.id == *id && finding.ruling == Ruled::Refuted);
        // Only a scan sets a refuted cluster aside.
        let is_aside = move |finding: &FindingReport| {
            self.scan.is_some() && finding.ruling == Ruled::Refuted && finding.duplicates.iter().all(is_refuted)
        };
        self.findings.iter().filter(move |finding| {
            finding.severity == severity && !finding.waived && finding.duplicate_of.is_none() && !is_aside(finding)
        })
    }

    /// The open entries that an agent found to be still true. One that its check fails is among the failed rules.
    pub fn confirmed_entries(&self) -> impl Iterator<Item = &EntryReport> {
        self.ledger.iter().filter(|entry| entry.standing == Standing::Confirmed && entry.ruling.is_some())
    }

    /// Nothing is in doubt and, in a scan, every judge has ruled. Findings that were left unmerged lose nothing.
    pub fn is_complete(&self) -> bool {
        let is_owed =
            |stage: &&StageReport| self.scan.is_some() && !matches!(stage.name, Stage::Cluster | Stage::Probes);
        let unfinished = self
            .stages
            .iter()
            .filter(is_owed)
            .any(|stage| matches!(stage.status, StageStatus::Incomplete | StageStatus::Blocked));
        !unfinished && self.open_doubts().next().is_none()
    }

    /// With each finding that cites a diff placed in the file that changed, for whoever acts on it after the scan.
    pub fn placed_in_files(mut self) -> Self {
        let diff = self.scan.as_ref().and_then(|scan| scan.diff.as_ref());
        for finding in &mut self.findings {
            if let Some(source) = diff.and_then(|diff| diff.source_of(&finding.path)) {
                (finding.path, finding.line) = (source.to_owned(), 0);
            }
        }
        self
    }

    pub fn has_standing_finding(&self, least: Severity) -> bool {
        self.findings.iter().any(|finding| finding.severity >= least && finding.ruling != Ruled::Refuted)
    }

    /// As `report.json` has it. A scan has no verdict, and no rules.
    pub fn to_json(&self) -> serde_json::Value {
        let mut document = serde_json::json!(self);
        if let Some(fields) = document.as_object_mut().filter(|_| self.scan.is_some()) {
            let of_audits = [
                "verdict",
                "gate_eligible",
                "not_eligible",
                "rules",
                "unplaced",
                "ledger",
                "waivers",
                "domains",
                "state",
                "changes",
            ];
            fields.retain(|name, _| !of_audits.contains(&name.as_str()));
            fields.shift_insert(1, "complete".into(), self.is_complete().into());
        }
        document
    }

    pub fn open_doubts(&self) -> impl Iterator<Item = &Doubt> {
        self.doubts.iter().filter(|doubt| !doubt.waived).map(|doubt| &doubt.doubt)
    }

    pub fn rule(&self, id: &str) -> Option<&RuleReport> {
        self.rules.iter().find(|rule| rule.id == id)
    }
}
