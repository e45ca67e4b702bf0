//! Findings, waived and then merged.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use super::waivers::Waivers;
use super::{FindingReport, Heard};
use crate::record::{Alleged, Citation, Finding, Plan, Rejected};

/// Findings with one key are one finding when they are this close.
const NEARBY_LINES: usize = 5;

pub(super) fn judge(plan: &Plan, heard: &[Heard], waivers: &mut Waivers) -> Vec<FindingReport> {
    let mut findings = Vec::new();
    for heard in heard {
        findings.extend(heard.tally.findings.iter().map(|finding| report(finding, plan, heard)));
        findings.extend(heard.tally.open_claims().filter_map(|claim| report_rejected(claim, plan, heard)));
    }
    findings.iter_mut().for_each(|finding| waivers.cover_finding(finding));
    // The first of a cluster survives: not waived, then the worst, then one whose evidence held.
    findings.sort_by(|a, b| {
        let rank = |finding: &FindingReport| (finding.waived, Reverse(finding.severity), finding.rejected.is_some());
        (rank(a), &a.path, a.line).cmp(&(rank(b), &b.path, b.line))
    });
    let mut survivors: HashMap<(String, bool), BTreeSet<usize>> = HashMap::new();
    for finding in findings.iter_mut().filter(|finding| !finding.path.is_empty()) {
        let lines = survivors.entry((finding.key.clone(), finding.waived)).or_default();
        if lines
            .range(finding.line.saturating_sub(NEARBY_LINES)..=finding.line.saturating_add(NEARBY_LINES))
            .next()
            .is_some()
        {
            finding.duplicate_of = Some(finding.key.clone());
        } else {
            lines.insert(finding.line);
        }
    }
    findings
}

fn report(finding: &Finding, plan: &Plan, heard: &Heard) -> FindingReport {
    let rule = finding.rule.as_deref().and_then(|id| plan.rule(id));
    FindingReport {
        key: Finding::key(finding.path(), &finding.cause, rule_named(finding, plan)),
        key_of_words: Finding::key_of_words(finding.path(), &finding.cause),
        severity: finding.severity,
        path: finding.path().to_owned(),
        line: finding.at.as_ref().map_or(0, Citation::line),
        quote: finding.at.as_ref().map_or("", Citation::quote).to_owned(),
        cause: finding.cause.clone(),
        summary: finding.summary.clone(),
        trace: finding.trace.clone(),
        reproduction: finding.reproduction.clone(),
        ruling: if rule.is_some() { "CONFIRMED" } else { "UNPROVEN" },
        duplicate_of: None,
        rule: finding.rule.clone(),
        about: finding.about.clone(),
        unit: heard.unit.id.clone(),
        domain: heard.unit.domain.clone().or(rule.map(|rule| rule.domain.clone())),
        rejected: None,
        waived: false,
    }
}

/// The rule that a finding comes from, is said to bear on, or names in its cause.
fn rule_named<'f>(finding: &'f Finding, plan: &Plan) -> Option<&'f str> {
    let mut words = finding.cause.split(|letter: char| !letter.is_alphanumeric());
    finding.rule.as_deref().or(finding.about.as_deref()).or_else(|| words.find(|word| plan.rule(word).is_some()))
}

/// A rejected BLOCKER still counts. A rejected WARNING is a doubt instead.
fn report_rejected(claim: &Rejected, plan: &Plan, heard: &Heard) -> Option<FindingReport> {
    let Alleged::Finding { severity, path, line, cause } = &claim.of else { return None };
    let (cause, summary) = (cause.clone(), claim.summary.clone());
    let bare = Finding {
        severity: *severity,
        at: None,
        cause,
        summary,
        trace: String::new(),
        reproduction: String::new(),
        rule: None,
        about: None,
    };
    claim.is_failing().then(|| FindingReport {
        key: Finding::key(path, &bare.cause, rule_named(&bare, plan)),
        key_of_words: Finding::key_of_words(path, &bare.cause),
        path: path.clone(),
        line: *line,
        rejected: Some(format!("{}: {}", claim.claim, claim.error)),
        ..report(&bare, plan, heard)
    })
}
