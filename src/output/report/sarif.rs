//! The report as SARIF 2.1.0, in the form that GitHub's code scanning accepts and ranks.

use std::collections::HashMap;

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::view::{Item, ReportView};
use crate::base::{digest, text};
use crate::repo::config::Severity;
use crate::repo::spec;
use crate::repo::tree::CONFIG_PATH;
use crate::run::Location;
use crate::verdict::{Change, Report, RuleReport};

const IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');
/// Code scanning takes 1,024 characters in a description.
const LONGEST_DESCRIPTION: usize = 1000;

/// Code scanning ignores a suppression, so what a scan has refuted is left out.
pub fn render(report: &Report) -> Value {
    let view = ReportView::of(report);
    let mut items: Vec<_> = view.items().filter(|item| !item.is_refuted).collect();
    items.sort_by_key(|item| (&item.path, item.line));
    let mut by_rule = IndexMap::<_, Vec<_>>::new();
    let mut fingerprints = Fingerprints::default();
    let mut results = Vec::new();
    for item in items {
        let id = rule_id(item);
        let entry = by_rule.entry(id.clone());
        let index = entry.index();
        entry.or_default().push(item);
        let mut result = result(item, &id, index, &fingerprints.next(item));
        result["locations"] = json!([{ "physicalLocation": place_of(item, report.rule(&id)) }]);
        results.push(result);
    }
    let rules: Value = by_rule
        .iter()
        .map(|(id, items)| rule(id, report.rule(id), items))
        .collect();
    let driver = json!({ "name": "failif", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
    let doubts: Value = report
        .open_doubts()
        .map(|doubt| json!({ "level": "warning", "message": { "text": plain(&doubt.message) } }))
        .collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": driver },
            "invocations": [{
                "executionSuccessful": report.is_complete(),
                "toolExecutionNotifications": doubts,
            }],
            "results": results,
        }],
    })
}

/// How often each key has been used, so that items which share one get distinct fingerprints.
#[derive(Default)]
struct Fingerprints(HashMap<String, usize>);

impl Fingerprints {
    fn next(&mut self, item: &Item) -> String {
        let digest = digest::key(&[&item.key]);
        let uses = self.0.entry(digest.clone()).or_default();
        *uses += 1;
        format!("{digest}:{uses}")
    }
}

/// Code scanning ranks rules and not results, so each severity of a weakness is a rule.
fn rule_id(item: &Item) -> String {
    let severity = item.label.to_lowercase();
    match (&item.rule, item.cwe) {
        (Some(rule), _) => rule.clone(),
        (None, Some(cwe)) => format!("finding/{severity}/{}", cwe.family()),
        (None, None) => format!("finding/{severity}"),
    }
}

fn rule(id: &str, written: Option<&RuleReport>, items: &[&Item]) -> Value {
    let wording = match (written, items[0].cwe) {
        (Some(rule), _) => format!("FAIL IF {}", text::squeeze(&rule.text)),
        (None, Some(cwe)) => format!("An agent found {}", cwe.title()),
        (None, None) => "An agent's finding".to_owned(),
    };
    let description = json!({ "text": text::clip(&wording, LONGEST_DESCRIPTION) });
    let help = format!("{wording}\n\nMend the code, or record a decision with `failif triage`.");
    let mut tags = indexmap::IndexSet::from(["security".to_owned()]);
    let numbers = items.iter().filter_map(|item| Some(item.cwe?.number()));
    tags.extend(
        numbers
            .take(9)
            .map(|number| format!("external/cwe/cwe-{number:03}")),
    );
    // These are read as high, medium and low.
    let score = match items.iter().map(|item| item.rating).max() {
        Some(Severity::Blocker) => "8.5",
        Some(Severity::Warning) => "5.5",
        Some(Severity::Info) | None => "2.0",
    };
    json!({
        "id": id,
        "shortDescription": description,
        "fullDescription": description,
        "help": { "text": help },
        "properties": { "tags": Vec::from_iter(tags), "security-severity": score },
    })
}

fn result(item: &Item, rule_id: &str, rule_index: usize, fingerprint: &str) -> Value {
    let level = match item.severity {
        Severity::Blocker => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    };
    let details: String = item
        .details
        .iter()
        .map(|(name, text)| format!("\n{name}: {text}"))
        .collect();
    let mut result = json!({
        "ruleId": rule_id,
        "ruleIndex": rule_index,
        "level": level,
        "message": { "text": plain(&format!("{}{details}", item.summary)) },
        "partialFingerprints": { "primaryLocationLineHash": fingerprint, "failif/v1": fingerprint },
        "properties": { "key": item.key, "severity": item.label, "ruling": item.standing },
    });
    if let Some(change) = item.change {
        result["baselineState"] = json!(match change {
            Change::New => "new",
            Change::Worse => "updated",
            Change::Unchanged => "unchanged",
        });
    }
    if !item.locations.is_empty() {
        let steps: Value = item.locations.iter().map(step).collect();
        result["codeFlows"] = json!([{ "threadFlows": [{ "locations": steps }] }]);
    }
    result
}

fn step(Location { role, at }: &Location) -> Value {
    let place = location(at.path(), at.line(), at.quote());
    json!({ "location": { "physicalLocation": place, "message": { "text": role.word() } } })
}

/// One result without a file makes code scanning refuse them all. A built-in rule is in none, so
/// the configuration stands for it.
fn place_of(item: &Item, rule: Option<&RuleReport>) -> Value {
    let built_in = [spec::BASELINE, spec::GITHUB, spec::WIRING];
    let is_file = |path: &str| !path.is_empty() && !built_in.contains(&path);
    if is_file(&item.path) {
        return location(&item.path, item.line, &item.quote);
    }
    match rule.filter(|rule| is_file(&rule.spec)) {
        Some(rule) => location(&rule.spec, rule.line, ""),
        None => location(CONFIG_PATH, 1, ""),
    }
}

fn location(path: &str, line: usize, quote: &str) -> Value {
    let uri = utf8_percent_encode(path, IN_PATHS).to_string();
    let mut region = json!({ "startLine": line.max(1) });
    if line > 0 && !quote.is_empty() {
        region["snippet"] = json!({ "text": quote });
    }
    json!({ "artifactLocation": { "uri": uri, "uriBaseId": "%SRCROOT%" }, "region": region })
}

/// SARIF reads brackets in a message as links, and braces as placeholders.
fn plain(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}")
}
