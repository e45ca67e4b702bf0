//! Which findings to fix: those of a run, or those that keys name.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use indexmap::IndexSet;

use super::notes::Notes;
use super::subject::Subject;
use crate::base::text;
use crate::jobs::keys::Keys;
use crate::jobs::{Project, audit, runs};
use crate::output::ledger::{Ledger, Reading};
use crate::run::{Plan, Ruled, Run, RunKind};
use crate::verdict::{Problem, Report};

pub struct Choice {
    pub(super) subjects: Vec<Subject>,
    /// The IDs of those whose RISKY patches the user has accepted in advance.
    pub(super) accepted: Vec<String>,
    pub(super) notes: Notes,
}

impl Choice {
    /// The run's confirmed findings with these IDs, or with no IDs all of them.
    pub fn of_run(
        run: &Run,
        project: &Project,
        ids: &[String],
        accepted: &[String],
    ) -> Result<Self> {
        let mut subjects = confirmed(&runs::report_of(run, &[]).placed_in_files());
        let known: Vec<_> = subjects.iter().map(|subject| subject.id.clone()).collect();
        for id in ids.iter().chain(accepted) {
            ensure!(
                known.contains(id),
                "{id} is not a confirmed finding of that run; {}",
                text::suggest(id, &known)
            );
        }
        subjects.retain(|subject| ids.is_empty() || ids.contains(&subject.id));
        let notes = Notes::of_run(run, project.tree.root())?;
        Self::new(subjects, accepted.to_vec(), notes)
    }

    /// The open entries with these keys or numbers. A key that no entry has is looked for in the
    /// latest run.
    pub fn of_keys(
        names: &[String],
        accepted: &[String],
        project: &Project,
        ledger: &Ledger,
    ) -> Result<Self> {
        let ledger = project.read_ledger(ledger);
        if let Some(doubt) = &ledger.doubt {
            bail!("{}; fix that, or pass --ledger none", doubt.message);
        }
        let run = runs::open(Path::new("latest"), project.tree.root()).ok();
        let run = run.filter(|run| Path::new(&run.plan.root) == project.tree.root());
        let report = run
            .as_ref()
            .map(|run| runs::report_of(run, &[]).placed_in_files());
        let problems = report
            .as_ref()
            .map(Report::open_problems)
            .unwrap_or_default();
        let known = Keys::of_entries(&ledger.open).with_problems(&problems);
        let key_of = |name: &String| {
            let hint = "a closed entry must first be found again, by `failif audit`";
            known
                .find(name)
                .map_err(|unknown| anyhow!("{unknown}; {hint}"))
        };
        let keys = names.iter().map(key_of).collect::<Result<IndexSet<_>>>()?;
        let accepted = accepted.iter().map(|name| key_of(name).map(str::to_owned));
        let accepted = accepted.collect::<Result<_>>()?;

        let today = Plan::new(RunKind::Scratch, &project.tree)?;
        let mut subjects = Vec::new();
        for key in keys {
            let problem = problems.iter().find(|problem| problem.key() == key);
            let in_run = problem.zip(run.as_ref());
            subjects.extend(subject_of(key, in_run, &ledger, project, &today));
        }
        let notes = Notes::of_tree(&project.tree, today.files, &subjects)?;
        Self::new(subjects, accepted, notes)
    }

    fn new(mut subjects: Vec<Subject>, accepted: Vec<String>, notes: Notes) -> Result<Self> {
        for id in &accepted {
            ensure!(
                notes.patch(id).is_some(),
                "nobody has seen the patch for {id}; read it first, with --dry-run"
            );
        }
        subjects.retain(|subject| !notes.is_applied(&subject.id));
        Ok(Self {
            subjects,
            accepted,
            notes,
        })
    }
}

/// The ledger's entry comes first, since it has every sighting.
fn subject_of(
    key: &str,
    in_run: Option<(&Problem, &Run)>,
    ledger: &Reading,
    project: &Project,
    today: &Plan,
) -> Option<Subject> {
    let of_run = in_run.map(|(problem, run)| Subject::of_problem(*problem, &run.plan.files));
    let Some(entry) = ledger.open.iter().find(|entry| entry.key == key) else {
        return of_run;
    };
    let now = audit::place_entry(entry, project, ledger, today);
    Some(Subject {
        is_noticeable: of_run.is_some_and(|subject| subject.is_noticeable),
        ..Subject::of_entry(entry, now, project)
    })
}

/// One finding for each cluster that has a confirmed member.
fn confirmed(report: &Report) -> Vec<Subject> {
    let mut clusters = HashSet::new();
    report
        .findings
        .iter()
        .filter(|finding| {
            finding.ruling == Ruled::Confirmed && finding.rule.is_none() && !finding.waived
        })
        .filter(|finding| clusters.insert(finding.survivor.as_ref().unwrap_or(&finding.id)))
        .map(Subject::of_finding)
        .collect()
}
