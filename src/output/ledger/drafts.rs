//! What a run, or a person, has to file: one draft for each key.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;

use super::Manifest;
use super::entry::{is_key, is_manual};
use super::fitting;
use super::metadata::{Marks, Metadata, Sighting};
use crate::base::digest;
use crate::base::text::{self, escape};
use crate::output::report::markdown;
use crate::repo::config::Severity;
use crate::run::{Citation, EntryKind, Evidence, Fault, Place, Plan, Role, Route, Ruled, Ruling};
use crate::verdict::{
    EntryReport, FindingReport, Problem, Report, ResultReport, RuleReport, Standing,
};

pub struct Draft {
    pub(super) metadata: Metadata,
    /// What follows the key and the severity in the title.
    subject: String,
    /// The entry's Markdown. A draft that only confirms an entry has none, and cannot open one.
    pub(super) text: String,
}

/// An entry as a person describes it to `ledger add`.
pub struct HandFiled<'h> {
    pub key: Option<&'h str>,
    pub severity: Severity,
    pub title: &'h str,
    pub details: &'h str,
    pub rule: Option<&'h str>,
    pub paths: &'h [String],
}

impl Draft {
    /// The drafts of each failure, BLOCKER and WARNING that nothing covers, and of each open entry
    /// that was confirmed.
    pub fn all_of(plan: &Plan, report: &Report) -> Vec<Self> {
        let members = report.members_by_survivor();
        let mut drafts = Vec::new();
        for problem in report.problems().into_iter().filter(|it| !it.is_waived()) {
            match problem {
                Problem::Failure(rule, result) => drafts.push(Self::of_failure(rule, result)),
                Problem::Finding(finding) if finding.severity > Severity::Info => {
                    let key = entry_key(&members[finding.id.as_str()], plan);
                    let members = members[finding.id.as_str()].iter();
                    drafts.extend(members.map(|it| Self::of_finding(it, key, report)));
                }
                Problem::Finding(_) | Problem::Entry(..) => {}
            }
        }
        let confirmed = report
            .ledger
            .iter()
            .filter(|entry| entry.standing == Standing::Confirmed);
        drafts.extend(confirmed.filter_map(|entry| Self::of_confirmed(entry, plan)));
        Self::merged(drafts, plan)
    }

    /// The draft of one problem by itself, under its own key.
    pub fn of_problem(problem: Problem, plan: &Plan, report: &Report) -> Option<Self> {
        let drafts = match problem {
            Problem::Failure(rule, result) => vec![Self::of_failure(rule, result)],
            Problem::Finding(finding) => {
                let members = report.members_by_survivor().remove(finding.id.as_str())?;
                let of_member = |member| Self::of_finding(member, "", report);
                members.into_iter().map(of_member).collect()
            }
            Problem::Entry(..) => return None,
        };
        let with_key = |mut draft: Self| {
            problem.key().clone_into(&mut draft.metadata.key);
            draft
        };
        Self::merged(drafts.into_iter().map(with_key).collect(), plan).pop()
    }

    pub fn is_by_check(&self) -> bool {
        self.metadata.seen.by_check
    }

    fn of_failure(rule: Option<&RuleReport>, result: &ResultReport) -> Self {
        let mut seen = Sighting {
            by_check: result.by == Role::Checks,
            ..Sighting::new(
                Severity::Blocker,
                places(result.clause.as_deref(), &result.evidence),
            )
        };
        seen.marks.violations.extend(result.key.clone());
        let metadata = Metadata {
            key: digest::key(&["check", &result.rule]),
            kind: EntryKind::Failure,
            rule: Some(short(&result.rule)),
            cause: String::new(),
            summary: short(&result.summary),
            cwe: None,
            seen,
        };
        Self {
            metadata,
            subject: result.rule.clone(),
            text: markdown::failure(rule, result),
        }
    }

    fn of_finding(finding: &FindingReport, key: &str, report: &Report) -> Self {
        let clause = finding.fails.as_ref().and_then(|name| name.split_once('.'));
        let place = Place {
            clause: clause.map(|(_, clause)| text::clip(clause, 20)),
            path: Some(finding.path.clone()).filter(|path| !path.is_empty()),
            quote: text::clip(&finding.quote, 400),
        };
        // A waiver of its rule must cover every file that a FAIL cites.
        let cited = report
            .evidence_of(finding)
            .iter()
            .filter_map(Evidence::citation);
        let also_cited = cited.skip(1).map(|at| Place {
            path: Some(at.path().to_owned()),
            quote: text::clip(at.quote(), 400),
            ..place.clone()
        });
        let places = [place.clone()].into_iter().chain(also_cited).collect();
        let seen = Sighting {
            by_check: finding.rule.is_some(),
            rating: finding.fails.as_ref().map(|_| finding.reported),
            marks: Marks {
                faults: Vec::from_iter(finding.fault.clone()),
                code: Vec::new(),
                violations: BTreeSet::from_iter(finding.violation.clone()),
            },
            ..Sighting::new(finding.severity, places)
        };
        let rule = Problem::Finding(finding).rule();
        let (kind, subject) = match rule {
            Some(rule) if finding.fails.is_some() => {
                (EntryKind::Failure, format!("{rule} {}", finding.path))
            }
            _ => (
                EntryKind::Finding,
                format!("{} {}", finding.path, finding.cause),
            ),
        };
        let metadata = Metadata {
            key: key.to_owned(),
            kind,
            rule: rule.map(short),
            cause: short(&finding.cause),
            summary: short(&finding.summary),
            cwe: finding.cwe,
            seen,
        };
        Self {
            metadata,
            subject,
            text: markdown::finding(finding, report),
        }
    }

