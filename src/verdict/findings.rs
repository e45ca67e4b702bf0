//! Gathers the findings of every unit, each with its key and its judges' ruling.

use super::adjudicate::{self, Adjudication};
use super::identity::{self, ViolationKeys};
use super::records::UnitRecord;
use super::report::FindingReport;
use super::violation::Violation;
use crate::base::text;
use crate::repo::config::Severity;
use crate::run::{Alleged, Citation, Fault, Finding, Plan, Rejected, Ruled, Unit};

const LONGEST_TITLE: usize = 120;

/// Every unit's findings, its FAILs, and its rejected BLOCKERs.
pub(super) fn collect(
    plan: &Plan,
    records: &[UnitRecord],
    adjudication: &Adjudication,
) -> Vec<FindingReport> {
    let mut findings = Vec::new();
    for UnitRecord { unit, tally, .. } in records {
        for (number, finding) in (1..).zip(&tally.findings) {
            let mut finding =
                finding_report(adjudicate::finding_id(unit, number), finding, plan, unit);
            if let Some(judgement) = adjudication.judgement_of(&finding.id) {
                finding.ruling = judgement.ruling;
                finding.severity = judgement.severity_of(finding.reported, plan.kind.judging());
                finding.judgement = Some(judgement.clone());
            }
            findings.push(finding);
        }
        for (place, failure) in tally.failures.iter().enumerate() {
            let Some(finding) = &failure.finding else {
                continue;
            };
            findings.push(FindingReport {
                severity: Severity::Blocker,
                fails: Some(failure.item.to_string()),
                loose_keys: Vec::new(),
                ..finding_report(id_of_failure(unit, place), finding, plan, unit)
            });
        }
        findings.extend(
            tally
                .open_claims()
                .filter_map(|claim| rejected_report(claim, plan, unit)),
        );
    }
    identity::take_keys_of_entries(plan, &mut findings);
    let mut keys = ViolationKeys::default();
    for finding in findings.iter_mut().filter(|it| it.fault.is_none()) {
        let violation = Violation::of_finding(finding, &finding.key);
        finding.violation = Some(keys.next(&[violation], &finding.summary));
    }
    findings
}

/// `place` is that of the FAIL among its unit's.
pub(super) fn id_of_failure(unit: &Unit, place: usize) -> String {
    adjudicate::finding_id(unit, format!("f{}", place + 1))
}

fn finding_report(id: String, finding: &Finding, plan: &Plan, unit: &Unit) -> FindingReport {
    let rule = finding.rule.as_deref().and_then(|id| plan.rule(id));
    let loose_keys = loose_keys(finding.path(), finding, plan);
    let summarized = || text::clip(&text::first_sentence(&finding.summary), LONGEST_TITLE);
    FindingReport {
        id,
        key: finding
            .fault
            .as_ref()
            .map_or_else(|| loose_keys[0].clone(), Fault::key),
        loose_keys,
        reported: finding.severity,
        severity: finding.severity,
        path: finding.path().to_owned(),
        line: finding.at.as_ref().map_or(0, Citation::line),
        quote: finding.at.as_ref().map_or("", Citation::quote).to_owned(),
        cause: finding.cause.clone(),
        summary: finding.summary.clone(),
        trace: finding.trace.clone(),
        reproduction: finding.reproduction.clone(),
        ruling: if rule.is_some() {
            Ruled::Confirmed
        } else {
            Ruled::Unproven
        },
        judgement: None,
        duplicate_of: None,
        survivor: None,
        duplicates: Vec::new(),
        found_by: 1,
        theme: None,
        rule: finding.rule.clone(),
        about: finding.about.clone(),
        unit: unit.id.clone(),
        domain: unit.domain.clone().or(rule.map(|rule| rule.domain.clone())),
        rejected: None,
        waived: false,
        title: finding.title.clone().unwrap_or_else(summarized),
        cwe: finding.cwe,
        locations: finding.locations.clone(),
        fails: None,
        triage: None,
        change: None,
        at: finding.at.clone(),
        fault: finding.fault.clone(),
        violation: None,
        merged_keys: Vec::new(),
    }
}

/// There is always one, and it comes first.
fn loose_keys(path: &str, finding: &Finding, plan: &Plan) -> Vec<String> {
    let by_symbol = Finding::key(path, &finding.cause, rule_named(finding, plan));
    let by_words = Finding::key_of_words(path, &finding.cause);
    [by_symbol].into_iter().chain(by_words).collect()
}

/// The rule that a finding comes from, bears on, or names in its cause.
fn rule_named<'f>(finding: &'f Finding, plan: &Plan) -> Option<&'f str> {
    let mut words = finding
        .cause
        .split(|letter: char| !letter.is_alphanumeric());
    finding
        .rule
        .as_deref()
        .or(finding.about.as_deref())
        .or_else(|| words.find(|word| plan.rule(word).is_some()))
}

/// A rejected BLOCKER still counts. A rejected WARNING is a doubt instead. Neither is ever judged.
fn rejected_report(claim: &Rejected, plan: &Plan, unit: &Unit) -> Option<FindingReport> {
    let Alleged::Finding {
        severity,
        path,
        line,
        cause,
    } = &claim.of
    else {
        return None;
    };
    if !claim.is_failing() {
        return None;
    }
    let bare = Finding::bare(*severity, cause, &claim.summary);
    let id = adjudicate::finding_id(unit, &claim.claim);
    let loose_keys = loose_keys(path, &bare, plan);
    Some(FindingReport {
        key: loose_keys[0].clone(),
        loose_keys,
        path: path.clone(),
        line: *line,
        rejected: Some(format!("{}: {}", claim.claim, claim.error)),
        ..finding_report(id, &bare, plan, unit)
    })
}
