//! Turns a report's failures, confirmed entries and clusters of findings into items of one shape.

use serde::Serialize;

use crate::base::text;
use crate::output::report::cluster::Cluster;
use crate::output::report::phrases::also_reported;
use crate::repo::config::Severity;
use crate::run::{Cwe, Evidence, Level, Location, Ruled, Ruling};
use crate::verdict::{
    Change, EntryReport, FindingReport, Problem, Report, ResultReport, RuleReport,
};

const FAILURE_LABEL: &str = "FAIL";

/// A failed rule, a confirmed entry, or a cluster of findings under its survivor's name.
#[derive(Clone, Serialize)]
pub struct Item {
    pub id: String,
    /// It stays the same from run to run.
    pub key: String,
    pub rule: Option<String>,
    pub label: &'static str,
    pub path: String,
    pub line: usize,
    pub quote: String,
    pub summary: String,
    pub standing: &'static str,
    pub change: Option<Change>,
    #[serde(skip)]
    pub cwe: Option<Cwe>,
    #[serde(skip)]
    pub locations: Vec<Location>,
    /// A FAIL may be rated below its severity.
    #[serde(skip)]
    pub rating: Severity,
    /// Named sentences, such as its scenario.
    pub details: Vec<(&'static str, String)>,
    /// It lies in what the diff changed, or there is no diff.
    pub(super) touched: bool,
    /// A failure counts as a BLOCKER.
    #[serde(skip)]
    pub severity: Severity,
    /// The judges refuted it, and their ruling is final.
    #[serde(skip)]
    pub is_refuted: bool,
    #[serde(skip)]
    pub(super) risk: Risk,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Risk {
    pub impact: Option<Level>,
    pub probability: Option<Level>,
}

impl Item {
    pub fn is_failure(&self) -> bool {
        self.label == FAILURE_LABEL
    }

    pub(super) fn of_failure(rule: Option<&RuleReport>, result: &ResultReport) -> Self {
        let key = Problem::Failure(rule, result).key().to_owned();
        let mut item = Self::failing(result.name(), key, &result.summary);
        item.change = result.change;
        item.rule = Some(result.rule.clone());
        if let Some(rule) = rule {
            item.path = rule.spec.clone();
            item.line = rule.line;
            item.details
                .push(("Rule", format!("FAIL IF {}", text::squeeze(&rule.text))));
        }
        item.at_first_citation(&result.evidence)
    }

    pub(super) fn of_entry(entry: &EntryReport, ruling: &Ruling) -> Self {
        let mut item = Self::failing(entry.key.clone(), entry.key.clone(), &ruling.reason);
        item.standing = "open in the ledger";
        item.change = entry.change;
        item.at_first_citation(&ruling.evidence)
    }

    fn failing(id: String, key: String, summary: &str) -> Self {
        Self {
            id,
            key,
            rule: None,
            label: FAILURE_LABEL,
            path: String::new(),
            line: 0,
            quote: String::new(),
            summary: summary.to_owned(),
            standing: "",
            change: None,
            cwe: None,
            locations: Vec::new(),
            rating: Severity::Blocker,
            details: Vec::new(),
            touched: true,
            severity: Severity::Blocker,
            is_refuted: false,
            risk: Risk::default(),
        }
    }

    fn at_first_citation(self, evidence: &[Evidence]) -> Self {
        match evidence.iter().find_map(Evidence::citation) {
            Some(at) => Self {
                path: at.path().into(),
                line: at.line(),
                quote: at.quote().into(),
                ..self
            },
            None => self,
        }
    }

    /// The item has the key and the severity of the survivor, and the evidence of the best member.
    pub(super) fn of_cluster(cluster: &Cluster, report: &Report) -> Self {
        let survivor = cluster.members[0];
        let best = cluster.best;
        let problem = Problem::Finding(survivor);
        let risk = Risk::of(cluster);
        let diff = report.kind.diff();
        let is_unverified = best.judgement.is_none() && best.rule.is_none();
        let mut item = Self {
            id: best.fails.clone().unwrap_or_else(|| best.id.clone()),
            key: problem.key().to_owned(),
            rule: problem.rule().map(str::to_owned),
            label: problem.label(),
            change: survivor.change,
            cwe: best.cwe,
            locations: best.locations.clone(),
            rating: survivor.gravity().rating,
            path: best.path.clone(),
            line: best.line,
            quote: best.quote.clone(),
            summary: best.summary.clone(),
            standing: if is_unverified {
                "unverified"
            } else {
                best.ruling.word()
            },
            details: details(cluster, risk),
            touched: diff.is_none_or(|diff| diff.touches(&best.path, best.line)),
            severity: survivor.severity,
            // A verdict ignores a refutation, so there the finding stays among those that count.
            is_refuted: best.ruling == Ruled::Refuted && report.rulings_are_final(),
            risk,
        };
        if let Some(rule) = problem.rule().and_then(|id| report.rule(id)) {
            let wording = format!("FAIL IF {}", text::squeeze(&rule.text));
            item.details.insert(0, ("Rule", wording));
        }
        if let Some(changed_file) = diff.and_then(|diff| diff.source_of(&best.path)) {
            let place = "in the diff, since the change may have removed these lines";
            item.path = changed_file.into();
            item.line = 0;
            item.details.insert(0, ("Where", place.into()));
        }
        item
    }
}

impl Risk {
    fn of(cluster: &Cluster) -> Self {
        let assessment = cluster
            .best
            .judgement
            .as_ref()
            .map(|judgement| &judgement.assessment);
        let usual_impact = match cluster.members[0].severity {
            Severity::Info => Level::Low,
            Severity::Warning => Level::Medium,
            Severity::Blocker => Level::High,
        };
        Self {
            impact: assessment
                .and_then(|assessment| assessment.impact)
                .or(Some(usual_impact)),
            probability: assessment.and_then(|assessment| assessment.probability),
        }
    }
}

pub fn level_word(level: Option<Level>) -> &'static str {
    level.map_or("not rated", Into::into)
}

fn details(Cluster { members, best }: &Cluster, risk: Risk) -> Vec<(&'static str, String)> {
    let judgement = best.judgement.as_ref();
    let step = |it: &Location| format!("{} {}:{}", it.role.word(), it.at.path(), it.at.line());
    let mut details = vec![
        ("Scenario", best.reproduction.clone()),
        ("Trace", best.trace.clone()),
        (
            "Path",
            best.locations
                .iter()
                .map(step)
                .collect::<Vec<_>>()
                .join(" → "),
        ),
        ("Weakness", best.cwe.map(Cwe::described).unwrap_or_default()),
        (
            "Risk",
            format!(
                "impact {}, probability {}",
                level_word(risk.impact),
                level_word(risk.probability)
            ),
        ),
        ("Evidence", kind_of_evidence(best).into()),
    ];
    if let Some(reason) = judgement
        .map(|judgement| &judgement.reason)
        .or(best.rejected.as_ref())
    {
        details.push(("Ruling", reason.clone()));
    }
    if let Some(rerated) = members
        .iter()
        .find(|member| member.severity != member.reported && member.fails.is_none())
    {
        details.push((
            "Rated",
            format!(
                "{}, and reported as {}",
                rerated.severity.word(),
                rerated.reported.word()
            ),
        ));
    }
    if let Some(fix) = judgement.and_then(|judgement| judgement.assessment.fix.clone()) {
        details.push(("Fix", fix));
    }
    let found_by = members[0].found_by;
    if found_by > 1 {
        details.push(("Found by", format!("{found_by} agents, independently")));
    }
    for other in members.iter().filter(|member| member.id != best.id) {
        details.push(("Also reported as", also_reported(other)));
    }
    details.push(("Key", members[0].key.clone()));
    details.retain(|(_, text)| !text.is_empty());
    details
}

fn kind_of_evidence(finding: &FindingReport) -> &'static str {
    match &finding.judgement {
        Some(judgement) if judgement.probe.is_some() => {
            "probe: it fails before the fix, and passes after"
        }
        Some(judgement) if judgement.verifier.is_some() || !judgement.votes.is_empty() => "read",
        _ if finding.rule.is_some() => "computed by a check",
        _ => "unverified",
    }
}