    fn of_confirmed(entry: &EntryReport, plan: &Plan) -> Option<Self> {
        let Ruling { evidence, code, .. } = entry.ruling.as_ref()?;
        let cited = evidence
            .iter()
            .filter_map(Evidence::citation)
            .map(Citation::path);
        let open = plan.entries.iter().filter(|open| open.key == entry.key);
        if open.clone().any(|open| open.route == Route::Unchanged) {
            return None;
        }
        let cited_before = open.clone().flat_map(|open| open.paths());
        // `seen_in` fills in the hashes.
        let files = cited
            .chain(cited_before)
            .map(|path| (path.to_owned(), String::new()))
            .collect();
        let placed = open.flat_map(|open| &open.faults).flat_map(Fault::anchors);
        let marks = Marks {
            code: code.iter().chain(placed).cloned().collect(),
            ..Marks::default()
        };
        let metadata = Metadata {
            key: entry.key.clone(),
            kind: entry.kind,
            rule: None,
            cause: String::new(),
            summary: String::new(),
            cwe: None,
            seen: Sighting {
                files,
                marks,
                rating: Some(Severity::Info),
                ..Sighting::new(entry.severity, Vec::new())
            },
        };
        Some(Self {
            metadata,
            subject: String::new(),
            text: String::new(),
        })
    }

    /// The same words give the same key, so that adding twice adds once.
    pub fn hand_filed(filed: &HandFiled, commit: Option<&str>, files: &Manifest) -> Result<Self> {
        let derived = format!(
            "manual-{}",
            digest::key(&[filed.title, &filed.paths.join("\0")])
        );
        let key = filed.key.map_or(derived, str::to_lowercase);
        ensure!(
            is_key(&key) && is_manual(&key),
            "--key must be `manual-` and then up to 60 letters, digits, `-`, `_` and `.`"
        );
        let places = filed.paths.iter().map(|path| Place {
            path: Some(path.clone()),
            ..Place::default()
        });
        let metadata = Metadata {
            key,
            kind: if filed.rule.is_some() {
                EntryKind::Failure
            } else {
                EntryKind::Finding
            },
            rule: filed.rule.map(short),
            cause: String::new(),
            summary: short(filed.title),
            cwe: None,
            seen: Sighting::new(filed.severity, places.collect()),
        };
        let lines = [filed.title, ""]
            .into_iter()
            .chain(filed.details.lines())
            .map(escape::markdown);
        let cited = filed
            .paths
            .iter()
            .map(|path| format!("- {}", escape::code(path)));
        let text = lines.chain(cited).map(|line| line + "\n").collect();
        let draft = Self {
            metadata,
            subject: filed.title.to_owned(),
            text,
        };
        let run = digest::key(&[filed.title, filed.details, commit.unwrap_or_default()]);
        Ok(draft.seen_in(&run, commit, files))
    }

    /// Drafts the chosen findings of a run that cannot be filed itself, as if a person had typed
    /// them. If none is chosen, it drafts all that stand.
    pub fn hand_filed_from(plan: &Plan, report: &Report, chosen: &[String]) -> Result<Vec<Self>> {
        ensure!(
            !plan.kind.is_canary(),
            "a canary's findings are of planted faults; describe a real one yourself"
        );
        let ids: Vec<_> = report.findings.iter().map(|finding| &finding.id).collect();
        if let Some(id) = chosen.iter().find(|id| !ids.contains(id)) {
            bail!("that run has no finding {id}; {}", text::suggest(id, &ids));
        }
        let findings = if chosen.is_empty() {
            worst_of_each_cluster(report)
        } else {
            report
                .findings
                .iter()
                .filter(|finding| chosen.contains(&finding.id))
                .collect()
        };
        let draft = |finding: &FindingReport| {
            let mut draft = Self::of_finding(finding, &format!("manual-{}", finding.key), report);
            let seen = &mut draft.metadata.seen;
            seen.severity = seen.severity.max(Severity::Warning);
            seen.by_check = false;
            draft.subject.clone_from(&finding.summary);
            draft
        };
        Ok(Self::merged(
            findings.into_iter().map(draft).collect(),
            plan,
        ))
    }

