//! The report as JSON, which is also `report.json`.

use serde_json::{Value, json};

use crate::run::{Remembered, SCHEMA, ScanPlan};
use crate::verdict::Report;

pub fn document(report: &Report) -> Value {
    let mut document = match report.kind.scan() {
        Some(scan) => of_scan(report, scan),
        None => of_audit(report),
    };
    let since = report.since.as_ref();
    document["since"] = json!(since);
    document["gone"] = listed(since.map_or(&[], |since| &since.gone));
    document["unsettled"] = listed(since.map_or(&[], |since| &since.unsettled));
    document
}

fn listed(findings: &[Remembered]) -> Value {
    let describe = |finding: &Remembered| {
        let Remembered {
            key,
            severity,
            path,
            line,
            title,
            rule,
            ..
        } = finding;
        json!({ "key": key, "severity": severity, "path": path, "line": line, "title": title, "rule": rule })
    };
    findings.iter().map(describe).collect()
}

fn of_audit(report: &Report) -> Value {
    json!({
        "schema": SCHEMA,
        "verdict": report.verdict,
        "job": report.kind.job(),
        "commit": report.commit,
        "gate_eligible": report.gate_eligible,
        "not_eligible": report.not_eligible,
        "part": report.part,
        "baseline_only": report.baseline_only,
        "left_out": report.left_out,
        "run": report.run,
        "root": report.root,
        "state": report.state,
        "changes": report.changes,
        "skipped": report.skipped,
        "descends_from": report.descends_from,
        "budget": report.budget,
        "rules": report.rules,
        "unplaced": report.unplaced,
        "findings": report.findings,
        "ledger": report.ledger,
        "doubts": report.doubts,
        "waivers": report.waivers,
        "domains": report.domains,
        "units": report.units,
        "stages": report.stages,
        "never_read": report.never_read,
        "not_read": report.not_read,
        "drift": report.drift,
        "usage": report.usage,
    })
}

fn of_scan(report: &Report, scan: &ScanPlan) -> Value {
    let mut document = json!({
        "schema": SCHEMA,
        "complete": report.is_complete(),
        "job": report.kind.job(),
        "commit": report.commit,
        "part": report.part,
        "baseline_only": report.baseline_only,
        "left_out": report.left_out,
        "run": report.run,
        "root": report.root,
        "skipped": report.skipped,
        "descends_from": report.descends_from,
        "budget": report.budget,
        "findings": report.findings,
        "doubts": report.doubts,
        "units": report.units,
        "stages": report.stages,
        "scan": scan,
        "never_read": report.never_read,
        "not_read": report.not_read,
        "drift": report.drift,
        "usage": report.usage,
    });
    if !report.commands.is_empty() {
        document["commands"] = json!(report.commands);
    }
    document
}
