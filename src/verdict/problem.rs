//! The things that a report holds against a tree, in one shape.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::report::{Change, EntryReport, FindingReport, Report, ResultReport, RuleReport};
use crate::base::text;
use crate::repo::config::Severity;
use crate::run::{Citation, Evidence, Gravity, Role, Ruling, Triage};

/// One fault or violation. An agent's FAIL is among the findings, and so is never a `Failure`.
#[derive(Clone, Copy)]
pub enum Problem<'r> {
    Failure(Option<&'r RuleReport>, &'r ResultReport),
    /// It stands for all that were merged into it.
    Finding(&'r FindingReport),
    /// An open entry that was confirmed, and that no other agent reported.
    Entry(&'r EntryReport, &'r Ruling),
}

impl Report {
    /// Every problem, with those that are waived, triaged or refuted.
    pub fn problems(&self) -> Vec<Problem<'_>> {
        let failures = self.all_failures().filter(|(_, it)| it.finding.is_none());
        let mut problems: Vec<_> = failures
            .map(|(rule, it)| Problem::Failure(rule, it))
            .collect();
        let survivors = self.findings.iter().filter(|it| it.survivor.is_none());
        problems.extend(survivors.map(Problem::Finding));
        let blocking = |it: &&FindingReport| it.severity == Severity::Blocker && !it.waived;
        let found: HashSet<_> = self
            .findings
            .iter()
            .filter(blocking)
            .map(|it| &it.key)
            .collect();
        let entries = self
            .confirmed_entries()
            .filter(|entry| !found.contains(&entry.key));
        problems.extend(entries.filter_map(|it| Some(Problem::Entry(it, it.ruling.as_ref()?))));
        problems
    }

    /// The problems that count: the gravest first, and among those the newest.
    pub fn open_problems(&self) -> Vec<Problem<'_>> {
        let set_aside = self.set_aside();
        let mut problems = self.problems();
        problems.retain(|problem| match problem {
            Problem::Finding(finding) if set_aside.contains(finding.id.as_str()) => false,
            _ => !problem.is_waived(),
        });
        problems.sort_by_key(|problem| {
            let gravity = problem.gravity();
            Reverse((
                gravity.severity,
                problem.change() > Some(Change::Unchanged),
                gravity.rating,
            ))
        });
        problems
    }
}

impl<'r> Problem<'r> {
    /// No other problem of the run has it, unless both belong to one entry of the ledger.
    pub fn key(self) -> &'r str {
        match self {
            Self::Failure(_, result) => result.key.as_deref().unwrap_or(&result.rule),
            Self::Finding(finding) => match &finding.violation {
                Some(violation) if finding.rule.is_some() => violation,
                _ => &finding.key,
            },
            Self::Entry(entry, _) => &entry.key,
        }
    }

    pub fn gravity(self) -> Gravity {
        match self {
            Self::Finding(finding) => finding.gravity(),
            Self::Failure(..) | Self::Entry(..) => Gravity::of(Severity::Blocker),
        }
    }

    /// `FAIL`, or the severity of a finding.
    pub fn label(self) -> &'static str {
        match self {
            Self::Finding(finding) if finding.fails.is_none() => finding.severity.word(),
            Self::Entry(entry, _) if entry.rule.is_none() => Severity::Blocker.word(),
            _ => "FAIL",
        }
    }

    /// The rule that it breaks.
    pub fn rule(self) -> Option<&'r str> {
        match self {
            Self::Failure(_, result) => Some(&result.rule),
            Self::Finding(finding) if finding.fails.is_some() => finding.about.as_deref(),
            Self::Finding(finding) => finding.rule.as_deref(),
            Self::Entry(entry, _) => entry.rule.as_deref(),
        }
    }

    pub fn is_by_check(self) -> bool {
        match self {
            Self::Failure(_, result) => result.by == Role::Checks,
            Self::Finding(finding) => finding.rule.is_some(),
            Self::Entry(..) => false,
        }
    }

    pub fn citation(self) -> Option<&'r Citation> {
        match self {
            Self::Failure(_, result) => result.evidence.iter().find_map(Evidence::citation),
            Self::Finding(finding) => finding.at.as_ref(),
            Self::Entry(_, ruling) => ruling.evidence.iter().find_map(Evidence::citation),
        }
    }

    /// The path is empty, and the line 0, where it has no place.
    pub fn place(self) -> (&'r str, usize) {
        match self {
            Self::Finding(finding) => (&finding.path, finding.line),
            _ => self.citation().map_or(("", 0), |at| (at.path(), at.line())),
        }
    }

    pub fn title(self) -> String {
        match self {
            Self::Failure(_, result) => text::first_sentence(&result.summary),
            Self::Finding(finding) => finding.title.clone(),
            Self::Entry(_, ruling) => text::first_sentence(&ruling.reason),
        }
    }

    /// What it has in common with others: a kind of weakness, or else a rule.
    pub fn theme(self) -> Option<&'r str> {
        match self {
            Self::Finding(finding) => finding
                .theme
                .as_deref()
                .filter(|it| !it.is_empty())
                .or(self.rule()),
            _ => self.rule(),
        }
    }

    pub fn change(self) -> Option<Change> {
        match self {
            Self::Failure(_, result) => result.change,
            Self::Finding(finding) => finding.change,
            Self::Entry(entry, _) => entry.change,
        }
    }

    pub fn triage(self) -> Option<Triage> {
        match self {
            Self::Failure(_, result) => result.triage,
            Self::Finding(finding) => finding.triage,
            Self::Entry(entry, _) => entry.triage,
        }
    }

    pub fn is_waived(self) -> bool {
        match self {
            Self::Failure(_, result) => result.waived,
            Self::Finding(finding) => finding.waived,
            Self::Entry(..) => false,
        }
    }
}
