//! What anyone may see of a run. These types hold only fixed words, counts and a validated commit.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::config::Severity;
use crate::record::DoubtCode;
use crate::verdict::{Report, RuleStatus, Verdict, WaiverState};

#[derive(Serialize)]
pub struct Summary {
    schema: u32,
    pub verdict: Verdict,
    commit: Option<Commit>,
    gate_eligible: bool,
    part: bool,
    skipped: bool,
    descends_from: Option<jiff::Timestamp>,
    details: &'static str,
    counts: Counts,
    doubt_codes: BTreeMap<DoubtCode, usize>,
}

#[derive(Serialize)]
struct Commit(String);

#[derive(Serialize)]
struct Counts {
    rules: usize,
    failed: usize,
    blockers: usize,
    warnings: usize,
    doubts: usize,
    waivers: usize,
}

impl Summary {
    pub fn of(report: &Report) -> Self {
        let is_commit = |id: &String| matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let mut doubt_codes = BTreeMap::new();
        report.open_doubts().for_each(|doubt| *doubt_codes.entry(doubt.code).or_default() += 1);
        Self {
            schema: report.schema,
            verdict: report.verdict,
            commit: report.commit.clone().filter(is_commit).map(Commit),
            gate_eligible: report.gate_eligible,
            part: report.part.is_some(),
            skipped: report.skipped,
            descends_from: report.descends_from,
            details: "withheld",
            counts: Counts {
                rules: report.rules.len(),
                failed: report.rules.iter().filter(|rule| rule.status == RuleStatus::Fail).count()
                    + report.unplaced.len(),
                blockers: report.open_findings(Severity::Blocker).count(),
                warnings: report.open_findings(Severity::Warning).count(),
                doubts: report.open_doubts().count(),
                waivers: report.waivers.iter().filter(|waiver| waiver.state != WaiverState::Expired).count(),
            },
            doubt_codes,
        }
    }

    /// The same in a terminal and in Markdown.
    pub fn text(&self) -> String {
        let Counts { rules, failed, blockers, warnings, doubts, waivers } = self.counts;
        let codes: String =
            self.doubt_codes.iter().map(|(code, number)| format!("- {}: {number}\n", code.name())).collect();
        let engine =
            if self.doubt_codes.contains_key(&DoubtCode::NoEngine) { "Choose a model with --engine.\n" } else { "" };
        let skipped = self
            .descends_from
            .filter(|_| self.skipped)
            .map(|date| format!("The agents were skipped; nothing has changed since {}.\n", date.strftime("%Y-%m-%d")));
        let skipped = skipped.unwrap_or_default();
        format!(
            "{}{}: rules {rules}, failed {failed}, blockers {blockers}, warnings {warnings}, doubts {doubts}, active waivers {waivers}\n\
             {codes}\n{engine}{skipped}Details are withheld from this log, which may be public. --show-details prints them.\n",
            self.verdict.word(),
            if self.part { " (a part of the audit)" } else { "" },
        )
    }
}
