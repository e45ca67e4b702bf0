//! What a run holds against the tree, as the rows of a list, and what has been decided about each.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::{Value, json};

use crate::jobs::{Project, audit};
use crate::output::ledger::{Decision, Entry, Reading};
use crate::output::report;
use crate::repo::config::{self, Severity};
use crate::run::{Remembered, Run, Triage};
use crate::verdict::{self, Change, Problem, Report};

/// One line of the page's list of findings.
#[derive(Serialize)]
pub struct Row<'r> {
    /// No other row of the list has it.
    pub id: String,
    pub key: &'r str,
    /// `FAIL`, or the severity.
    pub label: &'static str,
    pub severity: Severity,
    pub title: String,
    pub path: &'r str,
    pub line: usize,
    pub rule: Option<&'r str>,
    /// The kind of weakness.
    pub theme: Option<String>,
    pub change: Option<Change>,
    /// The rows of one group are one line of the summary.
    pub group: Option<usize>,
    #[serde(flatten)]
    pub standing: Standing<'r>,
}

#[derive(Serialize)]
pub struct Standing<'r> {
    pub state: State,
    pub triage: Option<Triage>,
    pub reason: Option<&'r str>,
    /// The key of the entry that holds the decision. It may cover several violations of a rule.
    pub entry: Option<&'r str>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Open,
    Triaged,
    Waived,
    Refuted,
    Gone,
    /// An earlier run found it, and this one says nothing of it.
    Unsettled,
}

impl<'r> Standing<'r> {
    pub fn of(state: State) -> Self {
        Self {
            state,
            triage: None,
            reason: None,
            entry: None,
        }
    }

    pub fn decided(entry: &'r Entry, decision: &'r Decision) -> Self {
        Self {
            state: State::Triaged,
            triage: Some(decision.triage),
            reason: Some(&decision.reason),
            entry: Some(&entry.key),
        }
    }

    fn covered(triage: Option<Triage>, is_covered: bool) -> Option<Self> {
        match triage {
            Some(_) => Some(Self {
                triage,
                ..Self::of(State::Triaged)
            }),
            None => is_covered.then(|| Self::of(State::Waived)),
        }
    }
}

/// The open problems come first, in the order and the groups of the terminal's overview.
pub fn rows(report: &Report) -> Vec<Row<'_>> {
    let mut rows = indexmap::IndexMap::new();
    let groups = report::groups(&report.open_problems());
    for (group, problems) in groups.into_iter().enumerate() {
        for problem in problems {
            let row = row(problem, Some(group), Standing::of(State::Open));
            rows.insert(row.id.clone(), row);
        }
    }
    let mut others = report.problems();
    others.sort_by_key(|problem| std::cmp::Reverse(problem.gravity()));
    for problem in others {
        let covered = Standing::covered(problem.triage(), problem.is_waived());
        let standing = covered.unwrap_or(Standing::of(State::Refuted));
        rows.entry(id_of(problem))
            .or_insert_with(|| row(problem, None, standing));
    }
    let mut rows: Vec<_> = rows.into_values().collect();
    if let Some(since) = &report.since {
        let gone = since.gone.iter().map(|old| (old, State::Gone));
        let unsettled = since.unsettled.iter().map(|old| (old, State::Unsettled));
        rows.extend(gone.chain(unsettled).enumerate().map(earlier_row));
    }
    rows
}

/// The ID of a finding, or else the key of a failure or an entry.
fn id_of(problem: Problem) -> String {
    match problem {
        Problem::Finding(finding) => finding.id.clone(),
        Problem::Failure(..) | Problem::Entry(..) => problem.key().to_owned(),
    }
}

fn row<'r>(problem: Problem<'r>, group: Option<usize>, standing: Standing<'r>) -> Row<'r> {
    let (path, line) = problem.place();
    let theme = match problem {
        Problem::Finding(finding) => {
            let named = finding.theme.clone().filter(|theme| !theme.is_empty());
            named.or(finding.cwe.map(|cwe| cwe.title()))
        }
        Problem::Failure(..) | Problem::Entry(..) => None,
    };
    Row {
        id: id_of(problem),
        key: problem.key(),
        label: problem.label(),
        severity: problem.gravity().severity,
        title: problem.title(),
        path,
        line,
        rule: problem.rule(),
        theme,
        change: problem.change(),
        group,
        standing,
    }
}

