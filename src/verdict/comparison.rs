//! Says what is new, worse, still open and gone since an earlier run. No verdict rests on it.

use std::collections::{HashMap, HashSet};

use super::identity::FaultIndex;
use super::problem::Problem;
use super::records::UnitRecord;
use super::report::{Change, FindingReport, Report, Since, Standing};
use crate::run::{Earlier, Gravity, Plan, Remembered, Role, Status};

impl Report {
    /// All that a later run is compared with. What this run could not settle is handed on.
    pub fn as_earlier(&self, plan: &Plan) -> Earlier {
        let members = self.members_by_survivor();
        let set_aside = self.set_aside();
        let mut findings = Vec::new();
        for problem in self.problems() {
            let faults = match problem {
                Problem::Finding(finding) if set_aside.contains(finding.id.as_str()) => continue,
                Problem::Finding(finding) => {
                    let members = members[finding.id.as_str()].iter();
                    members.filter_map(|member| member.fault.clone()).collect()
                }
                Problem::Entry(entry, _) => {
                    let open = plan.entries.iter().filter(|open| open.key == entry.key);
                    open.flat_map(|open| open.faults.clone()).collect()
                }
                Problem::Failure(..) => Vec::new(),
            };
            let (path, line) = problem.place();
            findings.push(Remembered {
                key: problem.key().to_owned(),
                severity: problem.gravity().severity,
                rating: problem.gravity().rating,
                path: path.to_owned(),
                line,
                title: problem.title(),
                rule: problem.rule().map(str::to_owned),
                by_check: problem.is_by_check(),
                faults,
            });
        }
        findings.extend(self.since.iter().flat_map(|since| since.unsettled.clone()));
        Earlier {
            created: plan.created,
            commit: plan.commit.clone(),
            findings,
        }
    }
}

pub(super) fn compare(report: &mut Report, earlier: &Earlier, plan: &Plan, records: &[UnitRecord]) {
    let (changes, matched) = match_up(report, earlier);
    let is_open = |standing| !matches!(standing, Standing::Cleared | Standing::Open);
    let entries = report.ledger.iter().filter(|entry| is_open(entry.standing));
    let mut on_file: HashSet<_> = entries.map(|entry| &entry.key).collect();
    // Agents are told to leave out what is triaged.
    on_file.extend(plan.triage.iter().map(|triaged| &triaged.key));
    let unmatched = (0..)
        .zip(&earlier.findings)
        .filter(|(place, _)| !matched.contains(place));
    let (gone, unsettled) = unmatched
        .map(|(_, old)| old.clone())
        .partition(|old: &Remembered| {
            if old.by_check {
                was_checked_again(old, report)
            } else {
                !on_file.contains(&old.key) && was_read_again(old, report, plan, records)
            }
        });
    report.since = Some(Since {
        created: earlier.created,
        commit: earlier.commit.clone(),
        gone,
        unsettled,
    });
    apply(report, &changes);
}

/// The change of each problem, by its key, and the places of the earlier ones that were found again.
fn match_up(report: &Report, earlier: &Earlier) -> (HashMap<String, Change>, HashSet<usize>) {
    let olds = || earlier.findings.iter().enumerate();
    let by_key: HashMap<_, _> = olds()
        .map(|(place, old)| (old.key.as_str(), place))
        .collect();
    let by_fault = FaultIndex::of(
        olds().flat_map(|(place, old)| old.faults.iter().map(move |fault| (fault, place))),
    );
    let members = report.members_by_survivor();
    let set_aside = report.set_aside();
    let mut problems = report.problems();
    problems.retain(
        |problem| !matches!(problem, Problem::Finding(it) if set_aside.contains(it.id.as_str())),
    );
    let mut matches = Vec::new();
    for problem in &problems {
        let mut same = Vec::from_iter(by_key.get(problem.key()).copied());
        for member in members_of(*problem, &members)
            .iter()
            .filter(|it| it.rule.is_none())
        {
            let keys = member.loose_keys.iter().chain([&member.key]);
            same.extend(keys.filter_map(|key| by_key.get(key.as_str())));
            let Some(fault) = &member.fault else { continue };
            let near = by_fault.near(fault).into_iter();
            same.extend(
                near.filter(|(old, _)| fault.is_among(&[old]))
                    .map(|(_, place)| place),
            );
        }
        matches.push(same);
    }
    let mut matched: HashSet<_> = matches.iter().flatten().copied().collect();
    let mut changes = HashMap::new();
    for (problem, mut same) in problems.into_iter().zip(matches) {
        // Code that looks the same has moved only if the earlier finding is no longer where it was.
        let faults = members_of(problem, &members)
            .iter()
            .filter_map(|it| it.fault.as_ref());
        for fault in faults.filter(|_| same.is_empty()).collect::<Vec<_>>() {
            let mut near = by_fault.near(fault).into_iter();
            let moved =
                near.find(|(old, place)| !matched.contains(place) && fault.resembles(&[old]));
            same.extend(moved.map(|(_, place)| place));
            matched.extend(&same);
        }
        let faults = members_of(problem, &members)
            .iter()
            .filter_map(|it| it.fault.as_ref());
        let grown = faults.filter(|_| same.is_empty()).find_map(|fault| {
            let mut near = by_fault.near(fault).into_iter();
            near.find(|(old, _)| old.is_among(&[fault]))
        });
        matched.extend(grown.map(|(_, place)| place));
        let gravities = same
            .iter()
            .map(|place| &earlier.findings[*place])
            .map(|old| Gravity {
                severity: old.severity,
                rating: old.rating,
            });
        let change = match gravities.reduce(Gravity::joined) {
            Some(before) if problem.gravity().exceeds(before) => Change::Worse,
            Some(_) => Change::Unchanged,
            None if grown.is_some() => Change::Worse,
            None if matches!(problem, Problem::Entry(..)) => Change::Unchanged,
            None => Change::New,
        };
        changes.insert(problem.key().to_owned(), change);
    }
    (changes, matched)
}

