//! What a report answers.

use serde_json::json;

use super::fixture::*;
use crate::run::{Citation, Diff, Finding};
use crate::verdict::{Conclusion, RuleStatus};

fn open_lines(fixture: Fixture) -> Vec<usize> {
    fixture
        .report()
        .open_findings(Warning)
        .map(|finding| finding.line)
        .collect()
}

#[test]
fn failures_are_those_that_no_waiver_covers() {
    let fixture = Fixture::passing([fail_at("S1.a", []), fail_at("S1.b", []), fail("S9")]);
    let report = fixture
        .waive(json!({ "rule": "S1", "clause": "a" }))
        .report();
    let failures = report
        .failures()
        .map(|(rule, result)| (rule.map(|rule| &*rule.id), result.name()));
    assert_eq!(
        failures.collect::<Vec<_>>(),
        [(Some("S1"), "S1.b".to_owned()), (None, "S9".to_owned())]
    );
    assert_eq!(report.rule("S1").unwrap().id, "S1");
    assert!(report.rule("S9").is_none());
}

#[test]
fn open_findings_are_of_one_severity_and_neither_waived_nor_merged() {
    let events = [
        found(Warning, 1, "a"),
        found(Warning, 2, "a"),
        found(Warning, 3, "b"),
        found(Info, 4, "c"),
    ];
    let fixture = Fixture::passing(events);
    let remedy = json!(fixture.report().findings[2].remedies()[0]);
    assert_eq!(open_lines(fixture.waive(remedy)), [1]);
}

#[test]
fn only_a_scan_sets_a_refuted_finding_aside_and_only_with_all_its_duplicates() {
    let events = [found(Warning, 1, "a"), found(Info, 2, "b")];
    assert_eq!(
        open_lines(Fixture::passing(events.clone()).panel(1, "R")),
        [1]
    );
    for (first, second, open) in [("R", "R", vec![]), ("R", "C", vec![1]), ("C", "R", vec![1])] {
        let fixture = Fixture::scan(events.clone())
            .clustered(&[&[1, 2]])
            .panel(1, first)
            .panel(2, second);
        assert_eq!(open_lines(fixture), open);
    }
}

#[test]
fn a_standing_finding_is_severe_enough_and_not_refuted() {
    for (panel, least, stands) in [
        ("C", Info, true),
        ("U", Warning, true),
        ("C", Blocker, false),
        ("R", Info, false),
    ] {
        let report = Fixture::scan([found(Warning, 1, "a")])
            .panel(1, panel)
            .report();
        assert_eq!(
            report.has_standing_finding(least),
            stands,
            "{panel} {least:?}"
        );
    }
}

#[test]
fn a_scan_is_complete_once_every_judge_has_ruled_and_nothing_is_in_doubt() {
    let scan = || Fixture::scan([found(Warning, 1, "a"), found(Warning, 1, "b")]).panel(1, "C");
    let no_sandbox = scan_kind(|scan| scan.no_sandbox = Some("WHY".into()));
    let blocked =
        Fixture::scan([found(Info, 1, "a")]).judge_with(1, "verify", stopped(StopKind::Budget));
    for (fixture, conclusion) in [
        (
            scan().panel(2, "C").with(|plan| plan.kind = no_sandbox),
            Conclusion::Complete,
        ),
        (scan(), Conclusion::Incomplete),
        (blocked, Conclusion::Incomplete),
        (
            Fixture::scan([Event::Doubt(doubt(DoubtCode::Unread))]),
            Conclusion::Incomplete,
        ),
    ] {
        assert_eq!(fixture.report().conclusion(), conclusion);
    }
    let unjudged = Fixture::passing([found(Blocker, 1, "a")]).report();
    assert!(unjudged.is_complete());
    assert_eq!(unjudged.conclusion(), Conclusion::Verdict(Fail));
}

#[test]
fn a_finding_in_a_diff_is_placed_in_the_file_that_changed() {
    let diff = Diff {
        base: String::new(),
        merge_base: String::new(),
        prefix: "@diff/".into(),
        touched: [].into(),
    };
    let in_diff = Finding {
        at: Some(Citation::seen_by_code("@diff/b.py", 9, QUOTE.into())),
        ..finding(Blocker, 0, "b")
    };
    let fixture = Fixture::scan([Event::Finding(in_diff), found(Info, 3, "a")]);
    let report = fixture
        .with(|plan| plan.kind = scan_kind(|scan| scan.diff = Some(diff)))
        .report()
        .placed_in_files();
    let places: Vec<_> = report
        .findings
        .iter()
        .map(|finding| (&*finding.path, finding.line))
        .collect();
    assert_eq!(places, [("b.py", 0), (FILE, 3)]);
}

#[test]
fn verdicts_and_statuses_have_their_words() {
    assert_eq!(
        [Pass, Fail, Inconclusive].map(Verdict::word),
        ["PASS", "FAIL", "INCONCLUSIVE"]
    );
    let statuses = [
        RuleStatus::Pass,
        RuleStatus::Waived,
        RuleStatus::Unverifiable,
        RuleStatus::Missing,
        RuleStatus::Fail,
    ];
    assert_eq!(
        statuses.map(RuleStatus::word),
        ["PASS", "WAIVED", "UNVERIFIABLE", "MISSING", "FAIL"]
    );
    assert!(statuses.is_sorted());
}
