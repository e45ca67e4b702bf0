//! The keys, order and merging of findings.

use serde_json::json;

use super::fixture::*;
use crate::run::Finding;

fn ids(report: &Report) -> Vec<String> {
    report
        .findings
        .iter()
        .map(|finding| finding.id.clone())
        .collect()
}

/// The lines of the findings that were not merged into another.
fn surviving_lines(report: &Report) -> Vec<usize> {
    report
        .findings
        .iter()
        .filter(|finding| finding.survivor.is_none())
        .map(|finding| finding.line)
        .collect()
}

#[test]
fn only_a_blocker_fails_the_run() {
    for (severity, verdict) in [(Info, Pass), (Warning, Pass), (Blocker, Fail)] {
        assert_eq!(
            Fixture::passing([found(severity, 1, "a")]).verdict(),
            verdict
        );
    }
}

#[test]
fn an_id_names_the_unit_and_the_findings_number() {
    assert_eq!(
        id("main", 12),
        format!("{}-12", &crate::base::digest::key(&["unit", "main"])[..8])
    );
}

#[test]
fn a_checks_finding_is_confirmed_and_takes_its_rules_domain() {
    let report = Fixture::checked([
        pass("S1"),
        found_by_check(Warning, 3, "a"),
        found(Info, 4, "b"),
    ])
    .report();
    let facts: Vec<_> = report
        .findings
        .iter()
        .map(|finding| (finding.ruling, finding.domain.as_deref()))
        .collect();
    assert_eq!(facts, [(Confirmed, Some("app")), (Unproven, None)]);
    let finding = &report.findings[0];
    assert_eq!(
        (&*finding.path, finding.line, &*finding.quote),
        (FILE, 3, QUOTE)
    );
}

#[test]
fn a_cause_without_a_symbol_is_keyed_by_the_rule_that_it_bears_on() {
    let wordy = |cause| finding(Warning, 1, cause);
    for (finding, rule) in [
        (
            Finding {
                rule: Some("S3".into()),
                about: Some("S2".into()),
                ..wordy("against S1 here")
            },
            Some("S3"),
        ),
        (
            Finding {
                about: Some("S2".into()),
                ..wordy("against S1 here")
            },
            Some("S2"),
        ),
        (wordy("against S1 here"), Some("S1")),
        (wordy("against S9 here"), None),
    ] {
        let report = Fixture::passing([Event::Finding(finding)]).report();
        assert_eq!(
            report.findings[0].key,
            Finding::key(FILE, "in other words", rule)
        );
    }
}

#[test]
fn a_rejected_blocker_keeps_its_claimed_place() {
    let cause = "against S1 here";
    let report = Fixture::passing([Event::Rejected(claim(alleged(Blocker, cause)))]).report();
    let finding = &report.findings[0];
    assert_eq!(
        (&*finding.path, finding.line, finding.rejected.as_deref()),
        ("src/claimed.py", 7, Some("c1: ERROR"))
    );
    assert_eq!(
        finding.key,
        Finding::key("src/claimed.py", cause, Some("S1"))
    );
    assert_eq!(
        finding.loose_keys.get(1),
        Finding::key_of_words("src/claimed.py", cause).as_ref()
    );
}

#[test]
fn findings_are_ordered_by_waiver_severity_acceptance_and_ruling() {
    let fixture = Fixture::passing([
        found(Blocker, 1, "waived"),
        found(Warning, 2, "b"),
        Event::Rejected(claim(alleged(Blocker, "c"))),
        found(Blocker, 3, "d"),
        found(Blocker, 4, "e"),
        found(Blocker, 5, "f"),
    ]);
    let fixture = fixture.panel(3, "RRRR").panel(5, "CCCC");
    let report = fixture
        .waive(json!({ "finding": key("waived"), "severity": Blocker }))
        .report();
    assert_eq!(surviving_lines(&report), [5, 4, 3, 7, 2, 1]);
}

#[test]
fn an_agents_findings_keep_their_order_and_a_checks_go_by_place() {
    let events: Vec<_> = (1..=11)
        .map(|number| found(Info, 200 - 10 * number, "a"))
        .collect();
    assert_eq!(
        ids(&Fixture::passing(events).report()),
        (1..=11)
            .map(|number| id("main", number))
            .collect::<Vec<_>>()
    );
    let report =
        Fixture::checked([found_by_check(Info, 90, "a"), found_by_check(Info, 10, "a")]).report();
    assert_eq!(surviving_lines(&report), [10, 90]);
}

#[test]
fn findings_with_one_key_merge_within_five_lines_of_the_survivor() {
    for (lines, survivors) in [
        (vec![20, 25, 15], vec![20]),
        (vec![20, 26, 14], vec![20, 26, 14]),
        (vec![20, 24, 28], vec![20, 28]),
    ] {
        let events: Vec<_> = lines
            .into_iter()
            .map(|line| found(Warning, line, "a"))
            .collect();
        assert_eq!(
            surviving_lines(&Fixture::passing(events).report()),
            survivors
        );
    }
    let report = Fixture::passing([found(Warning, 1, "a"), found(Warning, 1, "b")]).report();
    assert_eq!(surviving_lines(&report), [1, 1]);
    let placeless = |summary| Event::Finding(Finding::bare(Info, "a", summary));
    assert_eq!(
        surviving_lines(&Fixture::passing([placeless("x"), placeless("y")]).report()),
        [0, 0]
    );
}

#[test]
fn the_most_severe_duplicate_survives_and_counts_its_finders() {
    let fixture = Fixture::passing([found(Warning, 1, "a"), found(Blocker, 2, "a")]);
    let report = fixture
        .unit(lens("other", 0), [found(Info, 3, "a")])
        .report();
    let [survivor, duplicate, _] = &report.findings[..] else {
        panic!("{:?}", ids(&report))
    };
    assert_eq!(survivor.duplicates, [id("main", 1), id("other", 1)]);
    assert_eq!((survivor.found_by, &survivor.duplicate_of), (2, &None));
    assert_eq!(
        (duplicate.found_by, &duplicate.duplicate_of),
        (1, &Some(key("a")))
    );
    assert_eq!(duplicate.survivor, Some(id("main", 2)));
}

#[test]
fn a_waived_finding_merges_with_no_open_one() {
    let fixture = Fixture::scan([
        found(Blocker, 1, "a"),
        found(Warning, 2, "a"),
        found(Info, 30, "b"),
    ]);
    let fixture = fixture
        .clustered(&[&[1, 3]])
        .waive(json!({ "finding": key("a"), "severity": Warning }));
    assert_eq!(surviving_lines(&fixture.report()), [1, 2]);
}

#[test]
fn clusters_merge_findings_only_if_they_are_a_partition() {
    let scan = || {
        Fixture::scan([
            found(Warning, 10, "a"),
            found(Warning, 20, "b"),
            found(Warning, 30, "c"),
        ])
    };
    let report = scan().clustered(&[&[2], &[1, 3]]).report();
    assert_eq!(surviving_lines(&report), [10, 20]);
    let themes: Vec<_> = report
        .findings
        .iter()
        .map(|finding| finding.theme.as_deref().unwrap())
        .collect();
    assert_eq!(themes, ["[1, 3]", "[2]", "[1, 3]"]);
    for clusters in [&[&[1, 3][..]][..], &[&[1, 2], &[2, 3]], &[&[1, 2, 3, 4]]] {
        let report = scan().clustered(clusters).report();
        assert_eq!(surviving_lines(&report), [10, 20, 30]);
        assert!(
            report
                .findings
                .iter()
                .all(|finding| finding.theme.is_none())
        );
    }
}
