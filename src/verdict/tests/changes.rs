//! What a run says of the one before it.

use super::faults::*;
use super::fixture::*;
use crate::run::Fault;
use crate::verdict::Change;

fn after(before: &Fixture, mut now: Fixture) -> Report {
    now.record.earlier = Some(before.report().as_earlier(&before.plan));
    now.with(|plan| drop(plan.files.insert(FILE.into(), "hash".into())))
        .report()
}

fn changes(report: &Report) -> Vec<Option<Change>> {
    report
        .open_problems()
        .iter()
        .map(|problem| problem.change())
        .collect()
}

fn moved(fault: &Fault) -> Fault {
    let mut moved = fault.clone();
    moved.places[0].1.path = "src/moved.py".into();
    moved
}

#[test]
fn a_finding_is_new_worse_or_unchanged() {
    let known = fault("sql", "read:a");
    let before = Fixture::passing([reported(Warning, &known)]);
    let mut spread = known.clone();
    spread.places.extend(fault("sql", "list:a").places);
    for (event, expected) in [
        (reported(Warning, &known), Change::Unchanged),
        (reported(Info, &known), Change::Unchanged),
        (reported(Warning, &moved(&known)), Change::Unchanged),
        (reported(Blocker, &known), Change::Worse),
        (failed(Warning, &known), Change::Worse),
        (reported(Warning, &spread), Change::Worse),
        (reported(Warning, &fault("sql", "read:b")), Change::New),
        (reported(Warning, &fault("xss", "read:a")), Change::New),
    ] {
        let report = after(&before, Fixture::passing([event.clone()]));
        assert_eq!(changes(&report), [Some(expected)], "{event:?}");
    }
}

#[test]
fn a_copy_of_a_finding_that_is_still_there_is_new_and_comes_first() {
    let known = fault("sql", "read:a");
    let before = Fixture::passing([reported(Warning, &known)]);
    let now = Fixture::passing([reported(Warning, &known), reported(Warning, &moved(&known))]);
    assert_eq!(
        changes(&after(&before, now)),
        [Some(Change::New), Some(Change::Unchanged)]
    );
}

#[test]
fn a_finding_is_gone_only_when_its_code_was_read_again() {
    let before = Fixture::audit([failed(Blocker, &fault("sql", "read:a"))]);
    let unfinished = Fixture::empty().rule("S1", "app");
    let unfinished = unfinished.unit_with(agent("main", "app", &["S1"]), None);
    let other_rule = Fixture::empty().rule("S2", "app");
    let other_rule = other_rule.unit(
        agent("main", "app", &["S2"]),
        [read(FILE, 1, 10), pass("S2")],
    );
    for (now, is_gone) in [
        (Fixture::passing([read(FILE, 1, 10)]), true),
        (Fixture::passing([read(FILE, 1, 5)]), false),
        (Fixture::passing([]), false),
        (unfinished, false),
        (other_rule, false),
    ] {
        let since = after(&before, now).since.unwrap();
        assert_eq!(since.gone.len(), usize::from(is_gone));
        assert_eq!(since.unsettled.len(), usize::from(!is_gone));
    }
}

#[test]
fn a_violation_is_gone_only_when_its_check_was_decided() {
    let before = Fixture::checked([fail("S1")]);
    for (event, gone) in [(pass("S1"), 1), (unverifiable("S1"), 0), (fail("S1"), 0)] {
        let since = after(&before, Fixture::checked([event])).since.unwrap();
        assert_eq!(since.gone.len(), gone);
    }
}