fn earlier_row((number, (old, state)): (usize, (&Remembered, State))) -> Row<'_> {
    Row {
        id: format!("earlier:{number}"),
        key: &old.key,
        label: old.severity.word(),
        severity: old.severity,
        title: old.title.clone(),
        path: &old.path,
        line: old.line,
        rule: old.rule.as_deref(),
        theme: None,
        change: None,
        group: None,
        standing: Standing::of(state),
    }
}

/// How many problems are open, by severity.
pub fn tally(report: &Report) -> Value {
    let open = report.open_problems();
    let count = |severity| {
        let alike = |problem: &&Problem| problem.gravity().severity == severity;
        open.iter().filter(alike).count()
    };
    json!({
        "BLOCKER": count(Severity::Blocker),
        "WARNING": count(Severity::Warning),
        "INFO": count(Severity::Info),
    })
}

/// How each of a run's problems stands under the decisions that the ledger holds now, by its ID.
/// The run itself, and so its verdict, knows only those that it read when it began.
pub fn standings(run: &Run, report: &Report, project: &Project, ledger: &Reading) -> Value {
    let mut decided = HashMap::new();
    for entry in ledger.entries() {
        let Some(decision) = entry.decision() else {
            continue;
        };
        for key in entry.violations_before(decision) {
            decided.insert(key, (entry, decision));
        }
        decided.insert(entry.key.clone(), (entry, decision));
    }
    let judged_again = with_decisions_of(ledger, run, project);
    let covers = Covers::of(judged_again.as_ref().unwrap_or(report));
    let members = report.members_by_survivor();
    let mut standings = BTreeMap::new();
    for problem in report.problems() {
        let id = id_of(problem);
        // A finding is put away only with every report that was merged into it.
        let mut merged = members.get(id.as_str()).into_iter().flatten();
        let is_whole = merged.all(|member| covers.get(&member.id).is_some());
        let standing = match covers.get(&id) {
            Some((key, standing)) if is_whole => match decided.get(key) {
                Some((entry, decision)) if standing.triage == Some(decision.triage) => {
                    Standing::decided(entry, decision)
                }
                _ => standing,
            },
            _ if problem.is_waived() => Standing::of(State::Open),
            _ => continue,
        };
        standings.insert(id, standing);
    }
    json!(standings)
}

/// Returns `None` if the ledger's decisions are those that the run read.
fn with_decisions_of(ledger: &Reading, run: &Run, project: &Project) -> Option<Report> {
    let mut plan = run.plan.clone();
    audit::bind_decisions(&mut plan, project, ledger);
    // A run from elsewhere may have read another ledger.
    let mut foreign = run.plan.triage.clone();
    foreign.retain(|triaged| ledger.entries().all(|entry| entry.key != triaged.key));
    plan.triage.extend(foreign);
    if json!(plan.triage) == json!(run.plan.triage) {
        return None;
    }
    Some(verdict::compute(&plan, &run.join(&[]), config::today()))
}

/// By the ID of each thing in a report: its key, its triage, and whether anything covers it.
struct Covers<'r>(HashMap<&'r str, (&'r str, Option<Triage>, bool)>);

impl<'r> Covers<'r> {
    fn of(report: &'r Report) -> Self {
        let mut covers = HashMap::new();
        for entry in &report.ledger {
            let key = entry.key.as_str();
            covers.insert(key, (key, entry.triage, false));
        }
        let failures = report.problems().into_iter();
        for failure in failures.filter(|it| matches!(it, Problem::Failure(..))) {
            let key = failure.key();
            covers.insert(key, (key, failure.triage(), failure.is_waived()));
        }
        for finding in &report.findings {
            let key = Problem::Finding(finding).key();
            covers.insert(&finding.id, (key, finding.triage, finding.waived));
        }
        Self(covers)
    }

    fn get<'s>(&self, id: &str) -> Option<(&'r str, Standing<'s>)> {
        let (key, triage, is_covered) = *self.0.get(id)?;
        Some((key, Standing::covered(triage, is_covered)?))
    }
}