    /// Merges the drafts that share a key, and marks each as seen in this run.
    fn merged(drafts: Vec<Self>, plan: &Plan) -> Vec<Self> {
        let mut by_key = IndexMap::<String, Self>::new();
        for draft in drafts {
            if let Some(first) = by_key.get_mut(draft.key()) {
                first.merge(draft);
            } else {
                by_key.insert(draft.key().to_owned(), draft);
            }
        }
        let (commit, base) = if plan.clean {
            (plan.commit.as_deref(), None)
        } else {
            (None, plan.commit.clone())
        };
        let in_this_run = |mut draft: Self| {
            draft.metadata.seen.base.clone_from(&base);
            draft.seen_in(&plan.nonce, commit, &plan.files)
        };
        by_key.into_values().map(in_this_run).collect()
    }

    /// Adds a document that is to be kept whole. Its backticks are escaped, so none ends the fence.
    #[cfg(feature = "review")]
    pub fn with_json(mut self, document: &serde_json::Value) -> Self {
        let inert = escape::json(&format!("{document:#}"))
            .replace('`', "\\u0060")
            .replace('<', "\\u003c");
        self.text.push_str(&format!("\n```json\n{inert}\n```\n"));
        self
    }

    pub fn key(&self) -> &str {
        &self.metadata.key
    }

    fn merge(&mut self, other: Self) {
        let seen = &mut self.metadata.seen;
        let more = other.metadata.seen;
        let gravity = seen.gravity().joined(more.gravity());
        seen.severity = gravity.severity;
        seen.rating = Some(gravity.rating).filter(|rating| *rating != gravity.severity);
        seen.marks.faults.extend(more.marks.faults);
        seen.marks.code.extend(more.marks.code);
        seen.marks.violations.extend(more.marks.violations);
        seen.by_check &= more.by_check;
        seen.places.extend(more.places);
        seen.files.extend(more.files);
        self.text.push_str(&other.text);
    }

    /// Ties the sighting to a run and a tree, keeping as many places and files as fit.
    fn seen_in(mut self, run: &str, commit: Option<&str>, files: &Manifest) -> Self {
        let seen = &mut self.metadata.seen;
        fitting::fit(seen, files);
        seen.run = run.to_owned();
        seen.commit = commit.map(str::to_owned);
        self
    }

    pub(super) fn title(&self) -> String {
        let Metadata {
            key, kind, seen, ..
        } = &self.metadata;
        let is_failure = *kind == EntryKind::Failure && seen.severity == Severity::Blocker;
        let word = if is_failure {
            "FAIL"
        } else {
            seen.severity.word()
        };
        let subject = escape::line(&text::squeeze(&self.subject))
            .replace('@', "＠")
            .replace('#', "＃");
        format!("[audit-finding {key}] {word} {}", text::clip(&subject, 150))
    }
}

/// The key of the entry that one of a finding's reports is on file under, or else the survivor's.
fn entry_key<'r>(members: &[&'r FindingReport], plan: &Plan) -> &'r str {
    let is_filed = |member: &&&FindingReport| plan.entries.iter().any(|it| it.key == member.key);
    &members.iter().find(is_filed).unwrap_or(&members[0]).key
}

/// The worst finding of each cluster that is not refuted. It need not be the cluster's survivor.
fn worst_of_each_cluster(report: &Report) -> Vec<&FindingReport> {
    let mut clusters = HashSet::new();
    let mut worst = Vec::new();
    for finding in &report.findings {
        let stands = finding.severity >= Severity::Warning
            && !finding.waived
            && finding.ruling != Ruled::Refuted;
        if stands && clusters.insert(finding.survivor.as_ref().unwrap_or(&finding.id)) {
            worst.push(finding);
        }
    }
    worst
}

fn short(text: &str) -> String {
    text::clip(&text::squeeze(text), 400)
}

fn places(clause: Option<&str>, evidence: &[Evidence]) -> Vec<Place> {
    let clause = clause.map(|clause| text::clip(clause, 20));
    let place = |path: Option<&str>, quote: &str| Place {
        clause: clause.clone(),
        path: path.map(str::to_owned),
        quote: text::clip(quote, 400),
    };
    let cited: Vec<_> = evidence
        .iter()
        .filter_map(Evidence::citation)
        .map(|at| place(Some(at.path()), at.quote()))
        .collect();
    if cited.is_empty() {
        vec![place(None, evidence.first().map_or("", Evidence::quote))]
    } else {
        cited
    }
}
