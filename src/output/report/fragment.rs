//! A domain's results as a fragment, which `audit --fragments` reads back to the same verdict.

use crate::base::text::{self, escape};
use crate::repo::config::Severity;
use crate::run::fragment::SENTINEL;
use crate::run::{Evidence, Role, Status};
use crate::verdict::{DomainReport, FindingReport, Report, ResultReport};

pub fn render(report: &Report, domain: &DomainReport) -> String {
    let is_here = |name: &Option<String>| name.as_ref() == Some(&domain.name);
    let placed = report
        .rules
        .iter()
        .filter(|rule| rule.domain == domain.name)
        .flat_map(|rule| &rule.results);
    let results = placed.chain(
        report
            .unplaced
            .iter()
            .filter(|result| is_here(&result.domain)),
    );
    // Checks always run afresh, so only their failures are carried over.
    let results = results.filter(|result| result.by != Role::Checks || result.is_open_failure());
    let findings = report.findings.iter().filter(|each| {
        is_here(&each.domain)
            && each.rule.is_none()
            && each.fails.is_none()
            && each.duplicate_of.is_none()
    });
    let mut lines: String = results.map(result).collect();
    lines.extend(findings.map(finding));
    lines.extend(qualitative(report, domain));
    format!(
        "VERDICT: {}\n\n{lines}\n{SENTINEL}\n",
        domain.verdict.word()
    )
}

/// The line is written only if the domain has qualitative passes, and all of them finished.
fn qualitative(report: &Report, domain: &DomainReport) -> Option<String> {
    let in_domain = report
        .units
        .iter()
        .filter(|unit| unit.domain.as_ref() == Some(&domain.name));
    let passes: Vec<_> = in_domain.filter(|unit| unit.qualitative).collect();
    if passes.is_empty() || passes.iter().any(|unit| !unit.finished) {
        return None;
    }
    let covered: Vec<_> = passes
        .iter()
        .map(|unit| unit.covered.as_deref())
        .collect::<Option<_>>()?;
    Some(format!(
        "- QUALITATIVE: done — {}\n",
        prose(&covered.join(" "))
    ))
}

fn result(result: &ResultReport) -> String {
    let citations = result.evidence.iter().filter_map(Evidence::citation);
    let cited: Vec<_> = citations
        .map(|at| escape::code(&format!("{}:{}", at.path(), at.line())))
        .collect();
    let name = escape::markdown(&result.name());
    let mut lines = format!(
        "- {}: {name} — {}",
        result.status.word(),
        prose(&result.summary)
    );
    if !cited.is_empty() {
        lines += &format!(": {}", cited.join(", "));
    }
    lines.push('\n');
    if result.status != Status::Unverifiable {
        lines.extend(result.evidence.iter().filter_map(absence));
    }
    lines
}

fn absence(evidence: &Evidence) -> Option<String> {
    let Evidence::Absence(absence) = evidence else {
        return None;
    };
    let search = serde_json::json!({ "pattern": absence.pattern(), "glob": absence.glob() });
    Some(format!(
        "  - Absent: {}\n",
        escape::code(&escape::json(&search.to_string()))
    ))
}

fn finding(finding: &FindingReport) -> String {
    let severity = finding.severity.word();
    let summary = prose(&finding.summary);
    if finding.path.is_empty() {
        return format!("- {severity}: {summary}\n");
    }
    let place = escape::code(&format!("{}:{}", finding.path, finding.line));
    let cause = escape::code(&finding.cause);
    let head = format!("- {severity}: {place} {cause} — {summary}\n");
    if finding.severity == Severity::Info || finding.rejected.is_some() {
        return head;
    }
    let quote = escape::code(finding.quote.trim_end_matches('…'));
    format!(
        "{head}  - Code: {quote}\n  - Path: {}\n  - Reproduction: {}\n",
        prose(&finding.trace),
        prose(&finding.reproduction)
    )
}

/// Words that cannot be taken for markup, or for a result of their own.
fn prose(words: &str) -> String {
    escape::markdown(
        &text::squeeze(words)
            .replace("FAIL", "Fail")
            .replace("BLOCKER", "Blocker"),
    )
}
