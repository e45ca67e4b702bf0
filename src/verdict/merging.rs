//! Merges the reports of one fault. Every finding that came in goes out, exactly once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::adjudicate::{Adjudication, NEARBY_LINES};
use super::identity::FaultIndex;
use super::report::FindingReport;
use crate::run::Fault;

/// So many findings of one kind are a theme.
const FEWEST_OF_A_THEME: usize = 3;

pub(super) fn merge(findings: &mut [FindingReport], adjudication: &Adjudication) {
    sort(findings);
    let mut survivors = by_identity(findings);
    join_bare_sinks(findings, &mut survivors);
    join_clusters(findings, &mut survivors, adjudication);
    for (index, survivor) in survivors.into_iter().enumerate() {
        if survivor == index {
            continue;
        }
        findings[index].duplicate_of = Some(findings[survivor].key.clone());
        findings[index].survivor = Some(findings[survivor].id.clone());
        let id = findings[index].id.clone();
        let key = findings[index].key.clone();
        findings[survivor].duplicates.push(id);
        findings[survivor].merged_keys.push(key);
    }
    count_finders(findings);
    name_themes(findings);
}

/// Puts the most pressing first. Among duplicates, the first survives.
fn sort(findings: &mut [FindingReport]) {
    findings.sort_by_cached_key(|finding| {
        // Only the findings of checks are ordered by place.
        let place = finding
            .rule
            .is_some()
            .then(|| (finding.path.clone(), finding.line));
        // The number's length puts a unit's tenth finding after its second.
        let id = finding
            .id
            .split_once('-')
            .map(|(unit, number)| (unit.to_owned(), number.len(), number.to_owned()));
        (
            finding.waived,
            Reverse(finding.gravity()),
            finding.rejected.is_some(),
            finding.ruling.rank(),
            finding.fails.is_some(),
            place,
            id,
        )
    });
}

/// The place of each finding's survivor. A waived finding never merges with one that is not.
fn by_identity(findings: &[FindingReport]) -> Vec<usize> {
    let mut survivors = Vec::new();
    let mut leaders = FaultIndex::of([]);
    let mut members = HashMap::<usize, Vec<&Fault>>::new();
    let mut by_line = HashMap::<_, BTreeMap<usize, usize>>::new();
    for (index, finding) in findings.iter().enumerate() {
        let Some(fault) = &finding.fault else {
            let lines = by_line.entry((&finding.key, finding.waived)).or_default();
            let survivor = nearby(lines, finding).unwrap_or(index);
            if survivor == index {
                lines.insert(finding.line, index);
            }
            survivors.push(survivor);
            continue;
        };
        // It must be one with every member, or a report of a sink would join all that reach it.
        let fits = |leader: &usize| {
            findings[*leader].waived == finding.waived
                && members[leader].iter().all(|member| are_one(fault, member))
        };
        let near = leaders.near(fault).into_iter().map(|(_, leader)| leader);
        let survivor = near.filter(fits).min().unwrap_or(index);
        if survivor == index {
            leaders.add(fault, index);
        }
        let known = members.entry(survivor).or_default();
        if !known.contains(&fault) {
            known.push(fault);
        }
        survivors.push(survivor);
    }
    survivors
}

fn are_one(fault: &Fault, other: &Fault) -> bool {
    fault.is_among(&[other]) || other.is_among(&[fault])
}

/// A check reports each line by itself. Any other finding without a fault is known by its cause.
fn nearby(by_line: &BTreeMap<usize, usize>, finding: &FindingReport) -> Option<usize> {
    if finding.path.is_empty() || finding.rule.is_some() {
        return None;
    }
    let lines =
        finding.line.saturating_sub(NEARBY_LINES)..=finding.line.saturating_add(NEARBY_LINES);
    by_line.range(lines).next().map(|(_, survivor)| *survivor)
}

/// A report that names only a sink is of the one finding whose path ends there, if there is but one.
fn join_bare_sinks(findings: &[FindingReport], survivors: &mut [usize]) {
    let faults = || {
        let numbered = findings.iter().enumerate();
        numbered.filter_map(|(index, finding)| Some((finding.fault.as_ref()?, index)))
    };
    let all = FaultIndex::of(faults());
    for (fault, index) in faults() {
        let own = survivors[index];
        let paths = all.near(fault).into_iter();
        let ending_here = paths.filter(|(path, _)| path.ends_at(fault));
        let others: HashSet<_> = ending_here.map(|(_, other)| survivors[other]).collect();
        if let [other] = Vec::from_iter(others)[..]
            && findings[other].waived == findings[own].waived
        {
            join(survivors, own, other);
        }
    }
}

fn join_clusters(
    findings: &mut [FindingReport],
    survivors: &mut [usize],
    adjudication: &Adjudication,
) {
    let mut first_of_cluster = HashMap::new();
    for (index, finding) in findings.iter_mut().enumerate() {
        let Some((number, cluster)) = adjudication.cluster_of(&finding.id) else {
            continue;
        };
        finding.theme = Some(cluster.theme.clone());
        let first = *first_of_cluster
            .entry((number, finding.waived))
            .or_insert(index);
        join(survivors, survivors[first], survivors[index]);
    }
}

/// The earlier of two survivors takes all that the other has.
fn join(survivors: &mut [usize], one: usize, other: usize) {
    if one == other {
        return;
    }
    for survivor in survivors.iter_mut().filter(|it| **it == one.max(other)) {
        *survivor = one.min(other);
    }
}

fn count_finders(findings: &mut [FindingReport]) {
    let units: HashMap<_, _> = findings
        .iter()
        .map(|finding| (finding.id.clone(), finding.unit.clone()))
        .collect();
    for finding in findings {
        let ids = finding.duplicates.iter().chain([&finding.id]);
        let finders: HashSet<_> = ids.filter_map(|id| units.get(id)).collect();
        finding.found_by = finders.len();
    }
}

fn name_themes(findings: &mut [FindingReport]) {
    let kind = |finding: &FindingReport| Some(finding.cwe?.title());
    let mut counts = HashMap::<_, usize>::new();
    for finding in findings.iter().filter(|it| it.survivor.is_none()) {
        *counts.entry(kind(finding)).or_default() += 1;
    }
    for finding in findings.iter_mut().filter(|it| it.theme.is_none()) {
        let kind = kind(finding);
        if counts
            .get(&kind)
            .is_some_and(|count| *count >= FEWEST_OF_A_THEME)
        {
            finding.theme = kind;
        }
    }
}