fn members_of<'m, 'r>(
    problem: Problem,
    members: &'m HashMap<&str, Vec<&'r FindingReport>>,
) -> &'m [&'r FindingReport] {
    match problem {
        Problem::Finding(finding) => members.get(finding.id.as_str()).map_or(&[], Vec::as_slice),
        Problem::Failure(..) | Problem::Entry(..) => &[],
    }
}

fn apply(report: &mut Report, changes: &HashMap<String, Change>) {
    let mut by_id = HashMap::new();
    // A survivor comes before its duplicates.
    for finding in &mut report.findings {
        finding.change = match &finding.survivor {
            Some(survivor) => by_id.get(survivor).copied().flatten(),
            None => changes.get(Problem::Finding(finding).key()).copied(),
        };
        by_id.insert(finding.id.clone(), finding.change);
    }
    let results = report.rules.iter_mut().flat_map(|rule| &mut rule.results);
    for result in results.chain(&mut report.unplaced) {
        result.change = match (&result.finding, &result.key) {
            (Some(id), _) => by_id.get(id).copied().flatten(),
            (None, key) => key.as_ref().and_then(|key| changes.get(key)).copied(),
        };
    }
    for entry in &mut report.ledger {
        entry.change = changes.get(&entry.key).copied();
    }
}

fn was_checked_again(old: &Remembered, report: &Report) -> bool {
    let rule = old.rule.as_deref().and_then(|id| report.rule(id));
    let results = || {
        rule.iter()
            .flat_map(|rule| &rule.results)
            .filter(|it| it.by == Role::Checks)
    };
    results().next().is_some() && results().all(|result| result.status != Status::Unverifiable)
}

/// An agent that was asked the same question has finished, and has read the file to its end.
/// Deleted code may have moved, so it counts only when nothing of the whole tree is left unread.
fn was_read_again(old: &Remembered, report: &Report, plan: &Plan, records: &[UnitRecord]) -> bool {
    let asks_the_same = |record: &UnitRecord| match &old.rule {
        Some(rule) => record.unit.owes.iter().any(|item| item.rule == *rule),
        None => record.unit.task.is_qualitative() || record.unit.role() == Role::Lens,
    };
    let units = records.iter().zip(&report.units);
    let mut asked = units.filter(|(record, _)| record.unit.needs_agent() && asks_the_same(record));
    if !plan.files.contains_key(&old.path) {
        let is_whole = plan.part.is_none() && plan.kind.diff().is_none();
        return is_whole && asked.clone().next().is_some() && asked.all(|(_, unit)| !unit.in_doubt);
    }
    asked.any(|(record, unit)| {
        let is_own = record.unit.files.contains(&old.path) || record.unit.scope.is_empty();
        let share = record.unit.part_of(&old.path);
        let holds_it = (share.start.line..=share.end.line).contains(&old.line.max(1));
        is_own
            && holds_it
            && !unit.in_doubt
            && record.tally.first_unread(&old.path, share).is_none()
    })
}
